"""Watching the tabs that messages wait for, for as long as any do."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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
# A harness that dies this soon after Enter may never have read the message.
_DOUBT_SECONDS = 10

log = logging.getLogger(__name__)


class _Typed(NamedTuple):
    message: Message
    run: str
    time: float


class Courier:
    """For one workspace."""

    def __init__(self, office: Post) -> None:
        self.post = office
        self.typing: set[int] = set()  # messages that can no longer be taken back
        self.fetched: list[int] = []  # those that an agent took from its inbox last
        self._news = asyncio.Event()
        self._running: asyncio.Task[None] | None = None
        self._busy: dict[str, asyncio.Task[None]] = {}
        self._missing_since: dict[str, float] = {}
        self._just_typed: list[_Typed] = []
        self._new_to: dict[int, str] = {}  # for a message, the run of its tab whose conversation is known to lack it
        self._unsaved = False
        self._tabs: Sequence[Pane] = ()
        self._retired = False

    def wake(self) -> None:
        self._news.set()
        if not self._running or self._running.done():
            self._running = asyncio.create_task(self._run())

    def expect(self, message: Message, recipient: Pane) -> None:
        """For one that has only now been accepted."""
        self._new_to[message.id] = recipient.run

    def store(self) -> None:
        """Raises if the mailbox cannot be written. What may yet have to be handed over again is kept whole."""
        fetched = (int(number) for tab in self._tabs for number in tab.fetched.split(" ")[1:])
        self.post.box.save(whole=[*(typed.message.id for typed in self._just_typed), *self.fetched, *fetched])
        self._unsaved = False

    def store_soon(self) -> None:
        """For what has happened, whether or not the disk has room for it now."""
        self._unsaved = True
        with contextlib.suppress(OSError):
            self.store()
        self.wake()

    def tabs_changed(self, tabs: Sequence[Pane]) -> None:
        """Takes back the word "delivered" where the tab has died on it. No tabs means that the workspace is gone."""
        self._just_typed = [typed for typed in self._just_typed if time.monotonic() - typed.time < _DOUBT_SECONDS]
        runs = {tab.key: tab.run if tab.alive else None for tab in tabs}
        died = [each for each in self._just_typed if not tabs or runs.get(each.message.to_key, each.run) != each.run]
        for typed in died:
            self._just_typed.remove(typed)
            typed.message.state = mailbox.WAITING
        if died:
            self.store_soon()
        # Whatever is still under way must not write over the mailbox of the workspace's next opening.
        self._tabs, self._retired = tabs, not tabs

    async def has_arrived(self, message: Message, tab: Pane) -> bool:
        """Whether an earlier start of the tab took it in, which only the conversation can tell."""
        if not tab.alive or self._new_to.get(message.id) == tab.run:
            return False

        def beginning(each: Message) -> str:
            return post.as_typed(replace(each, text=each.text[: mailbox.SETTLED_TEXT]))

        delivered = (each for each in self.post.box.messages if each.state == mailbox.DELIVERED)
        twins = sum(each.to_key == tab.key and beginning(each) == beginning(message) for each in delivered)
        if await asyncio.to_thread(delivery.times_recorded, tab, beginning(message)) > twins:
            return True
        self._new_to[message.id] = tab.run
        return False

    async def _run(self) -> None:
        pause = _SHORTEST_PAUSE_SECONDS
        while not self._retired:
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
        if self._unsaved:
            self.store()
        self._new_to = {each.id: self._new_to[each.id] for each in box.pending() if each.id in self._new_to}
        # Taken before the listing, which would show a tab as it was before a delivery that has ended since.
        busy = {key for key, task in self._busy.items() if not task.done()}
        tabs = await asyncio.to_thread(panes.listed, box.workspace)
        if not tabs or self._retired:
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
                self.store_soon()

    async def _deliver(self, message: Message, tab: Pane, tabs: list[Pane]) -> None:
        if message.state != mailbox.WAITING or not tab.alive:
            return
        self.typing.add(message.id)
        try:
            if not self.post.still_allowed(message, tab):
                self.post.drop(message, mailbox.UNDELIVERABLE, tabs)
            elif await self.has_arrived(message, tab):
                self.post.delivered(message, tab)
            elif await asyncio.to_thread(delivery.attempt, tab, message.id, post.as_typed(message)):
                self.post.delivered(message, tab)
                self._just_typed.append(_Typed(message, tab.run, time.monotonic()))
                # The news of its tab's death may have come meanwhile.
                if self._tabs:
                    self.tabs_changed(self._tabs)
            else:
                return
            if not self._retired:
                self.store_soon()
        except (QcodeError, OSError) as error:
            log.info("message %s: %s", message.id, error)
        finally:
            self.typing.discard(message.id)
