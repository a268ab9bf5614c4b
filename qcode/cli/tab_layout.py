"""qcode tab: pinning, the background, and tiles."""

import click

COMMANDS: list[click.Command] = []
