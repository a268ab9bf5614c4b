"""The popup with every agent's goal and status."""

from qcode.tmux.panes import Pane


def popup(tab: Pane) -> None:
    pass
