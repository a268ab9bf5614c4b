"""Choosing what a new tab runs."""

from collections.abc import Callable
from functools import partial

from qcode.cli import profile_wizard, questions
from qcode.cli.console import Console
from qcode.host import ready
from qcode.profiles import catalogue as profiles
from qcode.profiles.model import Profile
from qcode.text import _
from qcode.workspaces import catalogue, tabs
from qcode.workspaces.containers import Place


def open_tab(workspace_id: str, console: Console) -> None:
    workspace, engine = catalogue.load(workspace_id), ready.engine(console)
    options: list[tuple[str, Callable[[], Profile | None]]] = [(_("Shell"), lambda: None)]
    for name, found in sorted(profiles.listed().items(), key=lambda item: item[0] not in workspace.profiles):
        label = profile_wizard.label(found) if isinstance(found, Profile) else f"{name:20} {_('broken')}"
        options.append((label, partial(profiles.load, name)))
    options.append((_("New profile..."), lambda: profile_wizard.create(engine, console)))
    tabs.new(Place(engine, workspace, questions.choose(_("New tab"), options, search=True)()), console)
