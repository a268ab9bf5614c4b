"""The goal tools, and reminders to use them."""

from qcode.sidecar.events import Event
from qcode.sidecar.tools import Handler


class Goals:
    def __init__(self) -> None:
        self.handlers: dict[str, Handler] = {}

    def reminder(self, event: Event) -> str:
        """What the hook should tell the agent, if anything."""
        return ""
