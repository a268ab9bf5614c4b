"""What tests share: installations, engines, a terminal and a scripted model."""
