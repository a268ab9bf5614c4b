"""Random folder trees that are hard to back up, and ways to damage them."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

_NAMES = [
    *("a", "b.txt", "with space", " ", "-rf", "new\nline", "quo'te\"s", "çalış", "*", "[x]", ":(top)", "back\\slash"),
    *("git~1", "tab\t", "trailing.", ".hidden", "#hash", "!bang", os.fsdecode(b"latin-\xe9"), "x" * 255),
]
_CONTENTS = [b"", b"one\r\ntwo\nthree\r", b"$Id$ $Id: old $\n", b"\xff\xfeU\x00", b"\x00" * 3000]
_ATTRIBUTES = "* text=auto eol=crlf ident filter=x working-tree-encoding=UTF-16\n"


def grow(folder, chance, depth=0):
    for name in chance.sample(_NAMES, chance.randint(2, 6)):
        path, kind = folder / name, chance.random()
        if kind < 0.25 and depth < 3:
            path.mkdir()
            grow(path, chance, depth + 1)
            _maybe_repository(path, chance)
            path.chmod(chance.choice([0o755, 0o755, 0o700, 0o775]))
        elif kind < 0.4:
            path.symlink_to(chance.choice(["a", "..", "/nowhere", "../../outside", "new\nline"]))
        else:
            path.write_bytes(chance.choice([*_CONTENTS, chance.randbytes(chance.randint(1, 70_000))]))
            path.chmod(chance.choice([0o644, 0o644, 0o600, 0o755, 0o444, 0o750]))
    if chance.random() < 0.4:
        (folder / ".gitattributes").write_text(_ATTRIBUTES)


def _maybe_repository(folder, chance):
    git, kind = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com"], chance.random()
    if kind < 0.4:
        subprocess.run([*git, "init", "-q", "--template="], check=True)
    if kind < 0.2:
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    elif kind > 0.9:
        (folder / ".git").write_text("gitdir: ../.git/modules/gone\n")


def damage(folder, chance, outside):
    paths = [folder / name for name in contents(folder)]
    for path in chance.sample(paths, len(paths) // 2 + 1):
        if not os.path.lexists(path) or path.parent.resolve() != path.parent:
            continue
        kind = chance.choice(["remove", "link", "file", "folder", "mode"])
        if kind == "mode" and not path.is_symlink():
            path.chmod(0o711)
            continue
        shutil.rmtree(path) if stat.S_ISDIR(path.lstat().st_mode) else path.unlink()
        if kind == "link":
            path.symlink_to(chance.choice([outside, outside / "file"]))
        elif kind == "file":
            path.write_bytes(b"newer " + chance.randbytes(8))
        elif kind == "folder":
            path.mkdir()
            (path / "newer").write_bytes(chance.randbytes(8))


def contents(folder, *, of_git=False):
    """Each path's mode with its bytes or target; either all that lies in a .git, or all that does not."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in sorted(folders + files)):
            if (".git" in path.relative_to(folder).parts) == of_git:
                held = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
                found[str(path.relative_to(folder))] = path.lstat().st_mode, held
    return found
