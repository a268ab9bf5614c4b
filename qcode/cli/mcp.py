"""qcode mcp."""

import click

from qcode.text import _


@click.group(help=_("Give agents MCP servers of your own."))
def mcp() -> None:
    pass
