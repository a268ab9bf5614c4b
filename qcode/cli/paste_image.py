"""qcode paste-image."""

import click

from qcode.tmux.panes import Pane


def popup(tab: Pane) -> None:
    pass


@click.command("paste-image")
def paste_image() -> None:
    pass
