"""What harnesses' hooks report: one small JSON object on each `event` stream of a link."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from qcode.guest import foreign_json
from qcode.guest.streams import Stream
from qcode.history import cache
from qcode.link.target import Target
from qcode.tmux.panes import Pane
from qcode.workspaces.tabs import target_of

MAX_BYTES = 4096
_SECONDS = 5


class Event(NamedTuple):
    kind: str
    target: Target
    tab: Pane | None  # None for a harness outside any tab, such as one under `qcode exec`
    conversation: str  # empty when the harness gave no usable id
    listens: bool = False  # whether the hook waits for words to pass on to the agent


# A container decides how often a listener is called, so it only takes note and leaves the work for later.
Listener = Callable[[Event], None]


class Events:
    def __init__(
        self,
        tabs: Callable[[], Sequence[Pane]],
        listeners: Mapping[str, Sequence[Listener]],
        reply: Callable[[Event], str] = lambda event: "",
    ) -> None:
        """`listeners` is by kind of event. Other kinds are dropped. `reply` gives the words for a hook that listens."""
        self._tabs = tabs
        self._listeners = listeners
        self._reply = reply

    async def serve(self, target: Target, stream: Stream) -> None:
        try:
            async with asyncio.timeout(_SECONDS):
                report = foreign_json.loads(await stream.read_all(MAX_BYTES))
        except (ValueError, TimeoutError):
            return
        if not isinstance(report, dict) or not isinstance(kind := report.get("event"), str):
            return
        run, session = report.get("run"), report.get("session")
        tab = next((tab for tab in self._tabs() if tab.run == run and tab.alive and target_of(tab) == target), None)
        event = Event(kind, target, tab, session if cache.is_id(session) else "", report.get("listens") is True)
        self._tell(event)
        if (words := self._reply(event)) and event.listens:
            if kind == "idle":
                # Words at a turn's end prolong it, which not every harness reports.
                self._tell(event._replace(kind="working"))
            await stream.write(words.encode())

    def _tell(self, event: Event) -> None:
        for listener in self._listeners.get(event.kind, ()):
            listener(event)
