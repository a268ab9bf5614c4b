"""Compiles the catalogues of qcode/locale whenever qcode is built or installed."""

import tempfile
from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Catalogues(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        sources = Path(self.root, "qcode/locale")
        # Only an editable install reads from the checkout, so no other build writes there.
        folder = sources if version == "editable" else Path(self._scratch.name)
        for source in sorted(sources.glob("*.po")):
            compiled = folder / f"{source.stem}.mo"
            with source.open("rb") as read, compiled.open("wb") as written:
                write_mo(written, read_po(read, abort_invalid=True))
            if version != "editable":
                build_data["force_include"][str(compiled)] = f"qcode/locale/{compiled.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
