"""Who is using a workspace's containers, in a form that outlives every qcode process.

A mark on disk says that containers may be running. A shared lock says that a command is at work in them.
The sidecar stops the containers of a marked workspace that has neither a session nor such a command.
"""

from contextlib import AbstractContextManager
from pathlib import Path

from qcode.store import locks, paths


def in_use(workspace: str) -> AbstractContextManager[None]:
    return locks.locked(f"use-{workspace}", shared=True)


def once_unused(workspace: str) -> AbstractContextManager[None]:
    return locks.locked(f"use-{workspace}")


def changing(workspace: str) -> AbstractContextManager[None]:
    """Held while tabs or containers are made or stopped. Take it after the other two, never before."""
    return locks.locked(f"change-{workspace}")


def backing_up(workspace: str) -> AbstractContextManager[None]:
    """Take it last."""
    return locks.locked(f"backup-{workspace}")


def mark(workspace: str, engine: str) -> None:
    (paths.private_dir(folder()) / f"{workspace}.{engine}").touch()


def unmark(workspace: str, engine: str) -> None:
    (folder() / f"{workspace}.{engine}").unlink(missing_ok=True)


def marked() -> list[tuple[str, str]]:
    """Pairs of workspace and engine."""
    return [(path.stem, path.suffix[1:]) for path in folder().glob("[a-z0-9]*.*")]


def folder() -> Path:
    return paths.data_dir() / "running"
