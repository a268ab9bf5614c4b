"""qcode prune."""

import click


@click.command()
def prune() -> None:
    pass
