"""Who needs me: from a hook in a container to the status line, the keys and a notification."""

from qcode.guest import layout
from tests.support.terminal import Terminal
from tests.support.waiting import until


def hook(tab, word):
    run = tab.qcode.tmux("display-message", "-p", "-t", tab.pane, "#{@tab_run}")
    tab.qcode.engine("exec", f"--env=QCODE_RUN={run}", tab.container, layout.PYTHON, "-I", "-S", layout.HOOK, word)


def test_a_tab_out_of_sight_tells_the_person_and_one_key_goes_there(install, model):
    qcode = install("pi")
    qcode.project()
    qcode("workspace", "new", "other")
    told = qcode.write("told", "")
    qcode("config", "set", "notify.command", f'echo "$QCODE_EVENT $QCODE_TAB_NAME" >> {told}')
    agent = qcode.stand_in_tab("proj", qcode.offline_profile("pi", model))
    agent("rename", "$(echo a) #1")
    with Terminal(qcode, "open", "other", "--shell") as terminal:
        terminal.shows("/workspace")
        hook(agent, "working")
        hook(agent, "idle")
        terminal.shows("◆ 1 elsewhere")
        until(lambda: told.read_text() == "finished $(echo a) #1\n", explain=told.read_text)
        until(lambda: terminal.tmux("display-message", "-p", "#{window_bell_flag}") == "1\n")

        terminal.press("M-n")
        terminal.shows("▌1 $(echo a) #1")
        hook(agent, "needs-you")
        terminal.shows("1 ◆ $(echo a)")
        assert agent("wait") == "needs-you"


def test_a_pin_is_marked_and_one_key_hides_a_tab(qcode):
    one, *_others = (qcode.new_tab("proj", None, "--name", name) for name in ("one", "two", "three"))
    one("pin")
    with Terminal(qcode, "open", "proj") as terminal:
        terminal.shows("one ⚑")
        terminal.press("M-h")
        terminal.shows("+1 bg")
        assert "three" not in terminal.status_line()
