"""qcode port."""

import click


@click.group()
def port() -> None:
    pass
