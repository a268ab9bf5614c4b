"""A new shell tab, opening a closed workspace, and a key's echo, beside the raw commands and, on Docker, the peer."""

import time

from benchmarks import peer
from benchmarks.measuring import installation, medians, report, timed
from benchmarks.screen import PROMPT, Screen, until_shown
from tests.support.waiting import until

SHELL = ("bash", "--rcfile", "/etc/qcode.bashrc")
# No status line or escape sequence holds it.
KEY = b"%"
SECONDS_BETWEEN_KEYS = 0.03


def measure(engine, rounds):
    with installation(engine) as qcode:
        qcode.project()
        first = qcode.new_tab()
        first("wait")
        program, raw = qcode.person.program, (engine, "exec", "-it", first.container, *SHELL)
        other = peer.DevContainer(qcode, first.container, SHELL) if engine == "docker" else None

        def raw_exec():
            return until_shown(qcode, *raw)

        def new_tab():
            first("send", "cd /usr/share; clear")
            first("wait")
            attached = Screen(qcode, program, "open", "proj")
            attached.read_until(b"/usr/share")
            started = time.perf_counter()
            with qcode.start("tab", "new", "proj", "--shell") as command:
                attached.read_until(PROMPT)
                elapsed = 1000 * (time.perf_counter() - started)
                tab = command.communicate()[0].strip()
            attached.end()
            qcode("tab", "close", "proj", tab)
            return elapsed

        def close():
            qcode("close", "proj")
            until(lambda: not qcode.sidecar())

        def open_closed():
            close()
            return until_shown(qcode, program, "open", "proj", "--shell")

        def raw_start():
            close()
            elapsed = timed(lambda: qcode.engine("start", first.container)) + raw_exec()
            qcode.engine("stop", first.container)
            return elapsed

        met = [report("key to echo / plain tmux and exec", *echoes(qcode, raw, 20 * rounds), 1.1)]
        ours, floor, *peers = medians(rounds, new_tab, raw_exec, *([other.new_shell] if other else []))
        met.append(report("new shell tab / exec", ours, floor, None if other else 1.5))
        met += [peer.report("new shell tab / peer", ours, each, 4) for each in peers]
        ours, floor, *peers = medians(rounds, open_closed, raw_start, *([other.open_stopped] if other else []))
        met.append(report("open stopped / start and exec", ours, floor, 2.5))
        return met + [peer.report("open stopped / peer", ours, each, 2) for each in peers]


def echoes(qcode, raw, rounds):
    plain = ("tmux", "-f", "/dev/null", "-S", qcode.root / "plain.sock")
    screens = [Screen(qcode, qcode.person.program, "open", "proj"), Screen(qcode, *plain, "new-session", *raw)]

    def echo(screen):
        screen.drain(SECONDS_BETWEEN_KEYS)
        return screen.time_to(KEY, KEY)

    try:
        for screen in screens:
            screen.read_until(PROMPT)
        times = medians(rounds, lambda: echo(screens[0]), lambda: echo(screens[1]))
        screens[0].type(b"\x15")
        screens[0].drain(0.2)
        return times
    finally:
        qcode.person.run(*plain, "kill-server")
        for screen in screens:
            screen.end()
