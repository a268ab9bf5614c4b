"""Driving a tab from a script: send text, wait for the work to end, read the screen."""

import re
import time

from qcode import harnesses
from qcode.desktop import tab as status_tab
from qcode.errors import QcodeError, UsageError
from qcode.harnesses._model import Harness
from qcode.profiles import catalogue as profiles
from qcode.text import _, printable
from qcode.tmux import keyboard, panes, sleeping
from qcode.tmux.panes import Pane
from qcode.workspaces import tabs

MAX_TEXT_BYTES = 2**20
_START_SECONDS = 90
# A screen that stands still this long without a prompt is a dialog, which the sender may mean to answer.
_DIALOG_SECONDS = 6
# A harness's title may say idle for a moment between taking a prompt and starting on it.
_SETTLE_SECONDS = 1
_REACTION_SECONDS = 3
_ENTER_ATTEMPTS = 3
_POLL_SECONDS = 0.05


def send(tab: Pane, text: str) -> None:
    """Paste the text and submit it. Control characters are dropped, so it cannot press keys."""
    text, harness = _typable(text), harness_of(tab)
    tab = _once_ready(tab, harness)
    typed = str(int(tab.typed or 0) + 1)
    if harness and text:
        paste(tab, harness, text)
        submit(tab, typed=typed)
        return
    if text:
        panes.paste(tab, text)
    panes.submit(tab, typed=typed)


def insert(tab: Pane, text: str) -> None:
    """Leave the text at the prompt, unsent."""
    check_takes_text(tab)
    panes.paste(_once_ready(tab, harness_of(tab)), _typable(text))


def check_takes_text(tab: Pane) -> None:
    status_tab.check_has_prompt(harness_of(tab))
    if tab.file or tab.state == "needs-you":
        # The letters would be taken for keys, or for the answer to the question.
        raise QcodeError(_("tab {id} shows no prompt to type at").format(id=tab.id))


def await_prompt(tab: Pane) -> None:
    """Fails where a question stands in its place."""
    harness, deadline = harness_of(tab), time.monotonic() + _START_SECONDS
    while not takes_a_prompt(tab := _once_ready(_now(tab), harness), keyboard.screen_without_hints(tab)):
        if tab.quiet_seconds >= _DIALOG_SECONDS or time.monotonic() > deadline:
            raise QcodeError(_("tab {id} shows no prompt to type at").format(id=tab.id))
        time.sleep(_POLL_SECONDS)


def _typable(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise UsageError(_("the text is longer than {size} MB").format(size=MAX_TEXT_BYTES >> 20))
    return printable(text).strip("\n")


def harness_of(tab: Pane) -> Harness | None:
    return harnesses.get(profiles.load(tab.profile).harness) if tab.profile else None


def paste(tab: Pane, harness: Harness, text: str, **facts: str) -> None:
    before = read(tab)
    # After a last word such as @file, Enter would pick a completion and send nothing. A lone /command needs that.
    panes.paste(tab, text if re.fullmatch(r"/[\w-]+", text) else f"{text} ", **facts)
    # On a busy machine a harness takes an early Enter for part of the paste, and drops it.
    _changes(tab, before)
    time.sleep(harness.seconds_before_enter)


def submit(tab: Pane, **facts: str) -> None:
    for _attempt in range(_ENTER_ATTEMPTS):
        before = read(tab)
        panes.submit(tab, **facts)
        if _changes(tab, before):
            return


def _changes(tab: Pane, screen: str) -> bool:
    deadline = time.monotonic() + _REACTION_SECONDS
    while (same := read(tab) == screen) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return not same


def wait(tab: Pane, timeout: float | None) -> Pane:
    """The tab, once it is neither starting nor working."""
    started = last_busy = time.monotonic()
    while True:
        tab, now = _now(tab), time.monotonic()
        busy, waited = tab.state in ("starting", "working"), now - started
        if busy:
            last_busy = now
        elif not tab.profile or max(tab.quiet_seconds - 1, now - last_busy) >= _SETTLE_SECONDS:
            return tab
        if busy and timeout is not None and waited > timeout:
            raise QcodeError(
                _("tab {id} is still {state} after {seconds:g} s").format(id=tab.id, state=tab.state, seconds=timeout),
                _("See its screen:  qcode tab read {workspace} {id}").format(workspace=tab.workspace, id=tab.id),
            )
        time.sleep(min(_POLL_SECONDS + waited / 20, 0.25))


def read(tab: Pane, *, history: int = 0) -> str:
    # The notice under an ended program may have pushed a line off the screen.
    screen = panes.capture(tab, history=max(history, 1) if tab.state == "exited" else history)
    return "\n".join(line.rstrip() for line in printable(screen).splitlines()).strip("\n")


def _now(tab: Pane) -> Pane:
    return tabs.find(tab.workspace, str(tab.id))


def shows_prompt(tab: Pane, harness: Harness) -> bool:
    if harness.prompt_comes_early:
        if tab.heard != tab.run or not re.search(harness.prompt, read(tab)):
            return False
        # The hook comes a moment before the screen says that it is still loading.
        time.sleep(0 if tab.quiet_seconds > 1 else _SETTLE_SECONDS)
    return bool(re.search(harness.prompt, read(tab)))


def _shows_dialog(tab: Pane) -> bool:
    # An empty screen is a harness that is starting again, however long it takes.
    return tab.quiet_seconds >= _DIALOG_SECONDS and bool(read(tab))


def takes_a_prompt(tab: Pane, styled_screen: str) -> bool:
    """Whether the harness's prompt box is there, and so no question in its place."""
    try:
        harness = harness_of(tab)
    except QcodeError:
        # Its profile has been broken since it started.
        return False
    draft = harness.draft(keyboard.without_hints(styled_screen)) if harness else None
    # A numbered choice can have the same pointer as the prompt.
    return draft is not None and not re.match(r"\s*\d+\.", draft)


def _once_ready(tab: Pane, harness: Harness | None) -> Pane:
    status_tab.check_has_prompt(harness)
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        if tab.state == "exited":
            raise QcodeError(
                _("the program in tab {id} has ended").format(id=tab.id),
                _("Start it again:  qcode tab restart {workspace} {id}").format(workspace=tab.workspace, id=tab.id),
            )
        if tab.asleep:
            sleeping.wake(tab)
        elif tab.state != "starting" and (not harness or _shows_dialog(tab) or shows_prompt(tab, harness)):
            return tab
        time.sleep(_POLL_SECONDS)
        tab = _now(tab)
    raise QcodeError(
        _("tab {id} has shown no prompt in {seconds} s").format(id=tab.id, seconds=_START_SECONDS),
        _("See its screen:  qcode tab read {workspace} {id}").format(workspace=tab.workspace, id=tab.id),
    )
