"""Printing: results on standard output, everything else on standard error, and nothing but text."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from qcode.errors import QcodeError
from qcode.text import one_line, printable

Row = Mapping[str, Any]


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def result(text: str) -> None:
    click.echo(printable(text))


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def error(failure: QcodeError) -> None:
    click.echo(click.style("error: ", fg="red", bold=True) + printable(failure.message), err=True)
    if failure.hint:
        say(f"  {failure.hint}")


def as_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def rows(items: Sequence[Row], columns: Mapping[str, str], *, json: bool, when_empty: str) -> None:
    """Every field as JSON, or the named columns as a table with each row's error below it."""
    if json:
        as_json(items)
        return
    if not items:
        say(when_empty)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in columns.values():
        table.add_column(heading, overflow="fold")
    for item in items:
        table.add_row(*(Text(one_line(_cell(item.get(field)))) for field in columns))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
    for item in items:
        if item.get("error"):
            result(f"! {item['error']}")


def details(item: Row, *, json: bool) -> None:
    if json:
        as_json(item)
        return
    width = max(map(len, item))
    for field, value in item.items():
        if field != "error" or value:
            result(f"{field:{width}}  {_cell(value)}")


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "-"
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value in (None, "") else str(value)
