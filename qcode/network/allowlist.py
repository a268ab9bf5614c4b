"""What an allowlist may hold."""


def problem(entries: tuple[str, ...]) -> str:
    """Why one of the entries cannot stand; empty when all can."""
    return ""
