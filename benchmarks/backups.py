"""A round with one changed file, beside a container that runs `git add -A && git commit` on the same tree."""

import os
import sys

from benchmarks.measuring import installation, medians, options, report, timed

SIZES = (5_000, 50_000)
RAW = "git --git-dir=/raw --work-tree=/work add -A && git --git-dir=/raw --work-tree=/work commit -qm backup"
IDENTITY = [f"--env=GIT_{role}_{part}=raw" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")]


def measure(qcode, size, rounds):
    name = f"tree-{size}"
    work, raw = qcode.root / name, qcode.root / f"raw-{size}"
    for number in range(size):
        (folder := work / f"package-{number // 1000}/module-{number // 25}").mkdir(parents=True, exist_ok=True)
        (folder / f"file-{number}.py").write_text(os.urandom(500).hex())
    qcode("workspace", "new", name, "--use", work)
    qcode.person.run("git", "init", "-q", "--bare", raw)
    qcode.person.run("git", "-C", raw, "config", "gc.auto", "0")
    base = next(row["detail"] for row in qcode.json("doctor") if row["check"] == "base image").split(",")[0]
    runtime = qcode("config", "get", f"engine.{qcode.person.engine}.runtime").stdout.strip()
    start = ["run", "--rm", "--network=none", "--ulimit=nofile=16384:16384", "--ulimit=nproc=16384:16384", *IDENTITY]
    start += [f"--runtime={runtime}"] * bool(runtime) + [f"-v={work}:/work", f"-v={raw}:/raw", "--entrypoint=sh", base]

    def after_a_change(action):
        (work / "changed").write_text(os.urandom(8).hex())
        return timed(action)

    print(f"first backup of {size} files: {after_a_change(lambda: qcode('backup', 'now', name)) / 1000:.1f} s")
    return medians(
        rounds,
        lambda: after_a_change(lambda: qcode("backup", "now", name)),
        lambda: after_a_change(lambda: qcode.engine(*start, "-c", RAW)),
    )


def main():
    chosen = options(__doc__, rounds=9)
    with installation(chosen.engine) as qcode:
        small, large = (measure(qcode, size, chosen.rounds) for size in SIZES)
    met = [report(f"{size} files, one changed", *times, 2) for size, times in zip(SIZES, (small, large), strict=True)]
    met.append(report("ten times the files / the fewer", large[0], small[0], 10))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
