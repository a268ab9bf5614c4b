"""From a hook's start in a container to its word in a tmux option."""

import subprocess
import sys

from benchmarks import measuring
from qcode.guest import layout
from tests.support.model_server import ModelServer

GOAL_MS = 200
# One shell stays in the container, so that the engine's own start-up is not timed.
_HOOKS = f'while read -r word; do {layout.PYTHON} -I -S {layout.HOOK} "$word" </dev/null; echo; done'


def main():
    options = measuring.options(__doc__, rounds=30)
    with ModelServer() as model, measuring.installation(options.engine, "pi") as qcode:
        qcode.project()
        tab = qcode.stand_in_tab("proj", qcode.offline_profile("pi", model))
        asking = ["tmux", "-S", qcode.tmux("display-message", "-p", "#{socket_path}"), "show", "-pqv", "-t", tab.pane]

        def option(name):
            return subprocess.check_output([*asking, name], text=True).strip()

        inside = [qcode.person.engine, "exec", "-i", f"--env=QCODE_RUN={option('@tab_run')}", tab.container]
        with qcode.person.start(*inside, "sh", "-c", _HOOKS) as shell:

            def hook(word):
                print(word, file=shell.stdin, flush=True)
                shell.stdout.readline()

            def until_shown(word):
                hook(word)
                while option("@tab_hook") != word:
                    pass

            def ours():
                word = "idle" if option("@tab_hook") == "working" else "working"
                return measuring.timed(lambda: until_shown(word))

            def raw():
                return measuring.timed(lambda: (hook("nothing"), option("@tab_hook")))

            through, alone = measuring.medians(options.rounds, ours, raw)
    print(f"hook to tmux option {through:.1f} ms   raw {alone:.1f} ms   {through / alone:.2f}x   goal {GOAL_MS} ms")
    return through < GOAL_MS


if __name__ == "__main__":
    sys.exit(not main())
