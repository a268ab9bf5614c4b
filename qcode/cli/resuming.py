"""qcode continue."""

import click


@click.command("continue")
def continue_() -> None:
    pass
