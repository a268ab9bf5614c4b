"""Arguments and options that several commands share, with their completion."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from qcode.errors import QcodeError, UsageError
from qcode.text import _, for_machines

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

# Shells run a completion as it is inserted, so a name that would need quoting is not offered.
_PLAIN_NAME = re.compile(r"\w[\w.-]*")
_PLAIN_WORD = re.compile(r"\w[\w./:-]*")


def completer(candidates: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(ctx: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        try:
            return [word for word in candidates(ctx) if word.startswith(typed) and _PLAIN_WORD.fullmatch(word)]
        except (QcodeError, OSError):
            return []

    return complete


@completer
def workspaces(ctx: click.Context) -> list[str]:
    from qcode.workspaces import catalogue

    return [
        found.name if isinstance(found, catalogue.Workspace) and _PLAIN_NAME.fullmatch(found.name) else workspace_id
        for workspace_id, found in catalogue.listed().items()
    ]


@completer
def profiles(ctx: click.Context) -> list[str]:
    from qcode.profiles import catalogue

    return list(catalogue.files())


@completer
def providers(ctx: click.Context) -> list[str]:
    from qcode.providers import catalogue

    return [provider.tag for provider in catalogue.listed()]


@completer
def lineups(ctx: click.Context) -> list[str]:
    from qcode.providers import lineups

    return list(lineups.listed(_provider_tag(ctx)))


@completer
def models(ctx: click.Context) -> list[str]:
    from qcode.providers import models

    return list(models.known(_provider_tag(ctx)))


def _provider_tag(ctx: click.Context) -> str:
    return str(ctx.params.get("tag") or ctx.params.get("provider") or "")


@completer
def harnesses(ctx: click.Context) -> list[str]:
    import qcode.harnesses

    return qcode.harnesses.ids()


@completer
def tabs(ctx: click.Context) -> list[str]:
    from qcode.tmux import panes
    from qcode.workspaces import catalogue

    found = panes.listed(catalogue.locate(ctx.params["ws"]).name)
    return [*(str(tab.id) for tab in found), *(tab.name for tab in found)]


@completer
def conversations(ctx: click.Context) -> list[str]:
    from qcode.reporting import Reporter
    from qcode.workspaces import catalogue
    from qcode.workspaces.conversations import cached, used_profiles

    workspace = catalogue.load(ctx.params.get("ws") or "".join(ctx.args[:1]))
    used = used_profiles(workspace, Reporter())
    return [entry.conversation.id for profile in used for entry in cached(workspace.id, profile, ())]


@completer
def worktrees(ctx: click.Context) -> list[str]:
    from qcode.workspaces import catalogue

    return catalogue.load(ctx.params.get("ws") or "".join(ctx.args[:1])).worktree_names()


class Word(click.Choice[str]):
    """One of a few words, in any letter case."""

    def __init__(self, choices: Iterable[str]) -> None:
        super().__init__(list(choices), case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(str(value).strip(), param, ctx)


def standard_input(limit: int) -> str:
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise UsageError(_("standard input holds more than {limit} bytes").format(limit=limit))
    return data.decode("utf-8-sig", errors="replace")


def at_most_one(**given: object) -> None:
    if len(chosen := [f"--{flag.replace('_', '-')}" for flag, value in given.items() if value]) > 1:
        raise UsageError(_("{flags} cannot be used together").format(flags=", ".join(chosen)))


def _in_english(ctx: click.Context, _parameter: click.Parameter, json: bool) -> bool:
    """Any message may end up in a field, so the whole command runs in English."""
    if json:
        ctx.find_root().with_resource(for_machines())
    return json


workspace = click.argument("ws", shell_complete=workspaces)
tab = click.argument("tab_id", metavar="ID", shell_complete=tabs)
provider_tag = click.argument("tag", shell_complete=providers)
profile_name = click.argument("name", shell_complete=profiles)
profile = click.option("--profile", metavar="NAME", shell_complete=profiles, help=_("The profile to use."))
yes = click.option("--yes", "-y", is_flag=True, help=_("Answer yes to every question."))
json = click.option("--json", is_flag=True, callback=_in_english, help=_("Print JSON."))
