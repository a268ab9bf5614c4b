"""The things that are backed up, each into a repository of its own."""

import os
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from qcode import harnesses
from qcode.engine import names
from qcode.engine.containers import Mount
from qcode.errors import UsageError
from qcode.guest import layout
from qcode.profiles.model import Profile
from qcode.store import documents
from qcode.text import _
from qcode.workspaces import catalogue
from qcode.workspaces.catalogue import Workspace


@dataclass(frozen=True)
class Subject:
    name: str  # code, assets, or conversations/PROFILE
    repository: str  # below Backup/
    lock: str
    source: Mount
    scope: dict[str, list[str]] = field(default_factory=dict)

    @property
    def profile(self) -> str:
        return self.name.partition("/")[2]


def folder(workspace: Workspace) -> Path:
    return workspace.root / "Backup"


def code(workspace: Workspace) -> Subject:
    older = (folder(workspace) / "Project.git").exists() and not (folder(workspace) / "Code.git").exists()
    source = Mount(str(workspace.work), layout.WORKSPACE, writable=False)
    return Subject("code", "Project.git" if older else "Code.git", "backup.lock", source, {"skip": left_out(workspace)})


def assets(workspace: Workspace) -> Subject:
    return Subject("assets", "Assets.git", "assets.lock", Mount(str(workspace.assets), layout.ASSETS, writable=False))


def conversations(workspace: Workspace, profile: Profile, *, alone: bool = False) -> Subject:
    """Alone, the home is mounted in its usual place, from which a new volume takes its permissions."""
    harness, name = harnesses.get(profile.harness), profile.name
    # SQLite writes beside a database even to read it.
    home = Mount(
        names.home_volume(workspace.id, name),
        layout.HOME if alone else f"/homes/{name}",
        bool(harness.conversation_databases),
        "volume",
    )
    scope = {"only": list(harness.conversation_paths), "databases": list(harness.conversation_databases)}
    return Subject(f"conversations/{name}", f"Conversations/{name}.git", f"Conversations/{name}.lock", home, scope)


def left_out(workspace: Workspace) -> list[str]:
    found = []
    for row in documents.read(catalogue.file_in(workspace.root)).tables("backup.skip"):
        try:
            found.append(_inside(workspace, row.get("path", "")))
        except UsageError as error:
            raise row.error("path", _("must lie inside the workspace")) from error
    return found


def set_left_out(workspace: Workspace, path: str, *, out: bool) -> None:
    path = _inside(workspace, path)
    if not path.isprintable():
        raise UsageError(_("a path that is left out can hold no line break or other control character"))
    with documents.edit(catalogue.file_in(workspace.root)) as table:
        rows = [row.values for row in table.tables("backup.skip") if _inside(workspace, row.get("path", "")) != path]
        table.set("backup.skip", rows + [{"path": path}] * out or None)


def with_assets(workspace: Workspace) -> bool:
    return documents.read(catalogue.file_in(workspace.root)).get("backup.assets", False)


def set_with_assets(workspace: Workspace, wanted: bool) -> None:
    with documents.edit(catalogue.file_in(workspace.root)) as table:
        table.set("backup.assets", wanted or None)


def relative(subject: Subject, path: str) -> str:
    """A path as the repository has it, from any way of writing it; empty for the whole."""
    path = posixpath.normpath(path or ".")
    for root in (subject.source.source, subject.source.target):
        if path == root or path.startswith(root + "/"):
            path = posixpath.relpath(path, root)
    if path.startswith(("/", "../")) or path == ".." or "\0" in path:
        raise UsageError(_('"{path}" does not lie inside the folder that is backed up').format(path=path))
    return "" if path == "." else path


def _inside(workspace: Workspace, path: str) -> str:
    # Spaces around a name are a slip, unless a file is really called so.
    path = path if os.path.lexists(workspace.work / path.replace("\0", "")) else path.strip()
    if inside := relative(Subject("", "", "", Mount(str(workspace.work), layout.WORKSPACE)), path):
        return inside
    raise UsageError(_("name a file or a folder inside the workspace"))
