"""A workspace's containers: listing, stopping and restarting them."""

from typing import NamedTuple

from qcode.engine import containers, names
from qcode.engine.client import Engine, chosen_kind, engines_in_use
from qcode.errors import QcodeError
from qcode.link import client
from qcode.link.target import Target
from qcode.profiles import catalogue as profiles
from qcode.reporting import Reporter
from qcode.store.settings import Settings
from qcode.text import _
from qcode.tmux import panes
from qcode.tmux.panes import Pane
from qcode.workspaces import catalogue, tabs, usage
from qcode.workspaces.containers import Place, ensure_running


class Row(NamedTuple):
    target: Target
    running: bool


def engine() -> Engine:
    """The chosen one. Set-up asks questions, so it is not started from here."""
    settings = Settings()
    if (kind := chosen_kind(settings)) and settings.flag(f"engine.{kind}.proven"):
        return Engine.saved(kind, settings)
    raise QcodeError(_("this needs a container engine:  qcode setup"))


def listed(workspace: str) -> list[Row]:
    rows = []
    for each in engines_in_use():
        running = containers.owned(each, workspace, running=True)
        for name in sorted(containers.owned(each, workspace)):
            if (target := Target(each.kind, workspace, names.profile_of(name))).container == name:
                rows.append(Row(target, name in running))
    return rows


def tabs_in(target: Target) -> list[Pane]:
    return [tab for tab in panes.listed(target.workspace) if tab.alive and tabs.target_of(tab) == target]


def stop(target: Target) -> None:
    with usage.changing(target.workspace):
        # First, so that what harnesses have written is read while it can be.
        client.ask("sweep", workspace=target.workspace)
        containers.stop(Engine.saved(target.engine), [target.container])


def restart(target: Target) -> None:
    """Its tabs start again too, on their conversations."""
    profile = profiles.load(target.profile) if target.profile else None
    place = Place(Engine.saved(target.engine), catalogue.load(target.workspace), profile)
    stop(target)
    with usage.in_use(target.workspace), usage.changing(target.workspace):
        ensure_running(place, [tab for tab in panes.listed(target.workspace) if not place.holds(tab)], Reporter())
    for tab in panes.listed(target.workspace):
        if tabs.target_of(tab) == target and not tab.sleep:
            tabs.restart(place, tab._replace(state="exited"), Reporter())
