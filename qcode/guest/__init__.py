"""Runs inside containers, on the standard library alone. Delivered anew with every link."""
