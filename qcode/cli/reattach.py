"""`qcode open` for a workspace that is open already, without loading click. Anything unusual takes the long way."""

import os

from qcode.errors import QcodeError
from qcode.link import launcher
from qcode.tmux import server, sessions


def attempt(arguments: list[str]) -> bool:
    """False when the full command has to run."""
    words = [word for word in arguments if word not in ("--detach", "--yes")]
    detach = "--detach" in arguments
    if len(words) != 1 or words[0].startswith("-") or not (detach or server.can_attach()):
        return False
    try:
        open_now = sessions.listed()
    except (QcodeError, OSError):
        return False
    (wanted,) = words
    for session in open_now:
        if (
            os.path.realpath(wanted) == session.folder
            if is_path(wanted)
            else wanted in (session.workspace, session.name)
        ):
            launcher.start_unless_running()
            if not detach:
                server.attach(session.workspace)
            return True
    return False


def is_path(word: str) -> bool:
    """No workspace's name looks like this."""
    return "/" in word or word in (".", "..")
