"""Takes the README's picture: real harnesses in a real terminal, on a scripted model.

Run `python -m scripts.picture` as root after scripts/test, with foot and fonts-jetbrains-mono installed.
"""

import shutil
import threading
import time

from tests.support.installation import Person
from tests.support.model_server import ModelServer
from tests.support.stock import CHECKOUT, ROOTLESS_USER, Stock
from tests.support.waiting import until
from tests.support.wire_shapes import ToolCall

FILES = {
    "README.md": "# tides\n",
    "pyproject.toml": '[project]\nname = "tides"\n',
    "tides/__init__.py": "",
    "tides/clock.py": "def next_hour(hour):\n    return hour + 1\n",
    "tests/test_clock.py": "from tides.clock import next_hour\n\nassert next_hour(23) == 0\n",
}
TASK = "The tide table breaks at midnight. Find out why, and fix it."
CLOCK = "/workspace/tides/clock.py"
STEPS = [
    ToolCall("read", "Read", {"file_path": CLOCK}),
    ToolCall("edit", "Edit", {"file_path": CLOCK, "old_string": "hour + 1", "new_string": "(hour + 1) % 24"}),
    ToolCall("test", "Bash", {"command": "python3 -B -m tests.test_clock", "description": "Run the test"}),
    "`next_hour(23)` gave 24, so the table ran off the end of the day. It now wraps round, and the test passes.",
]


class Model(ModelServer):
    def _reply(self, request):
        if not request.shell_tool:
            return super()._reply(request)
        if TASK in request.text:
            return STEPS[request.text.count("tool_result")]
        if "Review" in request.text:
            # This agent is to be seen at work.
            threading.Event().wait()
        return "Done."


def stage(qcode, model):
    for path, text in FILES.items():
        qcode.write(f"tides/{path}", text)
    qcode("workspace", "new", "tides", "--use", qcode.root / "tides")
    claude = qcode.offline_profile("claude-code", model, "--model", "sonnet")
    qcode("backup", "now", "tides")
    tabs = {
        TASK: qcode.new_tab("tides", claude, "--name", "claude"),
        "Review the last commit.": qcode.new_tab("tides", qcode.offline_profile("codex", model)),
        "Write the docs.": qcode.new_tab("tides", qcode.offline_profile("pi", model)),
    }
    qcode.new_tab("tides")
    for (prompt, tab), name in zip(tabs.items(), ("claude", "codex", "pi"), strict=True):
        tab("rename", name)
        tab("send", prompt)
    tabs[TASK].shows("wraps round")
    qcode.tmux("select-window", "-t", tabs[TASK].pane)


def photograph(qcode):
    folder = qcode.root / "screen"
    screen = {"XDG_RUNTIME_DIR": str(folder), "WAYLAND_DISPLAY": "wayland-1"}
    # sway does not run as root.
    owner = Person(user=ROOTLESS_USER, variables=screen | {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"})
    config = qcode.write("screen/config", "xwayland disable\ndefault_border none\noutput * resolution 1500x886\n")
    owner.own(folder).chmod(0o700)
    qcode.root.chmod(0o755)
    with owner.start("sway", "--config", config) as sway:
        try:
            until((folder / "wayland-1").exists)
            looks = ("--font=JetBrains Mono:pixelsize=22", "-opad=8x8", "-ocolors.background=161616")
            qcode.person.start(
                "foot", *looks, qcode.person.program, "open", "tides", variables=qcode.variables | screen
            )
            until(lambda: qcode.tmux("list-clients"))
            qcode("panel", "tides")
            time.sleep(10)
            owner.run("grim", "-l", "9", folder / "picture.png")
        finally:
            sway.terminate()
    shutil.copy(folder / "picture.png", CHECKOUT / "docs/picture.png")


def main():
    stock = Stock.create()
    qcode = stock.installation("podman", "claude-code", "codex", "pi")
    try:
        with Model() as model:
            stage(qcode, model)
            photograph(qcode)
    finally:
        qcode.remove()
        stock.remove()


main()
