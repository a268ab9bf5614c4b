"""A round: the work, the assets if they are wanted, and each profile's conversations."""

from typing import Any

from qcode.backups import status, subjects, worker
from qcode.backups.subjects import Subject
from qcode.engine import names, volumes
from qcode.engine.client import Engine, chosen_kind
from qcode.errors import QcodeError
from qcode.profiles import catalogue as profiles
from qcode.store.settings import Settings
from qcode.text import _, for_machines
from qcode.tmux import notices
from qcode.workspaces import catalogue
from qcode.workspaces.catalogue import Workspace

_SECONDS = {"off": 0, "5m": 300, "15m": 900, "1h": 3600}


def interval() -> int:
    """In seconds; 0 when backups are off."""
    return _SECONDS[Settings().text("backup.every")]


def everything(engine: Engine, workspace: Workspace) -> list[Subject]:
    chosen = [subjects.code(workspace), *([subjects.assets(workspace)] if subjects.with_assets(workspace) else [])]
    used = [profile for profile in profiles.usable() if profile.name in workspace.profiles]
    homes = volumes.owned(engine, workspace.id) if used else []
    with_home = (profile for profile in used if names.home_volume(workspace.id, profile.name) in homes)
    return chosen + [subjects.conversations(workspace, profile) for profile in with_home]


# The outcome is stored, and printed as JSON later.
@for_machines()
def run(engine: Engine, workspace_id: str) -> dict[str, Any]:
    """Each subject's new backup, or None where nothing had changed. One subject's failure spares the others."""
    try:
        workspace = catalogue.load(workspace_id)
        chosen = everything(engine, workspace)
        results = dict(
            zip((each.name for each in chosen), worker.run(engine, workspace, chosen, "back_up"), strict=True)
        )
        for name, result in results.items():
            if isinstance(result, QcodeError):
                raise QcodeError(f"{name}: {result.message}", result.hint)
    except (QcodeError, OSError) as error:
        failure = _("the backup failed: {why}").format(why=error)
        notices.set_backup_failure(workspace_id, failure)
        status.note(workspace_id, error=failure)
        raise QcodeError(failure, error.hint if isinstance(error, QcodeError) else "") from error
    unread = [warning for result in results.values() for warning in result["warnings"]]
    status.note(workspace_id, warning=_("left out: {why}").format(why="; ".join(unread)) if unread else "")
    notices.set_backup_failure(workspace_id, "")
    return {name: result["id"] for name, result in results.items()}


def at_close(workspace_id: str, kinds: list[str]) -> None:
    """A failure stays in the status, and keeps nothing from closing."""
    if interval() and catalogue.find_root(workspace_id):
        try:
            run(Engine.saved(kinds[0] if kinds else chosen_kind(Settings())), workspace_id)
        except QcodeError:
            return
