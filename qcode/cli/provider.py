"""qcode provider."""

import click

from qcode.cli import output, parameters
from qcode.cli.console import Console
from qcode.errors import UsageError
from qcode.profiles import catalogue as profiles
from qcode.providers import catalogue
from qcode.providers.kinds import KINDS
from qcode.text import _


@click.group(invoke_without_command=True, help=_("Model providers of your own. Their keys never enter a container."))
@click.pass_context
def provider(ctx: click.Context) -> None:
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_)


@provider.command(
    help=_(
        """Add a provider. Nothing is sent to it.

        \b
        pass show attic | qcode provider add attic --kind custom --url https://attic.example --key-stdin
        """
    )
)
@click.argument("tag")
@click.option("--kind", type=parameters.Word(KINDS), default="custom", help=_("The kind of service."))
@click.option("--url", required=True, help=_("Its address."))
@click.option("--key-stdin", is_flag=True, help=_("Read its key from standard input."))
@parameters.yes
def add(tag: str, kind: str, url: str, key_stdin: bool, yes: bool) -> None:
    key = ""
    if Console(yes and not key_stdin).may_ask:
        from qcode.cli import provider_wizard

        key = provider_wizard.ask_key()
    elif key_stdin and not (key := parameters.standard_input(2 * catalogue.MAX_KEY_LENGTH).strip()):
        raise UsageError(_("standard input holds no key"), _("Leave --key-stdin out if the provider needs none."))
    added = catalogue.add(tag, kind, url, key)
    output.say(_("Added {tag} to {path}, which only you can read.").format(tag=added.tag, path=catalogue.file()))


@provider.command("list", help=_("List the providers."))
@parameters.json
def list_(json: bool) -> None:
    found = [{"tag": p.tag, "kind": p.kind, "url": p.base, "has_key": bool(p.key)} for p in catalogue.listed()]
    columns = {"tag": _("Tag"), "kind": _("Kind"), "url": _("Address"), "has_key": _("Key")}
    output.rows(found, columns, json=json, when_empty=_("No providers yet:  qcode provider add"))


@provider.command(help=_("Remove a provider and its key."))
@click.argument("tag", shell_complete=parameters.providers)
@parameters.yes
def rm(tag: str, yes: bool) -> None:
    found = catalogue.load(tag)
    if users := [profile.name for profile in profiles.usable() if profile.provider.lower() == found.tag.lower()]:
        output.say(_("These profiles need it and will not start: {names}").format(names=", ".join(users)))
    Console(yes).insist(_("Remove provider {tag} and its key?").format(tag=found.tag))
    catalogue.remove(found)
    output.say(_("Removed {name}.").format(name=found.tag))
