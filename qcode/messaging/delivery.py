"""Typing a message into a tab, exactly once.

Each step is noted in tmux by the same call that takes it, so a sidecar that is killed half way knows where it was.
"""

import enum

from qcode.tmux import keyboard, panes
from qcode.tmux.panes import Pane
from qcode.workspaces import typing_in

# The person may be about to type on.
_HANDS_OFF_SECONDS = 2


class Progress(enum.Enum):
    NONE = enum.auto()
    PASTED = enum.auto()
    SUBMITTED = enum.auto()


def progress(tab: Pane, message: int) -> Progress:
    if tab.submitted == str(message):
        return Progress.SUBMITTED
    pasted, run, typed = [*tab.pasted.split(" "), "", ""][:3]
    if (pasted, run) != (str(message), tab.run):
        return Progress.NONE
    # The person has pressed Enter on it.
    return Progress.PASTED if typed == tab.typed else Progress.SUBMITTED


def attempt(tab: Pane, message: int, text: str) -> bool:
    """Whether the message is in. Otherwise the tab is not ready for it, and nothing has been typed."""
    if (so_far := progress(tab, message)) is Progress.SUBMITTED:
        return True
    harness = typing_in.harness_of(tab)
    # The agent in a window is told to look into its inbox instead.
    if not harness or harness.has_window or not tab.alive or tab.state != "idle" or tab.quiet_seconds < 1:
        return False
    if keyboard.in_use(tab, _HANDS_OFF_SECONDS):
        return False
    if so_far is Progress.NONE and not typing_in.shows_prompt(tab, harness):
        return False
    draft = harness.draft(keyboard.screen_without_hints(tab))
    if draft is None or (draft and so_far is Progress.NONE):
        return False
    if not draft:
        typing_in.paste(tab, harness, text, pasted=f"{message} {tab.run} {tab.typed}")
    typing_in.submit(tab, submitted=str(message))
    return True


def show_count(tab: Pane, waiting: int) -> None:
    if tab.mail != (count := str(waiting or "")):
        panes.update(tab, mail=count)
