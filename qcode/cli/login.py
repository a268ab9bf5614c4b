"""qcode profile login, logout and refresh."""

import click

COMMANDS: list[click.Command] = []
