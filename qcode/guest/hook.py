"""What a harness's hooks run: `hook.py EVENT`, with the harness's JSON on standard input.

It stands alone and starts quickly, since the harness waits for it.
"""

import contextlib
import json
import os
import socket
import sys

_MAX_INPUT_BYTES = 16 * 2**20
_MAX_ANSWER_BYTES = 4096
_SECONDS = 2
# The hooks that can pass words on to the agent, by the harnesses' names for them.
_AT_PROMPT = ("UserPromptSubmit", "BeforeAgent")
_AT_END = ("Stop", "AfterAgent")


def _input() -> dict[str, object]:
    try:
        given = json.loads(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    except (ValueError, RecursionError):
        return {}
    return given if isinstance(given, dict) else {}


def _report(event: dict[str, object]) -> str:
    """The sidecar's words for the agent. With the link down the event is lost, which must not trouble the harness."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SECONDS)
        connection.connect(os.path.join(os.path.dirname(__file__), "events.sock"))
        connection.sendall(json.dumps(event).encode())
        if event["listens"]:
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as answer:
                return answer.read(_MAX_ANSWER_BYTES).decode(errors="replace")
    return ""


def main() -> None:
    given = _input()
    name = given.get("hook_event_name")
    # A turn that a hook has prolonged once is let go.
    listens = name in _AT_PROMPT or (name in _AT_END and not given.get("stop_hook_active"))
    run = os.environ.get("QCODE_RUN")
    words = _report({"event": sys.argv[1], "run": run, "session": given.get("session_id"), "listens": listens})
    if words and name in _AT_PROMPT:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": words}}))
    elif words:
        print(json.dumps({"decision": "block", "reason": words}))


if __name__ == "__main__":
    main()
