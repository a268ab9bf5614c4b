"""qcli's time and memory to its prompt beside Claude Code's, and a long conversation beside a short one."""

import json
import statistics
import sys
import time
import uuid
from functools import partial
from pathlib import Path

from benchmarks.measuring import installation, medians, options, report, timed
from benchmarks.screen import Screen
from tests.support.model_server import ModelServer

PROMPT, KEY = "❯".encode(), "ğ".encode()
ANSWER = "## Step {0}\n\nThe **fault** is in `plum_{0}.py`:\n\n```python\nripe = {0}\n```\n\n- one\n- two"


class Harness:
    """Started as its tab starts it, by `exec -it` in a running container."""

    def __init__(self, qcode, model, name, process, loaded=b""):
        self._qcode, self._process, self._loaded = qcode, process, loaded
        self.megabytes, self.whole = [], []
        self._tab = qcode.new_tab("proj", qcode.offline_profile(name, model))
        self._tab.becomes("idle")
        pid = qcode.tmux("display-message", "-p", "-t", self._tab.pane, "#{pane_pid}")
        self._command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
        self._conversation = self._tab.facts["conversation"]

    def start(self):
        """The time until the prompt shows a key that was typed as soon as it appeared."""
        conversation, started = str(uuid.uuid4()), time.perf_counter()
        screen = Screen(self._qcode, *(word.replace(self._conversation, conversation) for word in self._command))
        screen.read_until(PROMPT)
        screen.type(KEY)
        screen.read_until(KEY)
        elapsed = 1000 * (time.perf_counter() - started)
        screen.read_until(self._loaded)
        self.whole.append(1000 * (time.perf_counter() - started))
        self.megabytes.append(int(self._inside("sleep 2; grep ^VmRSS: /proc/$p/status; kill -9 $p").split()[1]) / 1024)
        screen.end()
        return elapsed

    def _inside(self, script):
        found = f"p=$(pgrep -n -x {self._process})"
        return self._qcode.engine("exec", self._tab.container, "sh", "-c", f"{found}; {script}")


def chat(qcode, model, count):
    """The times to the prompt, for a page up and for a short turn, with this many messages."""
    texts = [("user", f"Look at plum {n}") if n % 2 == 0 else ("assistant", ANSWER.format(n)) for n in range(count)]
    records = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in texts]
    name, screens = str(uuid.uuid4()), []
    qcode.write(f"qcode/state/cli/conversations/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in records))
    command = Path(qcode.person.program).with_name("qcli"), "--conversation", name
    variables = {"QCLI_ADDRESS": model.url, "QCLI_MODEL": "scripted"}

    def until(wanted, keys=b""):
        if not screens:
            screens.append(Screen(qcode, *command, variables=variables))
        screens[0].type(keys)
        screens[0].read_until(wanted)

    steps = [(b"Ctrl+Q", b""), (b"back", b"\x1b[5~"), (b"heard", b"Go\r")]
    times = [timed(partial(until, *step)) for step in steps]
    screens[0].end()
    return times


def main():
    chosen = options(__doc__, rounds=9)
    with installation(chosen.engine, "qcli", "claude-code") as qcode, ModelServer() as model:
        qcode.project()
        both = Harness(qcode, model, "qcli", "qcli", b"Ctrl+Q"), Harness(qcode, model, "claude-code", "claude")
        met = [report("to the prompt / Claude Code", *medians(chosen.rounds, *(one.start for one in both)), 0.5)]
        whole = [statistics.median(one.whole) for one in both]
        print(f"the whole chat is drawn after {whole[0]:.0f} ms: {whole[0] / whole[1]:.2f}x")
        memory = (statistics.median(one.megabytes) for one in both)
        met.append(report("resident memory / Claude Code", *memory, 0.5, unit="MB"))
        qcode("close", "proj")
        rounds = [(chat(qcode, model, 2000), chat(qcode, model, 20)) for _ in range(chosen.rounds)]
        for step, what in enumerate(("opening", "a page up", "a turn")):
            pair = (statistics.median(times[step] for times in side) for side in zip(*rounds, strict=True))
            met.append(report(f"{what}, 2,000 messages / 20", *pair, 1.5))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
