"""Keeping every running copy of a profile's login in step with the profile's own."""

from typing import Any

from qcode import harnesses
from qcode.link.connection import Link
from qcode.link.target import Target
from qcode.profiles import catalogue as profiles
from qcode.sidecar.control import Operation
from qcode.sidecar.links import Links


class Logins:
    def __init__(self, links: Links) -> None:
        self._links = links
        self.operations: dict[str, Operation] = {"give_login": self._give}

    async def follow(self, target: Target, link: Link) -> None:
        """For as long as the link lasts."""

    async def collect(self, target: Target, link: Link) -> None:
        """Before the container stops."""

    async def _give(self, target: list[Any]) -> bool:
        link = await self._links.answering(Target(*target))
        files = harnesses.get(profiles.load(target[2]).harness).login_files
        return any((await link.call("read", paths=files[:1])).values())
