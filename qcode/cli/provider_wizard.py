"""Adding a provider by answering questions."""

from qcode.cli import questions
from qcode.cli.console import Console
from qcode.providers import catalogue
from qcode.providers.catalogue import Provider
from qcode.text import _


def create(console: Console) -> Provider:
    tag = questions.text(_("A short tag for it"))
    url = questions.text(_("Address"))
    provider = catalogue.add(tag, "custom", url, ask_key())
    console.note(_("Keys are kept in {path}, which only you can read.").format(path=catalogue.file()))
    return provider


def ask_key() -> str:
    return questions.secret(_("Key (empty for none)"))
