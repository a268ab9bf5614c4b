"""Saved prompts with variables."""
