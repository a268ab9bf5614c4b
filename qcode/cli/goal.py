"""qcode goal."""

import click


@click.group()
def goal() -> None:
    pass
