"""Backing up each open workspace on time, whether or not a terminal shows it."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from qcode.backups import status
from qcode.engine.client import Engine
from qcode.errors import QcodeError
from qcode.tmux import notices
from qcode.tmux.panes import Pane

# How often the clock and the setting are looked at.
_LOOK_SECONDS = 60.0
# Late enough to keep opening quick, and early enough to hold the work as it was before any agent touched it.
_OPENING_SECONDS = 2.0

log = logging.getLogger(__name__)


class Backups:
    def __init__(self) -> None:
        self._watching: dict[str, asyncio.Task[None]] = {}
        self._tried: dict[str, float] = {}  # for when a full disk keeps the status from being written
        # One round at a time, so that ten workspaces do not start ten containers at once.
        self._worker = ThreadPoolExecutor(1)

    def tabs_changed(self, tabs: Sequence[Pane]) -> None:
        engines = {tab.workspace: tab.engine for tab in tabs}
        for workspace in self._watching.keys() - engines.keys():
            self._watching.pop(workspace).cancel()
        for workspace in engines.keys() - self._watching.keys():
            status.mark_due(workspace)
            self._watching[workspace] = asyncio.create_task(self._watch(workspace, engines[workspace]))

    async def _watch(self, workspace: str, engine: str) -> None:
        with contextlib.suppress(QcodeError):
            if failure := status.read(workspace).error:
                await asyncio.to_thread(notices.set_backup_failure, workspace, failure)
        for opening in itertools.chain([True], itertools.repeat(False)):
            await asyncio.sleep(_OPENING_SECONDS if opening else _LOOK_SECONDS)
            try:
                await asyncio.wrap_future(self._worker.submit(self._round_if_due, workspace, engine, opening))
            except QcodeError as error:
                log.warning("%s: %s", workspace, error.message)

    def _round_if_due(self, workspace: str, engine: str, opening: bool) -> None:
        from qcode.backups import rounds

        since = time.time() - max(status.read(workspace).tried, self._tried.get(workspace, 0))
        # A clock that was set back must not put backups off.
        if (interval := rounds.interval()) and (opening or not 0 <= since < interval - _LOOK_SECONDS / 2):
            self._tried[workspace] = time.time()
            rounds.run(Engine.saved(engine), workspace)
