"""The `qcode` command."""

import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["open"] and "_QCODE_COMPLETE" not in os.environ:
        from qcode.cli import reattach

        if reattach.attempt(arguments[1:]):
            return
    from qcode.cli.root import qcode

    qcode(prog_name="qcode")


if __name__ == "__main__":
    main()
