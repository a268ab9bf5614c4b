"""Small text files in the container, read and written for the host. Relative paths start at the home."""

import os

MAX_BYTES = 4 * 2**20


def read(paths: list[str]) -> dict[str, str | None]:
    """Each file's text, or None where there is no such file."""
    return {path: _read(_absolute(path)) for path in paths}


def write(files: dict[str, str | None]) -> None:
    """Replace each file at once, keeping it private; None removes it."""
    for name, text in files.items():
        path = os.path.realpath(_absolute(name))
        if text is None:
            if os.path.exists(path):
                os.unlink(path)
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = f"{path}.{os.urandom(4).hex()}"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(draft, path)


def _absolute(path: str) -> str:
    return os.path.join(os.environ["HOME"], path)


def _read(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    if os.path.getsize(path) > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES} bytes")
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
