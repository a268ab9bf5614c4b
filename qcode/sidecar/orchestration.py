"""The tools with which an agent starts and steers others."""

from qcode.sidecar.links import Links
from qcode.sidecar.messages import Messages
from qcode.sidecar.notices import Notices
from qcode.sidecar.tools import Handler


class Orchestration:
    def __init__(self, links: Links, messages: Messages, notices: Notices) -> None:
        self.handlers: dict[str, Handler] = {}
