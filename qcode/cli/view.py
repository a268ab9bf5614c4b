"""qcode view."""

import click


@click.command()
def view() -> None:
    pass
