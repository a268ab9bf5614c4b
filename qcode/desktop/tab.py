"""The tab that stands for a window, as the rest of qcode sees it."""

import sys
import time
from collections.abc import Mapping

from qcode import harnesses
from qcode.desktop import display
from qcode.errors import QcodeError
from qcode.harnesses._model import Harness
from qcode.profiles.model import Profile
from qcode.text import _
from qcode.tmux import server
from qcode.tmux.panes import Pane
from qcode.tmux.sessions import encode
from qcode.tmux.windows import Program

KEYS = {"open": "o", "raise": "r", "close": "c", "browse": "b"}
BUSY, IDLE, ASKING, FAILED = "window busy", "window idle", "window asking", "window failed"
_ANSWER_SECONDS = 60


def has_window(profile: Profile | None) -> bool:
    return bool(profile and harnesses.get(profile.harness).has_window)


def check_has_prompt(harness: Harness | None) -> None:
    if harness and harness.has_window:
        raise QcodeError(
            _("{harness} has a window of its own, and no prompt that qcode could type at").format(
                harness=harness.title
            ),
            _("Type there, or choose another profile."),
        )


def program(harness: Harness, workspace: str, facts: Mapping[str, str]) -> Program:
    # The socket is named, since tmux's environment is that of whoever started it.
    where = [encode(str(display.required(harness.title))), display.identity()]
    command = [sys.executable, "-P", "-m", "qcode.desktop", workspace, facts["run"], *where]
    titles = {"busy": f"^({BUSY}|starting)$", "idle": f"^({IDLE}|{FAILED})$", "waiting": f"^{ASKING}$"}
    return Program(command, facts, titles, stays=True)


def press(tab: Pane, action: str) -> bool:
    """Does what the tab's key does. Returns when it is done, with whether it worked."""
    _once_at_rest(tab)
    server.run(
        ["copy-mode", "-q", "-t", tab.pane],
        ["select-pane", "-t", tab.pane, "-T", BUSY],
        ["send-keys", "-t", tab.pane, KEYS[action]],
    )
    return _once_at_rest(tab) != FAILED


def _once_at_rest(tab: Pane) -> str:
    deadline = time.monotonic() + _ANSWER_SECONDS
    while time.monotonic() < deadline:
        title = server.run(["display-message", "-p", "-t", tab.pane, "#{?pane_dead,,#{pane_title}}"]).strip()
        if title in (IDLE, ASKING, FAILED):
            return title
        if not title:
            break
        time.sleep(0.05)
    raise QcodeError(
        _("tab {id} does not answer").format(id=tab.id),
        _("Start it again:  qcode tab restart {workspace} {id}").format(workspace=tab.workspace, id=tab.id),
    )
