"""The sidecar's links: one for each container, made when first needed."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable

from qcode.engine.client import Engine
from qcode.guest import layout
from qcode.guest.streams import Stream
from qcode.link.connection import Link, LinkError, hook_script
from qcode.link.target import Target
from qcode.workspaces import git_identity


class Links:
    def __init__(
        self,
        serve: Callable[[Target, str, Stream], Awaitable[None]],
        on_made: Callable[[Target, Link], None],
        on_lost: Callable[[Target], None],
    ) -> None:
        self._on_made = on_made
        self._serve = serve
        self._on_lost = on_lost
        self._links: dict[Target, asyncio.Task[Link]] = {}

    def targets(self) -> list[Target]:
        return list(self._links)

    async def get(self, target: Target) -> Link:
        if target not in self._links:
            self._links[target] = asyncio.create_task(self._connect(target))
        # Shielded: others may be waiting for the same link.
        return await asyncio.shield(self._links[target])

    async def answering(self, target: Target) -> Link:
        """A link that has just answered. One to a container that was replaced a moment ago may not know yet."""
        if target in self._links:
            try:
                link = await self.get(target)
                await link.call("read", paths=[])
            except LinkError:
                await asyncio.sleep(0)
            else:
                return link
        return await self.get(target)

    def close(self, target: Target) -> None:
        def close_if_made(connecting: asyncio.Task[Link]) -> None:
            if not connecting.exception():
                connecting.result().close()

        if connecting := self._links.pop(target, None):
            connecting.add_done_callback(close_if_made)

    async def _connect(self, target: Target) -> Link:
        connecting = asyncio.current_task()

        def forget(_over: object = None) -> None:
            if self._links.get(target) is connecting:
                del self._links[target]
                self._on_lost(target)

        link = None
        try:
            serve = functools.partial(self._serve, target)
            link = await Link.start(Engine.saved(target.engine), target.container, serve)
            link.over.add_done_callback(forget)
            git_config = await asyncio.to_thread(git_identity.config_text)
            await link.call("write", files={layout.GIT_CONFIG: git_config, layout.HOOK: hook_script()})
            if target.profile:
                await link.call("listen", port=target.relay_port, service="relay")
                await link.call("listen", port=layout.EVENTS, service="event")
                # In every mode, as the mode can change under a link. On a shared network, which has no use for
                # the proxy, the port may be taken.
                with contextlib.suppress(LinkError):
                    await link.call("listen", port=target.proxy_port, service="proxy")
                await link.call("listen", port=layout.TOOLS, service="tool")
                await link.call("listen", port=layout.MCP_SERVERS, service="mcp-server")
        except Exception:
            forget()
            if link:
                link.close()
            raise
        self._on_made(target, link)
        return link
