"""Telling the person when an open workspace's git hooks or commands change."""

from collections.abc import Sequence

from qcode.sidecar.notices import Notices
from qcode.tmux.panes import Pane


class GitWatch:
    def __init__(self, notices: Notices) -> None:
        self._notices = notices

    def tabs_changed(self, tabs: Sequence[Pane]) -> None:
        pass
