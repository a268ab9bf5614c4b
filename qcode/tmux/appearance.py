"""Configuring the server: qcode.conf, the words and marks it shows, then the person's override file."""

from pathlib import Path

from qcode.store import paths
from qcode.store.settings import Settings
from qcode.text import _, one_line
from qcode.tmux import activity

CONFIGURATION = Path(__file__).with_name("qcode.conf")

# Each in Unicode and in ASCII.
_MARKS = {
    "starting": "◌.",
    "working": "●*",
    "needs_you": "◆!",
    "exited": "✗x",
    "unseen": "✓+",
    "mail": "✉@",
    "pinned": "⚑^",
    "tile": "│|",
    "edge": "▌ ",
    "panel": "≡=",
}
_MOTION = ("◐◓◑◒", "-\\|/")


def override_file() -> Path:
    return paths.config_dir() / "code.tmux.conf"


def label(text: str, width: int) -> str:
    """Text for an option that the status line shows. A lone # would start a style there."""
    return one_line(text, width).replace("#", "##")


def marks() -> list[list[str]]:
    settings = Settings()
    style = int(settings.text("icons") == "ascii")
    chosen = {name: both[style] for name, both in _MARKS.items()}
    frames = chosen["working"] * 4 if settings.flag("reduced-motion") else _MOTION[style]
    chosen |= {f"working_{second}": frame for second, frame in enumerate(frames)}
    return [["set-option", "-g", f"@qcode_mark_{name}", mark] for name, mark in chosen.items() if name != "working"]


def configuration() -> list[list[str]]:
    words = {
        "hints": _("Alt+T new  F1 keys"),
        "no-backup": _("no backup"),
        "ended": _("Ended with status"),
        "ended-keys": _("Alt+R restarts, Alt+W closes"),
        "rename": _("Rename"),
        "left": _("Move left"),
        "right": _("Move right"),
        "close": _("Close"),
        "new": _("New tab"),
        "pin": _("Pin or unpin"),
        "elsewhere": _("elsewhere"),
        "background": _("bg"),
        "panel": _("Side panel"),
    }
    options = {
        **activity.OPTIONS,
        **{f"@qcode_say_{name.replace('-', '_')}": text for name, text in words.items()},
    }
    return [
        *(["set-option", "-g", name, value] for name, value in options.items()),
        *marks(),
        ["source-file", _literal(CONFIGURATION)],
    ]


def personalisation() -> list[list[str]]:
    """Run in a call of their own, so that a mistake in the person's file cannot keep a workspace closed."""
    return [["source-file", "-q", _literal(override_file())]]


def _literal(path: Path) -> str:
    # source-file takes a glob pattern.
    return "".join(f"\\{character}" if character in "*?[]\\" else character for character in str(path))
