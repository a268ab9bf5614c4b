"""The row of tabs and the keys that go along it, on a real tmux server whose tabs need no engine."""

import os
from types import SimpleNamespace

import pytest

from qcode.reporting import Reporter
from qcode.tmux import panes, server, windows
from qcode.tmux.sessions import Session
from qcode.workspaces import arranging, tabs
from tests.support.installation import Person
from tests.support.terminal import Terminal
from tests.support.waiting import until

NEXT, PREVIOUS = "C-NPage", "C-PPage"


@pytest.fixture
def terminal(home):
    def program(name):
        return windows.Program(["sh", "-c", "echo hello; exec cat"], {"name": name, "engine": "podman"}, {}, stays=True)

    windows.create_session(Session("proj", "proj", "/"), 1, program("a"), Reporter())
    for number, name in enumerate("bcde", 2):
        windows.create_window("proj", number, program(name), select=False)
    viewer = SimpleNamespace(root=home, person=Person(program="tmux"), variables={})
    with Terminal(viewer, "-u", "-S", server.socket_path(), "attach") as shown:
        shown.shows("hello")
        yield shown
    server.run(["kill-server"])


def tab(number):
    return tabs.find("proj", str(number))


def shown_after(terminal, *keys):
    """The tab that a word typed after the keys arrives in."""
    word = os.urandom(4).hex()
    terminal.press(*keys, word)
    terminal.shows(word)
    return next(each.id for each in panes.listed() if word in panes.capture(each))


def test_the_page_keys_pass_over_tabs_in_the_background_unless_they_wait(terminal):
    for number in (2, 5):
        arranging.to_background(tab(number))
    assert [shown_after(terminal, key) for key in (NEXT, NEXT, NEXT, PREVIOUS, PREVIOUS)] == [3, 4, 1, 4, 3]
    assert shown_after(terminal, *[NEXT] * 5) == 1

    panes.update(tab(5), unseen="1")
    assert [shown_after(terminal, PREVIOUS) for _ in range(2)] == [5, 4]
    panes.update(tab(5), unseen="")
    panes.select(tab(2))
    assert shown_after(terminal, NEXT) == 1

    for number in (3, 4):
        arranging.to_background(tab(number))
    assert shown_after(terminal, NEXT) == shown_after(terminal, PREVIOUS) == 1


@pytest.mark.usefixtures("numbering")
def test_tiles_are_named_from_left_to_right_with_a_mark_only_between_them(terminal):
    arranging.tile([tab(4), tab(2), tab(3)])

    def row():
        return "".join(letter for letter in terminal.status_line().split("proj")[1] if letter in "12345abcde│")

    until(lambda: row().startswith("1a2d│b│c3e"), 5, terminal.status_line)
    assert shown_after(terminal, "M-3") == 5
