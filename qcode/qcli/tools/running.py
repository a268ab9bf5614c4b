"""Running a command."""

import asyncio
import contextlib
import os
import signal
import subprocess
from pathlib import Path

from qcode.qcli.tools.model import Action, Card, Interrupted, ToolError, tool

SECONDS = 120
_KEPT_BYTES = 2**18  # of the start, and of the end
_DRAIN_SECONDS = 0.5


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.data = bytearray()
        self.exited, self.closed = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data += data
        del self.data[_KEPT_BYTES:-_KEPT_BYTES]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.closed.set()

    def process_exited(self) -> None:
        self.exited.set()

    def ending_in(self, words: str) -> str:
        return f"{self.data.decode(errors='replace').rstrip()}\n[{words}]".lstrip("\n")


@tool(
    "Run a command with sh -c in the folder, with no input and for at most two minutes. Whatever it starts is ended "
    "with it. The person sees the command and may decline.",
    "command",
    command=("string", "The command line"),
)
def run_command(folder: Path, command: str) -> Action:
    if not command.strip() or "\0" in command:
        raise ToolError("command is empty or holds a NUL.")
    return Action(lambda: _run(folder, command), Card("command", command))


async def _run(folder: Path, command: str) -> str:
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            _Output,
            *("sh", "-c", command),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    )
    try:
        # Shielded: a stop in the first instant would otherwise end the shell alone, and not its group.
        process, output = await asyncio.shield(starting)
        await asyncio.wait_for(output.exited.wait(), SECONDS)
    except TimeoutError:
        raise ToolError(await _end(process, output, f"Ended after {SECONDS} s")) from None
    except asyncio.CancelledError:
        raise Interrupted(await _end(*await starting, "Stopped by the person")) from None
    return await _end(process, output, f"Exit status {process.get_returncode()}")


async def _end(process: asyncio.SubprocessTransport, output: _Output, words: str) -> str:
    """Ends the whole group, and returns all that it printed."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.get_pid(), signal.SIGKILL)
    # A process that has left the group may hold the pipe open for ever.
    with contextlib.closing(process), contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(output.closed.wait(), output.exited.wait()), _DRAIN_SECONDS)
    return output.ending_in(words)
