"""Watching the tabs that messages wait for, for as long as any do."""

import asyncio
import contextlib
import logging
import time

from qcode.errors import QcodeError
from qcode.messaging import delivery, mailbox, post
from qcode.messaging.mailbox import Message
from qcode.messaging.post import Post
from qcode.tmux import panes
from qcode.tmux.panes import Pane

_SHORTEST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 1.5
# `qcode continue` brings tabs back one after another.
_MISSING_SECONDS = 5

log = logging.getLogger(__name__)


class Courier:
    """For one workspace."""

    def __init__(self, office: Post) -> None:
        self.post = office
        self.typing: set[int] = set()  # messages that can no longer be taken back
        self._news = asyncio.Event()
        self._running: asyncio.Task[None] | None = None
        self._busy: dict[str, asyncio.Task[None]] = {}
        self._missing_since: dict[str, float] = {}

    def wake(self) -> None:
        self._news.set()
        if not self._running or self._running.done():
            self._running = asyncio.create_task(self._run())

    async def _run(self) -> None:
        pause = _SHORTEST_PAUSE_SECONDS
        while True:
            self._news.clear()
            try:
                if not await self._round() and not self._news.is_set():
                    return
            except (QcodeError, OSError) as error:
                log.info("messages of %s: %s", self.post.box.workspace, error)
            await asyncio.sleep(_SHORTEST_PAUSE_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), pause - _SHORTEST_PAUSE_SECONDS)
            pause = _SHORTEST_PAUSE_SECONDS if self._news.is_set() else min(pause * 1.1, _LONGEST_PAUSE_SECONDS)

    async def _round(self) -> bool:
        """Whether there is more to watch for. A closed workspace keeps its messages."""
        box = self.post.box
        # Taken before the listing, which would show a tab as it was before a delivery that has ended since.
        busy = {key for key, task in self._busy.items() if not task.done()}
        tabs = await asyncio.to_thread(panes.listed, box.workspace)
        if not tabs:
            self._missing_since.clear()
            return False
        self._drop_for_closed_tabs(tabs)
        for tab in tabs:
            pending = box.pending(tab.key)
            if tab.mail != str(len(pending) or ""):
                await asyncio.to_thread(delivery.show_count, tab, len(pending))
            first = next((message for message in box.pending(tab.key) if message.state == mailbox.WAITING), None)
            if first and tab.key not in busy:
                self._busy[tab.key] = asyncio.create_task(self._deliver(first, tab, tabs))
        return bool(box.pending())

    def _drop_for_closed_tabs(self, tabs: list[Pane]) -> None:
        now, missing = time.monotonic(), {each.to_key for each in self.post.box.pending()} - {tab.key for tab in tabs}
        self._missing_since = {key: self._missing_since.get(key, now) for key in missing}
        for key, since in self._missing_since.items():
            if now - since > _MISSING_SECONDS:
                for message in self.post.box.pending(key):
                    self.post.drop(message, mailbox.UNDELIVERABLE, tabs)
                self.post.box.save()

    async def _deliver(self, message: Message, tab: Pane, tabs: list[Pane]) -> None:
        if message.state != mailbox.WAITING:
            return
        self.typing.add(message.id)
        try:
            if not self.post.still_allowed(message, tab):
                self.post.drop(message, mailbox.UNDELIVERABLE, tabs)
            elif await asyncio.to_thread(delivery.attempt, tab, message.id, post.as_typed(message)):
                self.post.delivered(message, tab)
            else:
                return
            self.post.box.save()
            self.wake()
        except (QcodeError, OSError) as error:
            log.info("message %s: %s", message.id, error)
        finally:
            self.typing.discard(message.id)
