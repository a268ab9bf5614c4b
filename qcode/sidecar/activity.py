"""Hook events into each tab's state, and telling the person."""

from collections.abc import Sequence

from qcode.sidecar.events import Event
from qcode.tmux.panes import Pane

EVENTS = ("session", "working", "idle", "needs-you")


class Activity:
    def heard(self, event: Event) -> None:
        pass

    def tabs_changed(self, tabs: Sequence[Pane]) -> None:
        pass
