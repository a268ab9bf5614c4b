"""What a tab is doing, as a tmux format: the status line and every command read the same definition.

A title in known wording decides. Otherwise a screen that has changed lately counts as working.
tmux works it out when asked, so no process has to watch the tabs.
"""

QUIET_SECONDS = 2

# `%s` is the time now, wherever a format is expanded with the T modifier.
CLOCK_OPTION = "@qcode_now"
QUIET_FOR = f"#{{e|-:#{{T:{CLOCK_OPTION}}},#{{window_activity}}}}"
STATE_OPTION = "@qcode_state"
STATE = f"#{{E:{STATE_OPTION}}}"


def _title_matches(option: str) -> str:
    # A shell's title says nothing about the full-screen program that it is running.
    title_counts = "#{||:#{!=:#{@tab_profile},},#{==:#{alternate_on},0}}"
    return f"#{{&&:#{{&&:#{{!=:#{{{option}}},}},{title_counts}}},#{{m/r:#{{{option}}},#{{pane_title}}}}}}"


def _first_that_holds(cases: list[tuple[str, str]], otherwise: str) -> str:
    return "".join(f"#{{?{condition},{state}," for condition, state in cases) + otherwise + "}" * len(cases)


OPTIONS = {
    CLOCK_OPTION: "%s",
    STATE_OPTION: _first_that_holds(
        [
            ("pane_dead", "exited"),
            ("#{==:#{@tab_sleep},asleep}", "idle"),
            ("#{@tab_sleep}", "starting"),
            (_title_matches("@tab_waiting_title"), "needs-you"),
            (_title_matches("@tab_busy_title"), "working"),
            ("#{==:#{C/r:[^ ]},0}", "starting"),
            (_title_matches("@tab_idle_title"), "idle"),
            (f"#{{e|<=:{QUIET_FOR},{QUIET_SECONDS}}}", "working"),
        ],
        "idle",
    ),
}
