"""The gettext catalogues: bringing them up to date with the source, compiling them, and checking translations."""

import ast
import inspect
import io
import re
import string
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

SOURCE = Path(__file__).resolve().parent.parent / "qcode"
FOLDER = SOURCE / "locale"

_HEADER = """\
# qcode's messages. Model-translated: no native speaker has checked them.
# scripts/generate keeps the list in step with the source; edit only the msgstr lines.
msgid ""
msgstr ""
"Project-Id-Version: qcode\\n"
"Language: {language}\\n"
"Last-Translator: a language model\\n"
"MIME-Version: 1.0\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Content-Transfer-Encoding: 8bit\\n"

"""
_KEPT = {
    "% placeholders": re.compile(r"%(?:\(\w+\))?[sdr]"),
    "\\b marks": re.compile("(?m)^\b$"),
    "flags": re.compile(r"(?a)(?<![\w-])--?[a-z](?:[a-z-]*[a-z])?(?![a-z])"),
    "variables": re.compile(r"\$[A-Z_]+|QC(?:ODE|LI)_[A-Z_]+"),
}
# After two spaces in a sentence, or on a line of its own in an example. It ends where prose may begin.
_COMMAND = re.compile(r"""(?m)(?:(?<=  )|^(?=\0))\0?((?:qcode|qcli|sudo|git) .*?)(?=  | ["'(#]|[.,;](?: |$)|$)""")


def calls(file: Path) -> list[ast.Call]:
    nodes = ast.walk(ast.parse(code)) if "_(" in (code := file.read_text()) else ()
    found = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_")
    return sorted(found, key=lambda call: (call.lineno, call.col_offset))


def messages() -> dict[str, str]:
    """Every message in the source, with the first file that holds it."""
    found: dict[str, str] = {}
    for file in sorted(SOURCE.rglob("*.py")):
        # Not Babel's extractor, which before Python 3.12 does not look into f-strings.
        for call in calls(file):
            if isinstance(message := call.args[0], ast.Constant):
                found.setdefault(message.value, str(file.relative_to(SOURCE)))
    return found


def translations(language: str) -> dict[str, str]:
    if not (file := FOLDER / f"{language}.po").exists():
        return {}
    catalogue = read_po(io.BytesIO(file.read_bytes()), abort_invalid=True)
    return {each.id: each.string for each in catalogue if each.id and each.string and not each.fuzzy}


def catalogue_text(language: str, sources: dict[str, str], translated: dict[str, str]) -> str:
    """Sorted, and with no dates or line numbers, so that it changes only when a message does."""
    catalogue, written = Catalog(), io.BytesIO()
    for source in sorted(sources):
        catalogue.add(source, translated.get(source, "")).flags.clear()
    write_po(written, catalogue, width=0, omit_header=True)
    return _HEADER.format(language=language.replace("-", "_")) + written.getvalue().decode().rstrip() + "\n"


def compile_to(file: Path, translated: dict[str, str]) -> None:
    catalogue = Catalog(fuzzy=False)
    for source, translation in translated.items():
        catalogue.add(source, translation)
    with file.open("wb") as written:
        write_mo(written, catalogue)


def unindented(message: str) -> str:
    """A command's help as click reads it. Its translation need not be indented."""
    return inspect.cleandoc(message).strip(" \n") if "\n    " in message else message


def faults(source: str, translation: str) -> Iterator[str]:
    """What a translation has lost or changed that it must keep."""
    source, translation = unindented(source), unindented(translation)
    if (wanted := _fields(source)) != _fields(translation):
        yield f"the placeholders must be: {' '.join(sorted(wanted)) or 'none'}"
    for kind, pattern in _KEPT.items():
        if (kept := sorted(pattern.findall(source))) != sorted(pattern.findall(translation)):
            yield f"the {kind} must be: {kept}"
    examples_marked = re.sub("(?s)\b\n.*?(?=\n\n|$)", lambda block: block[0].replace("\n", "\n\0"), source)
    for command in _COMMAND.findall(examples_marked):
        if command not in translation:
            yield f"this command must stay as it is: {command}"
    if source.endswith("\n") != translation.endswith("\n"):
        yield "the line break at the end must be as in the source"


def _fields(message: str) -> set[str]:
    try:
        parts = list(string.Formatter().parse(message))
    except ValueError:
        return {"an unpaired brace"}
    return {
        "{" + name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "") + "}"
        for _text, name, spec, conversion in parts
        if name is not None
    }
