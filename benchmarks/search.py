"""`qcode history search` beside `grep -r` over the same files, for 100 and 1,000 conversations of 200 KB."""

import sys
from functools import partial

from benchmarks.measuring import installation, medians, options, report, timed
from tests.support.model_server import ModelServer
from tests.support.waiting import until

WORDS = "socket hang up"
# Tool results are stretches of Python's own library. One conversation in fifty has the words.
WRITE_TRANSCRIPTS = f"""
import json, pathlib, random, sys
text = "".join(file.read_text() for file in sorted(pathlib.Path(json.__file__).parents[1].glob("*.py")))
folder, dice = pathlib.Path.home() / ".claude/projects/-workspace", random.Random(1)
folder.mkdir(parents=True, exist_ok=True)
for number in range(int(sys.argv[1])):
    with open(folder / f"c-{{number}}.jsonl", "w") as file:
        count = 0
        while file.tell() < 200_000:
            start = dice.randrange(len(text))
            for role, part in [
                ("user", dict(type="text", text="Why {WORDS}?" if (number % 50, count) == (0, 90) else "Go on")),
                ("assistant", dict(type="tool_use", id="a", name="Read", input=dict(file_path="a.py"))),
                ("user", dict(type="tool_result", tool_use_id="a", content=text[start : start + 3000])),
            ]:
                message = dict(role=role, content=[part])
                record = dict(uuid=f"u{{count + 1}}", parentUuid=f"u{{count}}", type=role, message=message)
                print(json.dumps(record), file=file)
                count += 1
"""


def compare(qcode, rounds, count, state, inside):
    """`inside` is how the engine runs a program that can see the files."""
    grep = partial(qcode.engine, *inside, "grep", "-rliF", WORDS, "/home/qcode/.claude/projects")
    search = partial(qcode.json, "history", "search", WORDS, "--limit", count)
    assert len(search()) == len(grep().splitlines()) == count // 50
    timings = medians(rounds, partial(timed, search), partial(timed, grep))
    return report(f"{count} conversations, {state}", *timings, 3)


def main():
    chosen, met = options(__doc__, rounds=7), []
    with installation(chosen.engine, "claude-code") as qcode, ModelServer() as model:
        profile = qcode.offline_profile("claude-code", model)
        qcode.project()
        for count in (100, 1000):
            tab = qcode.stand_in_tab("proj", profile)
            qcode.engine("exec", tab.container, "python3", "-c", WRITE_TRANSCRIPTS, count)
            qcode("history", "list", "proj")
            met.append(compare(qcode, chosen.rounds, count, "running", ["exec", tab.container]))
            qcode("close", "proj")
            until(lambda: not qcode.containers())
            image = qcode.engine("container", "inspect", "--format={{.Config.Image}}", tab.container).strip()
            home = f"--volume=qcode-{qcode.label}-home_proj_{profile}:/home/qcode:ro"
            run = ["run", "--rm", "--network=none", "--entrypoint=env", home, *engine_flags(qcode), image]
            met.append(compare(qcode, chosen.rounds, count, "stopped", run))
    sys.exit(not all(met))


def engine_flags(qcode):
    """What set-up found that this machine's engine needs."""
    runtime, limit = (
        qcode("config", "get", f"engine.{qcode.person.engine}.{key}").stdout.strip() for key in ("runtime", "ulimit")
    )
    limits = [f"--ulimit={name}={limit}:{limit}" for name in ("nofile", "nproc")] if int(limit) else []
    return limits + ([f"--runtime={runtime}"] if runtime else [])


if __name__ == "__main__":
    main()
