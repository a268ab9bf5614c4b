"""Running a harness's own sign-in, in a container that holds nothing else."""

import asyncio
import contextlib
import os
import re
import threading
import webbrowser
from typing import Any

from qcode import harnesses
from qcode.engine import containers, names
from qcode.engine.client import Engine
from qcode.engine.scratch import scratch_container, scratch_name
from qcode.guest import layout
from qcode.guest.streams import Stream
from qcode.harnesses._logins import Flow
from qcode.harnesses._model import Harness
from qcode.images import host_access, profile_images
from qcode.link.connection import CALL_SECONDS, Link
from qcode.logins.callback import Callback, port_in
from qcode.logins.copies import Copy
from qcode.logins.rules import Grants
from qcode.profiles.model import Profile
from qcode.reporting import Reporter
from qcode.text import _
from qcode.workspaces.surroundings import ADD_USER, open_network

_TOOLS = "/tmp/qcode-sign-in"
_ASKED = f"{_TOOLS}/address"
# Stands in for the browser, under both of the names that programs look for.
_INSTALL_OPENER = f"""
mkdir {_TOOLS}
printf '%s\\n' '#!/bin/sh' 'printf %s "$1" > {_ASKED}' > {_TOOLS}/xdg-open
chmod +x {_TOOLS}/xdg-open
"""
_WITH_OPENER = ("sh", "-c", f'PATH={_TOOLS}:$PATH BROWSER={_TOOLS}/xdg-open exec "$@"', "sh")


def run(engine: Engine, profile: Profile, flow: Flow, reporter: Reporter, *, browser: bool) -> Grants:
    """The logins that the flow has left behind. It has this process's input and output."""
    spec = containers.Spec(
        scratch_name("login"),
        profile_images.ensure(engine, profile, reporter).image,
        network="none" if profile.network == "none" else open_network(engine),
        labels=names.labels(),
        options=("--init", "--hostname=qcode", f"--workdir={layout.HOME}", f"--tmpfs={layout.RUN}:mode=1777"),
    )
    if spec.network == "none":
        reporter.note(_("This profile's containers have no network, so the sign-in may not get far."))
    with scratch_container(engine, spec) as scratch:
        scratch.output(ADD_USER + _INSTALL_OPENER)
        if flow.advice:
            reporter.note(_("Type {words} there, and leave with Ctrl+D when it is done.").format(words=flow.advice))
        return asyncio.run(_attend(engine, spec, harnesses.get(profile.harness), flow, browser=browser))


async def _attend(engine: Engine, spec: containers.Spec, harness: Harness, flow: Flow, *, browser: bool) -> Grants:
    variables = {"TERM": "xterm-256color", **(host_access.proxy_for_tabs() if spec.network != "none" else {})}
    terminal = os.isatty(0) and os.isatty(1)
    command = containers.exec_command(
        engine, spec.name, [*_WITH_OPENER, *flow.command], terminal=terminal, environment=variables
    )
    async with await Link.start(engine, spec.name, _refuse) as link, contextlib.AsyncExitStack() as ports:
        # On the host's own network the browser reaches the flow by itself.
        carrier = _Carrier(link, ports, needed=spec.network != "host")
        await carrier.carry(flow.callback_port)
        process = await asyncio.create_subprocess_exec(*command)
        tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(process.wait())]
        if browser:
            tasks.append(asyncio.ensure_future(_open_pages(link, carrier)))
        try:
            for finished in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                finished.result()
        finally:
            for task in tasks:
                task.cancel()
            if process.returncode is None:
                # Ending the flow from inside lets the engine's client put the terminal back as it was.
                await asyncio.to_thread(containers.remove, engine, [spec.name])
                await process.wait()
        return (await Copy.read(harness, link)).grants


class _Carrier:
    """Carries the first port that it is given, and no other."""

    def __init__(self, link: Link, ports: contextlib.AsyncExitStack, *, needed: bool) -> None:
        self._link = link
        self._ports = ports
        self._needed = needed

    async def carry(self, port: int | None) -> None:
        if port and self._needed:
            self._needed = False
            await self._ports.enter_context(contextlib.closing(Callback(self._link.streams, port))).open()


async def _open_pages(link: Link, carrier: _Carrier) -> None:
    stamp, opened = "", ""
    while True:
        stamp = str(await link.call("changed", paths=[_ASKED], since=stamp, seconds=CALL_SECONDS - 10))
        answer = await link.call("read", paths=[_ASKED])
        address = str(answer.get(_ASKED)) if isinstance(answer, dict) else ""
        if address != opened and re.fullmatch(r"https?://[!-~]{1,8000}", address):
            await carrier.carry(port_in(opened := address))
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


async def _refuse(service: str, stream: Stream) -> None:
    """A sign-in has nothing to ask of the host."""
