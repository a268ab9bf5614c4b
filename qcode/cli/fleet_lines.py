"""The fleet as lines of text, for `qcode ls`, `qcode goal list` and the goal board."""

import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

import click

from qcode.text import _, one_line

View = Mapping[str, Any]

_COLOURS = {"working": "blue", "needs-you": "yellow", "exited": "red", "broken": "red"}
_STATE, _IDLE, _MEMORY = 11, 7, 9
_WIDEST_NAME = 52
_UNLIMITED = 1000


def output_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED


def duration(seconds: int) -> str:
    units = ((86400, _("{n} d")), (3600, _("{n} h")), (60, _("{n} min")))
    words, size = next(((words, size) for size, words in units if seconds >= size), (_("{n} s"), 1))
    return words.format(n=seconds // size)


def heading(width: int, *, memory: bool) -> str:
    cells = _name(_("Workspace and tabs"), width), _("State").ljust(_STATE), _("Idle").rjust(_IDLE)
    return click.style("".join(cells) + (_("Memory").rjust(_MEMORY) if memory else ""), bold=True)


def blocks(workspace: View, width: int, *, whole: bool = False) -> Iterator[tuple[View | None, list[str]]]:
    """The workspace's lines, then each tab's. With `whole`, long texts are wrapped instead of cut."""
    state = "broken" if workspace["error"] else "open" if workspace["open"] else "closed"
    words = {"broken": _("broken"), "open": _("open"), "closed": _("closed")}[state]
    line = click.style(_name(workspace["name"], width), bold=True) + _state(state, words)
    if workspace["open"] and "memory_bytes" in workspace:
        line += " " * _IDLE + _size(workspace["memory_bytes"]).rjust(_MEMORY)
    problems = filter(None, (workspace["error"], workspace["goals_error"]))
    yield None, [line.rstrip(), *(f"! {one_line(problem, _UNLIMITED)}" for problem in problems)]
    counted = set()
    for tab in workspace["tabs"]:
        marks = [words for mark, words in (("pinned", _("pinned")), ("background", _("background"))) if tab[mark]]
        line = _name(tab["name"], width, f"  {tab['id']} ", f" ({', '.join(marks)})" if marks else "")
        idle = "-" if tab["idle_seconds"] is None else duration(tab["idle_seconds"])
        line += _state(tab["state"], tab["state"]) + idle.rjust(_IDLE)
        if "memory_bytes" in tab:
            repeated = tab["memory_bytes"] and tab["container"] in counted
            line += (_("shared") if repeated else _size(tab["memory_bytes"])).rjust(_MEMORY)
            if tab["memory_bytes"]:
                counted.add(tab["container"])
        yield tab, [line, *_progress(tab, width, whole)]


def labelled(label: str, text: str, width: int, *, whole: bool, colour: str = "bright_black") -> list[str]:
    room = max(width - _cells(label), 10)
    # textwrap counts characters, some of which take two cells.
    per_line = room if _cells(text) == len(text) else room // 2
    first, *rest = (textwrap.wrap(one_line(text, _UNLIMITED), per_line) or [""]) if whole else [one_line(text, room)]
    return [click.style(label, fg=colour) + first, *(" " * _cells(label) + line for line in rest)]


def _progress(tab: View, width: int, whole: bool) -> Iterator[str]:
    latest = (_("Done"), tab["summary"], "green") if tab["completed"] else (_("Now"), tab["tldr"], "bright_black")
    for label, text, colour in ((_("Goal"), tab["goal"], "bright_black"), latest):
        if text:
            yield from labelled(f"    {label:5} ", text, width, whole=whole, colour=colour)


def _name(name: str, width: int, before: str = "", after: str = "") -> str:
    column = max(min(width - _STATE - _IDLE - _MEMORY, _WIDEST_NAME), 12)
    text = before + one_line(name, max(column - _cells(before + after) - 2, 4)) + after
    return text + " " * max(column - _cells(text), 1)


def _state(state: str, words: str) -> str:
    return (click.style(words, fg=_COLOURS[state]) if state in _COLOURS else words) + " " * (_STATE - _cells(words))


def _size(count: int | None) -> str:
    if count is None:
        return "-"
    return f"{count / 2**30:.1f} GB" if count >= 2**30 else f"{count / 2**20:.0f} MB"


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
