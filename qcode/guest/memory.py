"""How much memory the container's processes hold."""

import contextlib
import os
from pathlib import Path


def used() -> int:
    """Resident bytes that no file backs. From /proc, as a rootless container may have no cgroup of its own."""
    pages = 0
    for file in Path("/proc").glob("[0-9]*/statm"):
        # A process may end at any moment.
        with contextlib.suppress(OSError, ValueError):
            resident, shared = map(int, file.read_text().split()[1:3])
            pages += resident - shared
    return pages * os.sysconf("SC_PAGE_SIZE")
