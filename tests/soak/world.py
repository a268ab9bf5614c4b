"""The installation under test, and a record of all that it has acknowledged."""

import collections
import contextlib
import itertools
import json
import random
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tests.soak.daemon import Daemon
from tests.support.installation import Installation
from tests.support.model_server import ModelServer

MAIN, SIDE, AGENT, TWIN, SPARE = "main", "side", "agent", "twin", "spare"
_COLUMNS = "#{@workspace} #{@tab} #{pane_id} #{pane_dead} #{@tab_sleep} #{@tab_profile} #{@tab_key} #{@tab_run}"


class Failed(Exception):
    """A command did not succeed. It holds what the command said."""


class Pane(NamedTuple):
    workspace: str
    id: str
    pane: str
    dead: str
    sleep: str
    profile: str
    key: str
    run: str
    name: str

    @property
    def alive(self):
        return self.dead == "0" and not self.sleep


class World:
    def __init__(self, qcode, model, daemon, seed):
        self.qcode, self.model, self.daemon = qcode, model, daemon
        self.random = random.Random(seed)
        self.folder = qcode.home / "Code/Workspaces" / MAIN
        self.possible = {}  # for each stored value, what it may be now
        self.messages = {}  # the recipient's key for each accepted text
        self.fetched = []  # the texts that agents took from their inboxes
        self.backups = {}  # the work's content in each acknowledged backup
        self.agents = set()  # keys of the agents' tabs that nobody has closed
        self.dying = ()  # arguments for dying.py, while commands are to be killed
        self.rebuilds = 0  # how many more times an image is to be lost altogether
        self.counts = collections.Counter()
        self.diary = collections.deque(maxlen=40)
        self._numbers = itertools.count(1)

    def number(self):
        return next(self._numbers)

    def run(self, *arguments):
        program = [sys.executable, "-P", Path(__file__).with_name("dying.py"), *self.dying]
        program = program if self.dying else [self.qcode.person.program]
        done = self.qcode.person.run(*program, *arguments, variables=self.qcode.variables, status=None, timeout=600)
        self.diary.append(f"  qcode {' '.join(map(str, arguments))} -> {done.returncode} {done.stderr.strip()}")
        assert "Traceback" not in done.stderr, done.stderr
        if done.returncode < 0:
            self.counts[f"commands killed: {self.dying[0]}"] += 1
        if done.returncode:
            raise Failed(done.stderr)
        return done.stdout

    @contextlib.contextmanager
    def changing(self, name, value):
        """Until the change is acknowledged, the old value will do as well as the new."""
        self.possible[name] = self.possible.get(name, {None}) | {value}
        yield
        self.possible[name] = {value}

    def tabs(self, workspace=None):
        listing = ["list-panes", "-a", "-f", "#{&&:#{@tab},#{@workspace}}", "-F", _COLUMNS + " #{@tab_name}"]
        rows = self.qcode.person.run("tmux", "-S", self.qcode.home / "run/tmux.sock", *listing, status=None).stdout
        found = (Pane(*map(unquote, row.split(" "))) for row in rows.splitlines())
        return [tab for tab in found if workspace in (None, tab.workspace)]

    def container_of(self, tab):
        return "_".join(filter(None, (f"qcode-{self.qcode.label}", tab.workspace, tab.profile)))

    def stored(self, path):
        """A file below QCODE_HOME, read without qcode's code; empty if there is none."""
        try:
            text = (self.qcode.home / path).read_text()
        except FileNotFoundError:
            return {}
        return json.loads(text) if str(path).endswith(".json") else tomllib.loads(text)


@contextlib.contextmanager
def made(stock, engine, seed):
    """On a small disk of its own, with a workspace and a profile for qcli."""
    with contextlib.ExitStack() as stack:
        qcode = stock.installation("podman", "qcli")
        stack.callback(lambda: qcode.root.exists() and qcode.remove())
        files = {path: (qcode.home / path).read_text() for path in ("config/code.conf", "data/images-podman.toml")}
        daemon = stack.enter_context(Daemon()) if engine == "docker" else None
        if daemon:
            records = files["data/images-docker.toml"] = files.pop("data/images-podman.toml")
            wanted = (row["image"] for row in tomllib.loads(records)["image"] if row["name"] in ("_base", "stock-qcli"))
            daemon.copy_from_podman(["localhost/qcode/debian:trixie", *wanted])
            qcode = Installation(daemon.person, qcode.root)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "soak", qcode.home], check=True)
        stack.callback(_remove, qcode)
        for path, text in files.items():
            qcode.write(f"qcode/{path}", text)
        if daemon:
            qcode("config", "set", "engine.podman.proven", "false")
            qcode("setup", "--yes")
        model = stack.enter_context(ModelServer())
        # The twin has the same image under another name, so the agent's comes back without a build.
        for name in (TWIN, AGENT):
            qcode.offline_profile("qcli", model, name=name)
        qcode("workspace", "new", MAIN)
        qcode("config", "set", "agents.goals", "true")
        qcode("config", "set", "backup.every", "5m")
        yield World(qcode, model, daemon, seed)


def _remove(qcode):
    # The sockets are on the disk, so what runs has to be ended before it goes.
    qcode.end()
    subprocess.run(["umount", "--lazy", qcode.home], check=True)
    qcode.remove()
