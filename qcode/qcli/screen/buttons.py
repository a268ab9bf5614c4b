"""Key hints that can be clicked."""

from collections.abc import Callable

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.mouse_events import MouseEvent, MouseEventType

from qcode.qcli.screen import look


def button(key: str, label: str, action: Callable[[], object]) -> StyleAndTextTuples:
    def clicked(event: MouseEvent) -> None:
        if event.event_type == MouseEventType.MOUSE_UP:
            action()

    return [(look.STRONG, key, clicked), (look.FAINT, f" {label}", clicked), ("", "  ")]
