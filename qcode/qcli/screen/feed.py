"""The scrolling conversation. Its cost depends on the screen's size, not on the conversation's length."""

from prompt_toolkit.layout import UIContent, UIControl
from prompt_toolkit.mouse_events import MouseEvent, MouseEventType

from qcode.qcli.screen.entries import Entry
from qcode.qcli.screen.lines import Line

Position = tuple[int, int]  # an entry, and a line of it

_WHEEL_LINES = {MouseEventType.SCROLL_UP: -3, MouseEventType.SCROLL_DOWN: 3}


class Feed(UIControl):
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.held: Position | None = None  # the top line, while the view is not following the end
        self.width, self.height = 80, 20

    def scroll(self, lines: int) -> None:
        if self.entries:
            wanted = self._moved(self.top, lines)
            self.held = wanted if wanted < self._last_top() else None

    @property
    def top(self) -> Position:
        return self.held or self._last_top()

    def _last_top(self) -> Position:
        return self._moved((len(self.entries), 0), -self.height)

    def _moved(self, start: Position, lines: int) -> Position:
        entry, line = start[0], start[1] + lines
        while line < 0 and entry > 0:
            entry -= 1
            line += len(self._lines(entry))
        while entry < len(self.entries) and line >= len(self._lines(entry)):
            line -= len(self._lines(entry))
            entry += 1
        return entry, max(line, 0)

    def _lines(self, entry: int) -> list[Line]:
        return self.entries[entry].lines(self.width)

    def create_content(self, width: int, height: int) -> UIContent:
        self.width, self.height = width, height
        entry, line = self.top
        shown: list[Line] = []
        while entry < len(self.entries) and len(shown) < height:
            shown += self._lines(entry)[line : line + height - len(shown)]
            entry, line = entry + 1, 0
        return UIContent(lambda row: [*shown[row]], len(shown), show_cursor=False)

    def mouse_handler(self, mouse_event: MouseEvent) -> None:
        if lines := _WHEEL_LINES.get(mouse_event.event_type):
            self.scroll(lines)
