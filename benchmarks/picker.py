"""How long the new-tab picker takes with 1,000 conversations in a stopped container, beside an empty history."""

import sys

from benchmarks.measuring import installation, medians, options, report
from benchmarks.screen import PROMPT, Screen
from tests.support.model_server import ModelServer
from tests.support.waiting import until

COUNT = 1000
WRITE_TRANSCRIPTS = """
mkdir -p ~/.claude/projects/-workspace && cd ~/.claude/projects/-workspace
for n in $(seq %d); do
    echo '{"type": "user", "message": {"content": "Find out why test '$n' fails at night"}}' > c-$n.jsonl
done
"""


def main():
    chosen = options(__doc__, rounds=15)
    with installation(chosen.engine, "claude-code") as qcode, ModelServer() as model:
        profile = qcode.offline_profile("claude-code", model)
        for workspace in ("full", "empty"):
            qcode.project(workspace)
        qcode.inside(WRITE_TRANSCRIPTS % COUNT, "full", profile)
        until(lambda: not qcode.containers())
        assert len(qcode.json("history", "list", "full")) == COUNT
        shells = [qcode.new_tab(workspace).container for workspace in ("empty", "full")]

        def picker(workspace, wanted):
            attached = Screen(qcode, qcode.person.program, "open", workspace)
            attached.read_until(PROMPT)
            elapsed = attached.time_to(wanted, b"\x1bt")
            attached.end()
            return elapsed

        timings = medians(
            chosen.rounds, lambda: picker("full", f"All {COUNT}".encode()), lambda: picker("empty", b"New chat")
        )
        assert qcode.containers() == shells
        met = report(f"picker, {COUNT} / no conversations", *timings, 1.2)
    sys.exit(not met)


if __name__ == "__main__":
    main()
