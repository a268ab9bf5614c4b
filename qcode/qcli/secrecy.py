"""Keeping the key out of everything that is shown or stored."""

from typing import Any

MARK = "[key]"
# A shorter one is a placeholder such as "ollama", and hiding that would falsify files and answers.
_SHORTEST = 8


def hidden(value: Any, key: str) -> Any:
    """A text, or any JSON value, without the key."""
    secret = key.removeprefix("Bearer ")
    if len(secret) < _SHORTEST:
        return value
    if isinstance(value, dict):
        return {name: hidden(item, secret) for name, item in value.items()}
    if isinstance(value, list):
        return [hidden(item, secret) for item in value]
    return value.replace(secret, MARK) if isinstance(value, str) else value


def settled(text: str, key: str) -> str:
    """Text that is still arriving, without an ending that could begin the key."""
    secret, text = key.removeprefix("Bearer "), str(hidden(text, key))
    held = next((size for size in range(len(secret), 0, -1) if text.endswith(secret[:size])), 0)
    return text[: len(text) - held]
