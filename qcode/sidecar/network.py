"""The allowlist proxy and forwarded ports, on the sidecar's links."""

from qcode.guest.streams import Stream
from qcode.link.connection import Link
from qcode.link.target import Target
from qcode.sidecar.control import Operation
from qcode.sidecar.links import Links


class Network:
    def __init__(self, links: Links) -> None:
        self._links = links
        self.operations: dict[str, Operation] = {}

    async def follow(self, target: Target, link: Link) -> None:
        """For as long as the link lasts."""

    async def serve_proxy(self, target: Target, stream: Stream) -> None:
        """One connection from the container."""
