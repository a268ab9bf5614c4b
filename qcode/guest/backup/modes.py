"""Permissions, of which git keeps only one bit. A backup's message holds those that are not the usual ones."""

import collections
import json
import os
import stat
from collections.abc import Iterable

from qcode.guest.backup.repository import Repository

_PREFIX = b"modes "
_USUAL = {"file": 0o644, "program": 0o755, "folder": 0o755}


def record(repository: Repository, paths: Iterable[bytes]) -> bytes:
    """A line for the message."""
    source, paths = os.fsencode(repository.source) + b"/", list(paths)
    by_mode: dict[int, list[bytes]] = collections.defaultdict(list)
    for path in (*paths, *sorted(folders_of(paths))):
        try:
            by_mode[os.lstat(source + path).st_mode].append(path)
        except OSError:
            continue
    usual, others = dict(_USUAL), dict[str, int]()
    for kind in _USUAL:
        modes = sorted((mode for mode in by_mode if _kind(mode) == kind), key=lambda mode: (-len(by_mode[mode]), mode))
        usual[kind] = modes[0] & 0o777 if modes else usual[kind]
        others |= {os.fsdecode(path): mode & 0o777 for mode in modes[1:] for path in by_mode[mode]}
    return _PREFIX + json.dumps([usual, others], sort_keys=True).encode() + b"\n"


def folders_of(paths: Iterable[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    for folder in {path.rpartition(b"/")[0] for path in paths}:
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition(b"/")[0]
    return found


class Modes:
    def __init__(self, message: bytes) -> None:
        line = message.partition(b"\n" + _PREFIX)[2]
        stored: list[dict[str, int]] = json.loads(line) if line else [_USUAL, {}]
        self._usual, self._others = stored

    def of(self, path: bytes, git_mode: bytes = b"") -> int:
        """Without a mode of git's, it is a folder."""
        kind = {b"": "folder", b"100755": "program"}.get(git_mode, "file")
        return int(self._others.get(os.fsdecode(path), self._usual[kind])) & 0o777


def _kind(mode: int) -> str:
    if stat.S_ISDIR(mode):
        return "folder"
    return "" if not stat.S_ISREG(mode) else "program" if mode & stat.S_IXUSR else "file"
