"""Running one command in a workspace's container."""

import os
import signal
import subprocess
from collections.abc import Sequence

from qcode import harnesses
from qcode.guest import layout
from qcode.link import client
from qcode.reporting import Reporter
from qcode.tmux import panes
from qcode.workspaces import containers, launching, usage
from qcode.workspaces.containers import Place


def run(place: Place, command: Sequence[str], reporter: Reporter) -> int:
    """The command's exit status. It has this process's input and output."""
    mark = os.urandom(8).hex()
    variables = {layout.EXEC_MARK: mark}
    terminal = os.isatty(0) and os.isatty(1)
    if terminal:
        variables["TERM"] = "xterm-256color"
    with usage.in_use(place.workspace.id):
        with usage.changing(place.workspace.id):
            containers.ensure_running(place, panes.listed(place.workspace.id), reporter)
            if place.profile:
                harness = harnesses.get(place.profile.harness)
                variables |= harness.environment(launching.prepare(place, reporter))
                command = harness.with_key(command)
            else:
                client.ask("link", target=place.target)
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        try:
            status = subprocess.call(launching.host_command(place, command, variables, terminal=terminal))
        except KeyboardInterrupt:
            client.ask_guest(place.target, "end", variable=layout.EXEC_MARK, marks=[mark])
            raise
    return status if status >= 0 else 128 - status
