"""How a workspace's backups stand. Reading it needs no engine."""

import contextlib
import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from qcode.store import documents, paths

_NEVER = 0.0


@dataclass(frozen=True)
class Status:
    tried: float = _NEVER
    succeeded: float = _NEVER  # also when there was nothing to write
    error: str = ""  # until a round succeeds
    warning: str = ""  # about files that the last round could not read


def read(workspace: str) -> Status:
    table = documents.read(_file(workspace))
    times = (table.get(key, _NEVER) for key in ("tried", "succeeded"))
    return Status(next(times), next(times), table.text("error", ""), table.text("warning", ""))


def note(workspace: str, *, error: str = "", warning: str = "") -> None:
    # A full disk may be the very failure. The status line still shows it.
    with contextlib.suppress(OSError), documents.edit(_file(workspace)) as table:
        now = time.time()
        for key, value in asdict(Status(now, read(workspace).succeeded if error else now, error, warning)).items():
            table.set(key, value)


def mark_due(workspace: str) -> None:
    """Agents may have been at work, so its close needs a backup."""
    with contextlib.suppress(OSError):
        (paths.private_dir(_file(workspace).parent) / f"{workspace}.due").touch()


def take_due(workspace: str) -> bool:
    try:
        _file(workspace).with_suffix(".due").unlink()
    except FileNotFoundError:
        return False
    return True


def forget(workspace: str) -> None:
    take_due(workspace)
    _file(workspace).unlink(missing_ok=True)


def size(folder: Path) -> int:
    """Of `Backup/`, in bytes."""
    total = 0
    for parent, _folders, files in os.walk(folder):
        for name in files:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _file(workspace: str) -> Path:
    return paths.data_dir() / "backups" / f"{workspace}.toml"
