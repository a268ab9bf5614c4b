"""qcode view."""

import click

from qcode.apps import files
from qcode.cli import output, parameters
from qcode.cli.console import Console
from qcode.host import ready
from qcode.text import _
from qcode.workspaces import catalogue, tabs
from qcode.workspaces.containers import Place


@click.command(
    help=_(
        """Open a file in a tab of its own, or go back to that tab. Prints the tab's id.

        Text, Markdown, pictures, PDF, docx, odt and sounds have an app. PATH must lead into the workspace, its assets
        or its worktrees. It starts at the current folder or else at the workspace's; /workspace/... works too.

        \b
        qcode view myproj docs/plan.md
        qcode view myproj -- -draft.txt
        """
    )
)
@parameters.workspace
@click.argument("path", type=click.Path(readable=False))
@parameters.yes
@parameters.json
def view(ws: str, path: str, yes: bool, json: bool) -> None:
    console = Console(yes)
    workspace = catalogue.load(ws)
    file = files.locate(workspace, path)
    place = Place(ready.engine(console), workspace, None)
    tab = tabs.new(place, console, facts={"file": file}, unless=lambda tab: tab.file == file)
    if tab.state == "exited":
        tabs.restart(place, tab, console)
    if json:
        output.as_json(tabs.describe(tabs.find(workspace.id, str(tab.id))))
    else:
        output.result(str(tab.id))
