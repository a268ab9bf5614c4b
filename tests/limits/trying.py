"""The ways to try a limit. Each trial names a row of docs/limits.md and the constant behind it."""

import itertools
import multiprocessing
import os
import pkgutil
import re
import resource
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MEMORY_BYTES = 768 * 2**20
CPU_SECONDS = 20
# For what costs nothing to offer, such as a file that is all hole.
ENDLESS = 2**40


class Trial(NamedTuple):
    constant: str
    run: Callable[[int], None] | None
    slow: bool = False

    @property
    def limit(self):
        value = pkgutil.resolve_name(f"qcode.{self.constant}")
        return value * 2**20 if self.constant.endswith("_MB") else value


TRIALS = {}


def trial(row, constant, *, slow=False):
    """For a function that is given the limit, and asserts."""

    def register(run):
        assert row not in TRIALS, row
        TRIALS[row] = Trial(constant, run, slow)
        return run

    return register


def refuses(row, constant, words, *, far=None, slow=False):
    """For a function that offers so much. It must return at the limit, and raise these words past it."""

    def register(offer):
        def run(limit):
            offer(limit)
            for amount in (limit + 1, far or _far(limit)):
                try:
                    offer(amount)
                except Exception as error:
                    if not re.search(words, f"{type(error).__name__}: {error}"):
                        raise
                else:
                    raise AssertionError(f"{amount} was taken")

        trial(row, constant, slow=slow)(run)
        return offer

    return register


def cuts(row, constant, *, far=None, slow=False):
    """For a function that offers so much, and returns how much of it was kept."""

    def register(kept):
        def run(limit):
            found = [kept(amount) for amount in (limit, limit + 1, far or _far(limit))]
            assert found == [limit] * 3, found

        trial(row, constant, slow=slow)(run)
        return kept

    return register


def drops(row, constant, **options):
    """For a function that offers so much, and returns whether it was used."""

    def register(used):
        def offer(amount):
            if not used(amount):
                raise LookupError("it was dropped")

        refuses(row, constant, "it was dropped", **options)(offer)
        return used

    return register


def _far(limit):
    return max(min(100 * limit, 2**23), 2 * limit)


_names = itertools.count()


def folder():
    """A new one, which goes with the test's QCODE_HOME."""
    (made := Path(os.environ["QCODE_HOME"], f"trial-{next(_names)}")).mkdir()
    return made


def file_of(size, start=b"", path=None):
    """Past its start it is a hole, which takes no room."""
    path = path or folder() / "file"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def capped(work):
    """Runs it in a child with little more memory than it starts with. Returns what went wrong, if anything."""

    def child(report):
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
        os.environ["HOME"] = str(folder())
        try:
            work()
        except Exception:
            report.send(traceback.format_exc()[-4000:])
        else:
            report.send("")

    forking = multiprocessing.get_context("fork")
    reports, report = forking.Pipe(duplex=False)
    process = forking.Process(target=child, args=[report])
    process.start()
    try:
        process.join(120)
        return reports.recv() if reports.poll() else f"it ended with {process.exitcode}"
    finally:
        process.kill()
