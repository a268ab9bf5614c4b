"""How long reattaching, a new shell tab and opening a closed workspace take, beside the raw commands."""

import sys
import time
from pathlib import Path

from benchmarks.measuring import installation, medians, options, report, timed
from benchmarks.screen import Screen
from tests.support.waiting import until

PROMPT = b"/workspace"


def until_shown(qcode, *command, wanted=PROMPT):
    started = time.perf_counter()
    screen = Screen(qcode, *command)
    screen.read_until(wanted)
    elapsed = 1000 * (time.perf_counter() - started)
    screen.end()
    return elapsed


def main():
    chosen = options(__doc__, rounds=15)
    with installation(chosen.engine) as qcode:
        qcode.project()
        first = qcode.new_tab()
        first("wait")
        program, engine = qcode.person.program, qcode.person.engine
        python = Path(program).with_name("python")

        def reattach():
            return until_shown(qcode, program, "open", "proj")

        def import_click():
            return timed(lambda: qcode.person.run(python, "-c", "import click"))

        def raw_exec():
            return until_shown(qcode, engine, "exec", "-it", first.container, "bash", "--rcfile", "/etc/qcode.bashrc")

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

        def open_closed():
            qcode("close", "proj")
            until(lambda: not qcode.sidecar())
            return until_shown(qcode, program, "open", "proj", "--shell")

        def raw_start():
            qcode("close", "proj")
            until(lambda: not qcode.sidecar())
            elapsed = timed(lambda: qcode.engine("start", first.container)) + raw_exec()
            qcode.engine("stop", first.container)
            return elapsed

        met = [
            report("reattach / import click", *medians(2 * chosen.rounds, reattach, import_click), 1.5),
            report("new shell tab / exec", *medians(chosen.rounds, new_tab, raw_exec), 2),
            report("open stopped / start and exec", *medians(chosen.rounds // 2, open_closed, raw_start), 3.5),
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
