"""qcode's marked section in an instruction file. Every byte outside it stays as it is."""

import os
import re
import shutil
from pathlib import Path

_BEGIN = b"<!-- qcode:begin (qcode rewrites this section) -->"
_END = b"<!-- qcode:end -->"
_MARKS = re.compile(rb"(?i)<!-- *qcode:(begin|end)\b[^>\n]*-->")
_LARGEST = 4 * 2**20


def with_section(content: bytes, text: str) -> bytes:
    """Empty text takes the section out again."""
    marks = list(_MARKS.finditer(content))
    if [mark[1].lower() for mark in marks] not in ([], [b"begin", b"end"]):
        raise ValueError("qcode:begin and qcode:end are not one pair")
    if b"\0" in content:
        raise ValueError("it is not UTF-8 text")
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    section = newline.join([_BEGIN, *text.encode().splitlines(), _END])
    if not marks:
        return (content and content + newline) + section + newline if text else content
    before, after = content[: marks[0].start()], content[marks[1].end() :]
    if text:
        return before + section + after
    after = after.removeprefix(newline)
    return before + after if after else before.removesuffix(newline)


def write(path: Path, text: str) -> None:
    # Resolved, since one harness's file is often a link to another's.
    path = Path(os.path.realpath(path))
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > _LARGEST):
            raise ValueError(f"it is not a file of at most {_LARGEST >> 20} MB")
        content = path.read_bytes() if path.exists() else b""
        changed = with_section(content, text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if changed == content:
        return
    if changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace(path, changed)
    else:
        path.unlink()


def replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
