"""Telling the terminal, and qcode when in one of its tabs, what qcli is doing."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from prompt_toolkit.output import Output

from qcode.guest import layout


class Reports:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._in_order = ThreadPoolExecutor(1)

    def tell(self, event: str, conversation: str) -> None:
        """The events are those of qcode's hook: session, working, idle and needs-you."""
        self._output.set_title(f"qcli {'idle' if event == 'session' else event}")
        if layout.TAB_MARK in os.environ and os.path.exists(layout.HOOK):
            command, facts = [layout.PYTHON, "-I", "-S", layout.HOOK, event], {"session_id": conversation}
            self._in_order.submit(subprocess.run, command, input=json.dumps(facts), text=True, capture_output=True)
