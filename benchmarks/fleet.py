"""Ten times the usual workspaces, tabs and conversations: what listing them takes, and what they cost while idle."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.measuring import installation, medians, report, row, timed
from benchmarks.picker import WRITE_TRANSCRIPTS
from benchmarks.screen import PROMPT, Screen
from tests.support.model_server import ModelServer

# The usual. Of the workspaces one is open, with its agents and a shell.
WORKSPACES, AGENTS, CONVERSATIONS = 10, 4, 100
TIMES = 10
SETTLING_SECONDS, IDLE_SECONDS = 30, 60


def measure(rounds):
    harnesses = ("claude-code", "qcli")
    with ModelServer() as model, installation("podman", *harnesses) as large:
        with installation("podman", *harnesses) as usual:
            both = {TIMES: large, 1: usual}
            for times, qcode in both.items():
                fill(qcode, model, times)
            met = [
                report(
                    f"{what}, {TIMES} times / usual",
                    *medians(rounds, *(partial(work, *two) for two in both.items())),
                    TIMES,
                )
                for what, work in (("ls", ls), ("workspace picker", workspace_picker), ("tab picker", tab_picker))
            ]
        return met + idle(large)


def fill(qcode, model, times):
    agent, writer = qcode.offline_profile("qcli", model), qcode.offline_profile("claude-code", model)
    for number in range(times * WORKSPACES):
        qcode("workspace", "new", f"w{number}")
    qcode.inside(WRITE_TRANSCRIPTS % (times * CONVERSATIONS), "w0", writer)
    for number in range(times):
        agents = [qcode.new_tab(f"w{number}", agent) for _ in range(AGENTS)]
        # So that the relay is loaded and used, as it is in a real day.
        agents[0]("send", "hello")
        agents[0]("wait")
        qcode.new_tab(f"w{number}")("wait")


def ls(_times, qcode):
    return timed(lambda: qcode("ls"))


def workspace_picker(_times, qcode):
    return popup(qcode, b"\x1bo", b"w1")


def tab_picker(times, qcode):
    return popup(qcode, b"\x1bt", f"All {times * CONVERSATIONS}".encode())


def attach(qcode):
    screen = Screen(qcode, qcode.person.program, "open", "w0")
    screen.read_until(PROMPT)
    return screen


def popup(qcode, key, wanted):
    screen = attach(qcode)
    elapsed = screen.time_to(wanted, key)
    screen.end()
    return elapsed


def idle(qcode):
    screen, sidecar = attach(qcode), qcode.sidecar()
    tmux = int(qcode.tmux("display-message", "-p", "#{pid}"))
    screen.drain(SETTLING_SECONDS)
    links = [pid for pid in pids("-P", sidecar) if b"exec" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    guests = [pid for name in qcode.containers() for pid in guests_in(qcode, name)]
    groups = [sidecar], [tmux], links, guests
    before = list(map(cpu_seconds, groups))
    screen.drain(IDLE_SECONDS)
    cpu = [100 * (cpu_seconds(group) - was) / IDLE_SECONDS for group, was in zip(groups, before, strict=True)]
    memory = megabytes([sidecar], "Rss")
    tabs = [tab for workspace in qcode.json("ls") for tab in workspace["tabs"]]
    assert [tab["state"] for tab in tabs] == ["idle"] * TIMES * (AGENTS + 1)
    assert len(links) == len(guests) == 2 * TIMES
    met = row(
        f"sidecar, {len(tabs)} idle tabs",
        f"{cpu[0]:5.2f}% of a core {memory:5.0f} MB   goal 0.5% and 70 MB",
        cpu[0] < 0.5 and memory < 70,
    )
    # Pss: these share most of their pages with each other.
    for what, group, share in zip(
        ("tmux", f"{len(links)} links", f"{len(guests)} guests"), groups[1:], cpu[1:], strict=True
    ):
        row(what, f"{share:5.2f}% of a core {megabytes(group, 'Pss'):5.0f} MB")
    screen.end()
    return [met]


def pids(*conditions):
    return list(map(int, subprocess.check_output(["pgrep", *map(str, conditions)]).split()))


def guests_in(qcode, container):
    main = qcode.engine("inspect", "--format={{.State.Pid}}", container).strip()
    return pids("--ns", main, "--nslist", "pid", "-f", "qcode.guest.agent")


def cpu_seconds(processes):
    """With that of the children which have ended, such as each call of tmux."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15] for pid in processes)
    return sum(int(ticks) for each in fields for ticks in each) / os.sysconf("SC_CLK_TCK")


def megabytes(processes, kind):
    totals = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in processes)
    return sum(int(re.search(rf"(?m)^{kind}: +(\d+)", total)[1]) for total in totals) / 1024
