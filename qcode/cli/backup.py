"""qcode backup."""

import datetime
import time
from collections.abc import Callable
from typing import Any, TypeVar

import click

from qcode.backups import restoring, rounds, status, subjects, thinning, worker
from qcode.backups.subjects import Subject
from qcode.cli import completers, output, parameters
from qcode.cli.console import Console
from qcode.engine.client import Engine
from qcode.errors import QcodeError
from qcode.host import ready
from qcode.profiles import catalogue as profiles
from qcode.text import _, is_ascii, one_line, printable
from qcode.workspaces import catalogue
from qcode.workspaces.catalogue import Workspace

F = TypeVar("F", bound=Callable[..., Any])

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _subject_options(command: F) -> F:
    command = click.option("--assets", is_flag=True, help=_("The assets, not the work."))(command)
    conversations = _("That profile's conversations, not the work.")
    return click.option("--profile", metavar="NAME", shell_complete=completers.profiles, help=conversations)(command)


def _chosen(ws: str, assets: bool, profile: str | None, console: Console) -> tuple[Engine, Workspace, Subject]:
    parameters.at_most_one(assets=assets, profile=profile)
    workspace = catalogue.load(ws)
    if profile:
        subject = subjects.conversations(workspace, profiles.load(profile), alone=True)
    else:
        subject = subjects.assets(workspace) if assets else subjects.code(workspace)
    engine = ready.engine(console)
    restoring.ensure_home(engine, workspace, subject)
    return engine, workspace, subject


