"""Skills that agents propose."""

from qcode.sidecar.links import Links
from qcode.sidecar.notices import Notices
from qcode.sidecar.tools import Handler


class Skills:
    def __init__(self, links: Links, notices: Notices) -> None:
        self.handlers: dict[str, Handler] = {}
