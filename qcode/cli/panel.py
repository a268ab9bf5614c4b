"""qcode panel."""

import click


@click.command()
def panel() -> None:
    pass
