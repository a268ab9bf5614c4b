"""The list of keys, a page at a time."""

import shutil
from collections.abc import Sequence

import click

from qcode.text import _


def show(actions: Sequence[tuple[str, str]]) -> None:
    rows = [
        ("Alt+P", _("Command palette")),
        ("Alt+1 ... Alt+9", _("Go to a tab")),
        ("Ctrl+PgUp, PgDn", _("Previous or next tab")),
        *actions,
        ("Shift+Enter", _("New line in a harness's prompt")),
        (_("Mouse"), _("Click a tab, drag it, or right-click for more")),
    ]
    height = max(shutil.get_terminal_size().lines - 3, 1)
    for start in range(0, len(rows), height):
        click.clear()
        click.secho(" " + _("Keys"), bold=True)
        for key, title in rows[start : start + height]:
            click.echo(f" {click.style(f'{key:16}', fg='blue')} {title}")
        is_last = start + height >= len(rows)
        click.secho(" " + (_("Press any key.") if is_last else _("Space shows more; Esc leaves.")), dim=True, nl=False)
        if click.getchar() != " ":
            return
