"""A skill's files as data, known to the host and the guest alike: read from a folder, packed, and given a digest."""

import base64
import hashlib
import json
import os
import posixpath
import stat
from pathlib import Path
from typing import NamedTuple

MAIN = "SKILL.md"
MAX_FILES = 1000
MAX_BYTES = 20 * 2**20
# What using a skill leaves in its folder is no part of it.
IGNORED = {".git", "__pycache__", "node_modules", ".DS_Store"}


class TooLarge(ValueError):
    pass


class File(NamedTuple):
    data: bytes
    executable: bool = False


Files = dict[str, File]  # by path within the skill


def read(folder: Path) -> tuple[Files, list[str]]:
    """The files, and the paths left out. No link is followed; one to another of these files becomes its copy."""
    files: Files = {}
    links: dict[str, str] = {}
    left_out = []
    room = MAX_BYTES
    for count, (parent, folders, names, descriptor) in enumerate(os.fwalk(folder, onerror=_fail)):
        folders[:] = [name for name in folders if name not in IGNORED]
        for name in {*folders, *names} - IGNORED:
            path = os.path.relpath(os.path.join(parent, name), folder)
            mode = os.stat(name, dir_fd=descriptor, follow_symlinks=False).st_mode
            if stat.S_ISLNK(mode) and is_safe(path):
                target = os.readlink(name, dir_fd=descriptor)
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            elif stat.S_ISREG(mode) and is_safe(path):
                with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor), "rb") as file:
                    files[path] = File(file.read(room + 1), bool(mode & stat.S_IXUSR))
                room -= len(files[path].data)
            elif not stat.S_ISDIR(mode):
                left_out.append(path)
            if room < 0 or max(count, len(files) + len(links) + len(left_out)) > MAX_FILES:
                raise TooLarge
    copies = {path: files[target] for path, target in links.items() if target in files}
    if sum(len(file.data) for file in copies.values()) > room:
        raise TooLarge
    return dict(sorted((files | copies).items())), sorted([*left_out, *(links.keys() - copies.keys())])


def _fail(error: OSError) -> None:
    raise error


def write(files: Files, folder: Path) -> None:
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file.data)
        (folder / path).chmod(0o755 if file.executable else 0o644)


def is_safe(path: str) -> bool:
    """Whether it stays in its folder, and can be shown as it is."""
    return path.isprintable() and not {"", ".", ".."} & set(path.split("/"))


def digest(files: Files) -> str:
    listing = sorted((path, hashlib.sha256(file.data).hexdigest(), file.executable) for path, file in files.items())
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def pack(files: Files) -> str:
    return json.dumps({path: [base64.b64encode(file.data).decode(), file.executable] for path, file in files.items()})


def unpack(packed: str) -> Files:
    """Raises ValueError for anything but a pack."""
    try:
        files = {path: File(base64.b64decode(data), bool(mode)) for path, (data, mode) in json.loads(packed).items()}
    except (TypeError, AttributeError) as error:
        raise ValueError("not a pack of files") from error
    if not all(map(is_safe, files)):
        raise ValueError("a path leaves the skill's folder")
    return files
