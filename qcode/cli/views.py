"""What commands print about workspaces. These fields are the JSON that scripts rely on."""

from typing import Any

from qcode.errors import QcodeError
from qcode.tmux import panes
from qcode.workspaces import catalogue
from qcode.workspaces.tabs import describe


def workspaces() -> list[dict[str, Any]]:
    tabs: dict[str, list[dict[str, Any]]] = {}
    for pane in panes.listed():
        tabs.setdefault(pane.workspace, []).append(describe(pane))
    return [
        _workspace(workspace_id, found) | {"open": workspace_id in tabs, "tabs": tabs.get(workspace_id, [])}
        for workspace_id, found in catalogue.listed().items()
    ]


def _workspace(workspace_id: str, found: catalogue.Workspace | QcodeError) -> dict[str, Any]:
    if isinstance(found, QcodeError):
        unknown = dict.fromkeys(("folder", "assets", "in_place", "created"))
        return {"id": workspace_id, "name": workspace_id, **unknown, "profiles": [], "error": found.message}
    return {
        "id": found.id,
        "name": found.name,
        "folder": str(found.work),
        "assets": str(found.assets),
        "in_place": found.in_place,
        "created": found.created or None,
        "profiles": list(found.profiles),
        "error": None,
    }
