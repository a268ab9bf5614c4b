"""The chat's colours and marks. The colours are the terminal's own, so light and dark themes both work."""

from functools import cache

from qcode.store.settings import Settings

FAINT = "dim"
STRONG = "bold"
OWN = "bold ansiblue"
GOOD = "ansigreen"
BAD = "ansired"
NOTICE = "ansiyellow"
HUNK = "ansicyan"
ESCAPE = "reverse ansired"

# Each in Unicode and in ASCII.
_MARKS = {"prompt": "❯>", "rule": "─-", "call": "●*", "result": "└`", "card": "┃|", "wrapped": "┆:", "dot": "·-"}


@cache
def is_ascii() -> bool:
    return Settings().text("icons") == "ascii"


def mark(name: str) -> str:
    return _MARKS[name][is_ascii()]
