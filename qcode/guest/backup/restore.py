"""Writing a backup's files back. Nothing is deleted, and no link is followed, even one that appears meanwhile."""

import contextlib
import itertools
import os
import stat
import subprocess
from collections.abc import Iterator
from typing import IO, Any

from qcode.guest.backup import modes, snapshot
from qcode.guest.backup.repository import DRAFT, ID_LENGTH, LINK, Entry, Failure, Repository, within
from qcode.guest.backup.snapshot import Scope

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_PIECE_BYTES = 2**20


def restore(repository: Repository, scope: Scope, commit: str, path: bytes) -> dict[str, Any]:
    wanted = {name: entry for name, entry in repository.files_in(commit).items() if not path or within(name, [path])}
    if not wanted:
        raise Failure(f'that backup does not hold "{os.fsdecode(path)}"' if path else "that backup holds no files")
    if any(part.lower() in (b"", b".", b"..", b".git") for name in wanted for part in name.split(b"/")):
        raise Failure("that backup holds a path that qcode never writes")
    # What is about to be overwritten is kept even if it is left out of backups by now.
    replaceable = {name for name in wanted if _can_be_kept(repository, name)}
    before = snapshot.take(repository, scope, sorted(replaceable))
    undo = snapshot.commit(repository, before, "before restore") or repository.tip()
    now, permissions = repository.index(), modes.Modes(repository.tree_and_message(commit)[1])
    reading = repository.command("cat-file", "--batch")
    with subprocess.Popen(reading, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=repository.environment) as blobs:
        writer = _Writer(repository, blobs)
        for name, entry in wanted.items():
            with writer.folder_of(name) as folder:
                if name in scope.databases:
                    writer.drop_journals(folder, name)
                same = name in replaceable and now.get(name) == entry and name not in scope.databases
                writer.write(folder, name, entry, permissions.of(name, entry.mode), same, name in replaceable)
        for name in sorted(modes.folders_of(wanted), reverse=True):
            if not path or within(name, [path]) or name in writer.made:
                writer.set_folder_mode(name, permissions.of(name))
    return {"restored": writer.count, "moved_aside": writer.moved_aside, "undo": undo[:ID_LENGTH]}


def _can_be_kept(repository: Repository, name: bytes) -> bool:
    if not snapshot.is_plainly_there(repository.source, name):
        return False
    file = repository.source / os.fsdecode(name)
    return file.is_symlink() or (file.is_file() and os.access(file, os.R_OK))


class _Writer:
    def __init__(self, repository: Repository, blobs: subprocess.Popen[bytes]) -> None:
        self._source = repository.source
        self._blobs = blobs
        self.count = 0
        self.made: set[bytes] = set()
        self.moved_aside: list[str] = []

    @contextlib.contextmanager
    def folder_of(self, name: bytes) -> Iterator[int]:
        """Opened one step at a time, made where it is missing, and writable for the while."""
        with contextlib.ExitStack() as held:
            folder, parts = _opened(held, os.fsencode(self._source), None), name.split(b"/")[:-1]
            for depth, part in enumerate(parts, 1):
                if not stat.S_ISDIR(found := _mode(folder, part)):
                    _make_writable(held, folder)
                    if found:
                        self._move_aside(folder, b"/".join(parts[:depth]))
                    os.mkdir(part, 0o700, dir_fd=folder)
                    self.made.add(b"/".join(parts[:depth]))
                folder = _opened(held, part, folder)
            _make_writable(held, folder)
            yield folder

    def write(self, folder: int, name: bytes, entry: Entry, mode: int, same: bool, kept: bool) -> None:
        base = os.path.basename(name)
        found = _mode(folder, base)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(DRAFT, dir_fd=folder)
        if same and (entry.mode == LINK or found & 0o777 == mode):
            return
        try:
            self._write_draft(folder, entry, mode)
            if found and not kept:
                self._move_aside(folder, name)
            os.replace(DRAFT, base, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(DRAFT, dir_fd=folder)
        self.count += 1

    def drop_journals(self, folder: int, name: bytes) -> None:
        """They belong to the database that is being replaced, and what they held is in the backup just made."""
        for ending in (b"-wal", b"-shm"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.basename(name) + ending, dir_fd=folder)

    def set_folder_mode(self, name: bytes, mode: int) -> None:
        with self.folder_of(name) as parent, contextlib.ExitStack() as held:
            if os.fstat(folder := _opened(held, os.path.basename(name), parent)).st_mode & 0o777 != mode:
                os.fchmod(folder, mode)

    def _write_draft(self, folder: int, entry: Entry, mode: int) -> None:
        if entry.mode == LINK:
            os.symlink(b"".join(self._content(entry)), DRAFT, dir_fd=folder)
            return
        with open(os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.writelines(self._content(entry))
            os.fchmod(file.fileno(), mode)

    def _content(self, entry: Entry) -> Iterator[bytes]:
        asking, answers = self._pipes()
        asking.write(entry.blob + b"\n")
        asking.flush()
        size = answers.readline().rpartition(b" ")[2].strip()
        left = int(size) if size.isdigit() else -1
        while left > 0 and (piece := answers.read(min(left, _PIECE_BYTES))):
            left -= len(piece)
            yield piece
        if left or answers.read(1) != b"\n":
            raise Failure("a file of that backup is damaged")

    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        assert self._blobs.stdin and self._blobs.stdout
        return self._blobs.stdin, self._blobs.stdout

    def _move_aside(self, folder: int, name: bytes) -> None:
        parent, base = os.path.split(name)
        names = (base[:200] + b".before-restore" + (b"-%d" % n if n > 1 else b"") for n in itertools.count(1))
        free = next(other for other in names if not _mode(folder, other))
        os.rename(base, free, src_dir_fd=folder, dst_dir_fd=folder)
        self.moved_aside.append(os.fsdecode(os.path.join(parent, free)))


def _opened(held: contextlib.ExitStack, name: bytes, parent: int | None) -> int:
    held.callback(os.close, folder := os.open(name, _FOLDER, dir_fd=parent))
    return folder


def _make_writable(held: contextlib.ExitStack, folder: int) -> None:
    if not (mode := stat.S_IMODE(os.fstat(folder).st_mode)) & stat.S_IWUSR:
        os.fchmod(folder, mode | stat.S_IWUSR)
        held.callback(os.fchmod, folder, mode)


def _mode(folder: int, name: bytes) -> int:
    """0 where there is nothing."""
    try:
        return os.lstat(name, dir_fd=folder).st_mode
    except FileNotFoundError:
        return 0
