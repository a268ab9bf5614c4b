"""qcode history."""

import click


@click.group()
def history() -> None:
    pass
