"""What a harness's hooks run: `hook.py EVENT`, with the harness's JSON on standard input.

It stands alone and starts quickly, since the harness waits for it.
"""

import contextlib
import json
import os
import socket
import sys

_MAX_INPUT_BYTES = 16 * 2**20
_SECONDS = 2


def _session() -> object:
    try:
        return json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))["session_id"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


if __name__ == "__main__":
    event = {"event": sys.argv[1], "run": os.environ.get("QCODE_RUN"), "session": _session()}
    # With the link down the event is lost, which must not trouble the harness.
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SECONDS)
        connection.connect(os.path.join(os.path.dirname(__file__), "events.sock"))
        connection.sendall(json.dumps(event).encode())
