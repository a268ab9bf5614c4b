"""Reattaching and completing, beside the time that Python takes to import click."""

from functools import partial
from pathlib import Path

from benchmarks.measuring import installation, medians, report, timed
from benchmarks.screen import until_shown

GOAL = 1.2
# What the qcode command does. QCODE_HOME spares it platformdirs, which people do load.
QCODE = "import re, platformdirs; from qcode.__main__ import main; main()"
COMPLETIONS = {
    "a command": ("qcode ", "open"),
    "a workspace": ("qcode open ", "proj"),
    "a profile": ("qcode open proj --profile ", "night"),
    "a tab": ("qcode tab read proj ", "shell"),
}


def measure(rounds):
    with installation("podman") as qcode:
        qcode.project()
        for number in range(4):
            qcode("workspace", "new", f"other-{number}")
        qcode("profile", "new", "night", "--harness", "codex", "--no-build")
        qcode.new_tab()("wait")
        python = Path(qcode.person.program).with_name("python")

        def import_click():
            return timed(lambda: qcode.person.run(python, "-c", "import click"))

        def reattach():
            return until_shown(qcode, python, "-c", QCODE, "open", "proj")

        def complete(line, wanted):
            asked = {"_QCODE_COMPLETE": "zsh_complete", "COMP_WORDS": line, "COMP_CWORD": str(len(line.split()))}
            run, printed = partial(qcode.person.run, python, "-c", QCODE, variables=qcode.variables | asked), []
            elapsed = timed(lambda: printed.extend(run().stdout.splitlines()))
            assert wanted in printed, printed
            return elapsed

        ours = {"reattach": reattach}
        ours |= {f"complete {what}": partial(complete, *case) for what, case in COMPLETIONS.items()}
        floor, *times = medians(2 * rounds, import_click, *ours.values())
        return [report(f"{what} / import click", time, floor, GOAL) for what, time in zip(ours, times, strict=True)]
