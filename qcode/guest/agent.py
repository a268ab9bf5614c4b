"""The container's end of the link: answers the host's calls, and carries connections out to it."""

import asyncio
import json
import sys
from collections.abc import Callable
from typing import Any

from qcode.guest import files, processes
from qcode.guest.streams import Multiplexer, Stream, splice

_MAX_CALL_BYTES = 32 * 2**20

# These block, so each runs in a thread.
_CALLS: dict[str, Callable[..., Any]] = {
    "marks": processes.marks,
    "end": processes.end,
    "read": files.read,
    "write": files.write,
}


class Agent:
    def __init__(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        self.link = Multiplexer(source, sink, self._answer, first_number=2)
        self._listeners: dict[int, asyncio.Server] = {}

    async def _answer(self, call: str, stream: Stream) -> None:
        arguments = json.loads(await stream.read_all(_MAX_CALL_BYTES))
        try:
            if call == "listen":
                await self._listen(**arguments)
                reply = {"result": None}
            else:
                reply = {"result": await asyncio.to_thread(_CALLS[call], **arguments)}
            answer = json.dumps(reply)
        except (OSError, ValueError) as error:
            answer = json.dumps({"error": str(error)})
        await stream.write(answer.encode())

    async def _listen(self, port: int, service: str) -> None:
        """Hand each connection to this loopback port to one of the host's services."""

        async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            await splice(self.link.open(service), source, sink)

        if port not in self._listeners:
            self._listeners[port] = await asyncio.start_server(carry, "127.0.0.1", port)


async def _run() -> None:
    loop = asyncio.get_running_loop()
    source = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(source), sys.stdin)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout
    )
    await Agent(source, asyncio.StreamWriter(transport, protocol, None, loop)).link.run()


def main() -> None:
    asyncio.run(_run())
