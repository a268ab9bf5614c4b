"""Advisory locks between qcode's processes. The kernel frees them when their holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from qcode.store import paths


@contextmanager
def locked(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold the named lock. Without `wait`, a taken lock raises BlockingIOError."""
    descriptor = os.open(paths.run_dir() / f"{name}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def is_held(name: str) -> bool:
    """Whether some process holds the lock exclusively."""
    try:
        with locked(name, shared=True, wait=False):
            return False
    except BlockingIOError:
        return True
