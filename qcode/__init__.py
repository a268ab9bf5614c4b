"""Coding agents in containers, as tabs in tmux."""

__version__ = "0.1.0"