def _local(seconds: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(int(seconds)).astimezone()


@click.group(help=_("Backups of a workspace: made every 15 minutes while it is open, and when it closes."))
def backup() -> None:
    pass


@backup.command(help=_("Back a workspace up now. Prints the id of its work's backup, if anything had changed."))
@parameters.workspace
@parameters.yes
@parameters.json
def now(ws: str, yes: bool, json: bool) -> None:
    workspace = catalogue.load(ws)
    made = rounds.run(ready.engine(Console(yes)), workspace.id)
    if json:
        output.as_json({"id": made["code"], "made": {name: id for name, id in made.items() if id}})
    elif made["code"]:
        output.result(made["code"])
    elif not any(made.values()):
        output.say(_("Nothing has changed since the last backup."))
    _mention_trouble(workspace)


@backup.command("list", help=_("List the backups, newest first. With a PATH, its earlier versions."))
@parameters.workspace
@click.argument("path", default="")
@_subject_options
@parameters.json
def list_(ws: str, path: str, assets: bool, profile: str | None, json: bool) -> None:
    engine, workspace, subject = _chosen(ws, assets, profile, Console())
    found = worker.run_one(engine, workspace, subject, "list", path=subjects.relative(subject, path))
    for row in found:
        row["time"] = _local(row["time"]).isoformat() if json else f"{_local(row['time']):%Y-%m-%d %H:%M}"
    columns = {"id": _("ID"), "time": _("Time"), "files": _("Files changed"), "reason": _("Reason")}
    output.rows(found, columns, json=json, when_empty=_("No backups yet:  qcode backup now {name}").format(name=ws))
    _mention_trouble(workspace)


@backup.command(help=_('Show what has changed since a backup. ID is "latest" if left out.'))
@parameters.workspace
@click.argument("backup_id", metavar="[ID]", default="latest")
@click.argument("path", default="")
@click.option("--to", metavar="ID", default="", help=_("Compare with this backup, not with the present."))
@click.option("--names", is_flag=True, help=_("Only name the files."))
@_subject_options
@parameters.json
def diff(
    ws: str, backup_id: str, path: str, to: str, names: bool, assets: bool, profile: str | None, json: bool
) -> None:
    engine, workspace, subject = _chosen(ws, assets, profile, Console())
    ends = {"backup": backup_id.strip().lower(), "to": to.strip().lower()}
    found = worker.run_one(engine, workspace, subject, "diff", path=subjects.relative(subject, path), **ends)
    if json or names or not found["files"]:
        output.rows(found["files"], {"change": _("Change"), "path": _("File")}, json=json, when_empty=_("No change."))
        return
    for line in printable(found["patch"].replace("\r", "^M" if is_ascii() else "␍")).splitlines():
        click.secho(line, fg=_PATCH_COLOURS.get(line[:1]))
    if found["cut"]:
        output.say(_("That is the first 8 MB. Name a path, or use --names."))


@backup.command(
    help=_(
        """Bring everything back as it was in a backup, or one file or folder.

        How things are now is backed up first, so it can be undone. Files made since stay.
        """
    )
)
@parameters.workspace
@click.argument("backup_id", metavar="ID")
@click.argument("path", default="")
@_subject_options
@parameters.yes
@parameters.json
def restore(ws: str, backup_id: str, path: str, assets: bool, profile: str | None, yes: bool, json: bool) -> None:
    console = Console(yes)
    engine, workspace, subject = _chosen(ws, assets, profile, console)
    path, backup_id = subjects.relative(subject, path), backup_id.strip().lower()
    if not yes:
        (found,) = worker.run_one(engine, workspace, subject, "list", backup=backup_id)
        what = one_line(path, 100) or _("all {subject} of {name}").format(subject=subject.name, name=workspace.id)
        question = _("Bring {what} back to {time:%Y-%m-%d %H:%M}?")
        console.insist(question.format(what=what, time=_local(found["time"])))
        backup_id = found["id"]
    result = restoring.restore(engine, workspace, subject, backup_id, path, console)
    if json:
        output.as_json(result)
        return
    for name in result["moved_aside"]:
        output.say(_("What stood in the way is now {name}").format(name=one_line(name)))
    flag = f" --profile {subject.profile}" if subject.profile else " --assets" * assets
    done = _("Files brought back: {restored}. To undo it:  qcode backup restore {name} {undo}{flag}")
    output.say(done.format(name=workspace.id, flag=flag, **result))


@backup.command(help=_("Thin old backups: keep one a day for 30 days, and one a week before that. Ids change."))
@parameters.workspace
@click.option(
    "--whole-days", metavar="N", type=click.IntRange(0), default=2, help=_("Keep all of the last N days; 2 by default.")
)
@click.option("--keep", metavar="N", type=click.IntRange(1), help=_("Keep just the newest N instead."))
@click.option("--dry-run", is_flag=True, help=_("Only say how many would go."))
@parameters.yes
def prune(ws: str, whole_days: int, keep: int | None, dry_run: bool, yes: bool) -> None:
    console, workspace = Console(yes), catalogue.load(ws)
    engine = ready.engine(console)
    chosen, going = rounds.everything(engine, workspace), []
    for subject, found in zip(chosen, worker.run(engine, workspace, chosen, "list"), strict=True):
        if isinstance(found, QcodeError):
            raise found
        times = [(row["id"], row["time"]) for row in found]
        dropped = thinning.to_drop(times, time.time(), whole_days=whole_days, keep=keep)
        going += [(subject, dropped)] if dropped else []
        output.result(_("{name}: {count} of {all} to go").format(name=subject.name, count=len(dropped), all=len(found)))
    if going and not dry_run:
        console.insist(_("Remove them for good?"))
        for subject, dropped in going:
            worker.run_one(engine, workspace, subject, "drop", backups=dropped)
        output.say(_("Backup/ now holds {size:.1f} MB.").format(size=status.size(subjects.folder(workspace)) / 2**20))


@backup.command("status", help=_("Show when the last round was, any failure, the size, and what is left out."))
@parameters.workspace
@parameters.json
def status_(ws: str, json: bool) -> None:
    workspace = catalogue.load(ws)
    found = status.read(workspace.id)
    facts = {
        "last_round": _local(found.succeeded).isoformat() if found.succeeded else None,
        "every_seconds": rounds.interval(),
        "bytes": status.size(subjects.folder(workspace)),
        "assets": subjects.with_assets(workspace),
        "left_out": subjects.left_out(workspace),
    }
    output.details(facts | {"warning": found.warning or None, "error": found.error or None}, json=json)


@backup.command(help=_("Leave a file or a folder out of future backups."))
@parameters.workspace
@click.argument("path")
def skip(ws: str, path: str) -> None:
    subjects.set_left_out(catalogue.load(ws), path, out=True)


@backup.command(help=_("Back up again what was left out."))
@parameters.workspace
@click.argument("path")
def unskip(ws: str, path: str) -> None:
    subjects.set_left_out(catalogue.load(ws), path, out=False)


@backup.command("assets", help=_("Choose whether the workspace's assets are backed up too."))
@parameters.workspace
@click.argument("choice", type=parameters.Word(["on", "off"]))
def assets_(ws: str, choice: str) -> None:
    subjects.set_with_assets(catalogue.load(ws), choice == "on")


def _mention_trouble(workspace: Workspace) -> None:
    found = status.read(workspace.id)
    for trouble in filter(None, (found.error, found.warning)):
        output.say(f"! {trouble}")
