"""qcode skill."""

import click

from qcode.text import _


@click.group(help=_("Give agents skills."))
def skill() -> None:
    pass
