"""Translation, and making foreign text safe to show."""

import gettext
import os
import re
import unicodedata

_ = gettext.translation("qcode", os.path.join(os.path.dirname(__file__), "locale"), fallback=True).gettext

# Control characters, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without anything that a terminal would act on. Tabs and line breaks stay."""
    return _UNSAFE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def one_line(text: str, width: int = 200) -> str:
    """Printable text on one line of at most `width` terminal cells."""
    line = " ".join(printable(text).split())
    cells = fitting = 0
    for index, character in enumerate(line):
        cells += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if cells > width:
            return line[:fitting].rstrip() + "…"
        if cells < width:
            fitting = index + 1
    return line
