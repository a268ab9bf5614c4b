"""qcode net."""

import click


@click.group()
def net() -> None:
    pass
