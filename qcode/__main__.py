"""The `qcode` command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # The two commands that must feel instant first try a way that loads little.
    if arguments[:1] == ["open"]:
        from qcode.cli import reattach

        if reattach.attempt(arguments[1:]):
            return
    elif arguments[:2] == ["tab", "new"]:
        from qcode.cli import quick_shell

        if quick_shell.attempt(arguments[2:]):
            return
    from qcode.cli.root import qcode

    qcode(prog_name="qcode")


if __name__ == "__main__":
    main()
