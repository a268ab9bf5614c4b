"""Commands: each module parses, calls a feature and prints."""
