"""qcode profile."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import click

from qcode import harnesses
from qcode.cli import login, output, parameters
from qcode.cli.console import Console
from qcode.engine.client import chosen_kind
from qcode.errors import QcodeError, UsageError
from qcode.host import ready
from qcode.images import profile_images
from qcode.profiles import catalogue, lifecycle, model
from qcode.profiles.model import Profile
from qcode.store.settings import Settings
from qcode.text import _
from qcode.tmux import panes

F = TypeVar("F", bound=Callable[..., Any])

_FIELD_OPTIONS = [
    click.option("--harness", metavar="ID", shell_complete=parameters.harnesses, help=_("The harness to run.")),
    click.option("--template", type=parameters.Word(model.TEMPLATES), help=_("What is set up around it.")),
    click.option("--os", type=parameters.Word(model.SYSTEMS), help=_("The image's system.")),
    click.option("--account", type=parameters.Word(model.ACCOUNTS), help=_("How it reaches a model.")),
    click.option("--provider", metavar="TAG", shell_complete=parameters.providers, help=_("A provider of your own.")),
    click.option("--model", help=_("The provider's model.")),
    click.option("--network", type=parameters.Word(model.NETWORKS), help=_("What the container can reach.")),
    click.option("--assets", type=parameters.Word(model.ACCESS), help=_("Whether it can write to /assets.")),
    click.option("--cpus", metavar="N", type=float, help=_("Processors it may use; 0 for no limit.")),
    click.option("--memory", metavar="SIZE", help=_("Memory it may use, such as 4g; 0 for no limit.")),
    click.option("--pids", metavar="N", type=int, help=_("Processes it may run; 0 for the engine's limit.")),
    click.option("--no-build", is_flag=True, help=_("Leave the image until it is first needed.")),
    parameters.yes,
]


def _field_options(command: F) -> F:
    for option in reversed(_FIELD_OPTIONS):
        command = option(command)
    return command


def _changed(before: Profile, flags: dict[str, Any]) -> Profile:
    given: dict[str, Any] = {
        field: v.strip() if isinstance(v, str) else v for field, v in flags.items() if v is not None
    }
    if "harness" in given:
        given["harness"] = harnesses.get(given["harness"]).id
    if given.get("memory") == "0":
        given["memory"] = ""
    if given.keys() & {"provider", "model"}:
        if given.setdefault("account", "provider") != "provider":
            raise UsageError(_("--provider and --model go with --account provider"))
    elif given.get("account", "provider") != "provider":
        given |= {"provider": "", "model": ""}
    return dataclasses.replace(before, **given)


def _view(name: str, found: Profile | QcodeError) -> dict[str, Any]:
    if isinstance(found, QcodeError):
        unknown = dict.fromkeys([*(field.name for field in dataclasses.fields(Profile)), "image", "version"])
        return unknown | {"name": name, "error": found.message}
    built = profile_images.recorded(chosen_kind(Settings()), found)
    fields = {field: value or None for field, value in dataclasses.asdict(found).items()}
    return fields | {"image": built and built.image, "version": built and built.version, "error": None}


@click.group(invoke_without_command=True, help=_("Profiles: a harness with its account and permissions."))
@click.pass_context
def profile(ctx: click.Context) -> None:
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_)


for _command in login.COMMANDS:
    profile.add_command(_command)


@profile.command(
    help=_(
        """Make a profile and build its image. Without --harness, ask.

        \b
        qcode profile new night --harness claude-code --network none --provider attic --model coder
        """
    )
)
@click.argument("name", required=False)
@_field_options
def new(name: str | None, no_build: bool, yes: bool, **flags: Any) -> None:
    console = Console(yes)
    if flags["harness"]:
        harness = harnesses.get(flags["harness"])
        made = _changed(Profile(name.strip().lower() if name else harness.id, harness.id, harness.accounts[0]), flags)
    elif console.may_ask:
        from qcode.cli import profile_wizard

        made = profile_wizard.ask(_changed(Profile(name or "", "", ""), flags), console, is_new=True)
    else:
        raise UsageError(_("without a terminal, a profile needs --harness"), ", ".join(harnesses.ids()))
    lifecycle.check_new(made)
    lifecycle.save(None if no_build else ready.engine(console), made, console)
    output.say(_("Made profile {name}. Use it:  qcode open . --profile {name}").format(name=made.name))


@profile.command("list", help=_("List the profiles, with the harness version that each image holds."))
@parameters.json
def list_(json: bool) -> None:
    columns = {"name": _("Name"), "harness": _("Harness"), "version": _("Version"), "template": _("Template")}
    columns |= {"account": _("Account"), "network": _("Network")}
    found = [_view(name, profile) for name, profile in catalogue.listed().items()]
    output.rows(found, columns, json=json, when_empty=_("No profiles yet:  qcode profile new"))


@profile.command(help=_("Show a profile's details."))
@parameters.profile_name
@parameters.json
def show(name: str, json: bool) -> None:
    found = catalogue.load(name)
    output.details(_view(found.name, found) | {"file": str(catalogue.locate(name))}, json=json)


@profile.command(help=_("Change a profile, by flags or by questions. The image is rebuilt only if it changes."))
@parameters.profile_name
@_field_options
def edit(name: str, no_build: bool, yes: bool, **flags: Any) -> None:
    console = Console(yes)
    before = catalogue.load(name)
    if any(value is not None for value in flags.values()):
        after = _changed(before, flags)
    elif console.may_ask:
        from qcode.cli import profile_wizard

        after = profile_wizard.ask(before, console, is_new=False)
    else:
        raise UsageError(_("without a terminal, say what to change"), "qcode profile edit --help")
    lifecycle.check(after)
    builds = not no_build and profile_images.choices(after) != profile_images.choices(before)
    lifecycle.save(ready.engine(console) if builds else None, after, console)
    output.say(_("Saved profile {name}.").format(name=after.name))
    _mention_open_tabs(after)


@profile.command(help=_("Build a profile's image again, with the newest harness. The old one serves meanwhile."))
@parameters.profile_name
@parameters.yes
def build(name: str, yes: bool) -> None:
    console, found = Console(yes), catalogue.load(name)
    built = profile_images.ensure(ready.engine(console), found, console, afresh=True)
    output.say(_("Built {name} with {harness} {version}.").format(**vars(found) | {"version": built.version}))
    _mention_open_tabs(found)


@profile.command(help=_("Remove a profile with its image, and its home in every workspace."))
@parameters.profile_name
@parameters.yes
def rm(name: str, yes: bool) -> None:
    name = catalogue.locate(name).stem
    Console(yes).insist(_("Remove profile {name}, with its logins and conversations?").format(name=name))
    lifecycle.remove(name)
    output.say(_("Removed {name}.").format(name=name))


def _mention_open_tabs(changed: Profile) -> None:
    if any(tab.alive and tab.profile == changed.name for tab in panes.listed()):
        output.say(_("Its open tabs keep their container as it is until they have all closed."))
