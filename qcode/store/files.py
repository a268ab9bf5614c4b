"""Writing and removing files without leaving them half done."""

import os
import shutil
import tempfile
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, mode: int = 0o644) -> None:
    # Resolved, so that a file which a dotfile manager has linked stays a link.
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove a folder, read-only subfolders included (Go's module cache makes them). Links are not followed."""
    if folder.is_symlink():
        folder.unlink()
        return
    folder.chmod(0o700)
    for parent, subfolders, _files in os.walk(folder):
        for name in subfolders:
            if not (subfolder := Path(parent, name)).is_symlink():
                subfolder.chmod(0o700)
    shutil.rmtree(folder)
