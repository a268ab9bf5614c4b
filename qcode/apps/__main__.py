"""What a tab runs for any file but plain text: ENGINE WORKSPACE ENCODED_PATH NAME=VALUE..."""

import sys

from qcode.apps import viewers
from qcode.apps.programs import File
from qcode.engine.client import Engine
from qcode.errors import QcodeError
from qcode.text import printable
from qcode.tmux.sessions import decode
from qcode.workspaces import catalogue
from qcode.workspaces.containers import Place


def main() -> None:
    engine, workspace, path, *assignments = sys.argv[1:]
    variables = dict(assignment.split("=", 1) for assignment in assignments)
    try:
        place = Place(Engine.saved(engine), catalogue.load(workspace), None)
        viewers.run(File(place, decode(path), variables))
    except KeyboardInterrupt:
        return
    except QcodeError as error:
        sys.exit(printable(f"{error.message}\n{error.hint}"))


if __name__ == "__main__":
    main()
