"""qcode lineup."""

import click


@click.group()
def lineup() -> None:
    pass
