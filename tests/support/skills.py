"""Skills as folders, and as repositories laid out for the setting image.github-mirror."""

import subprocess

PICTURE = bytes(range(256))


def text(name, body="Do it."):
    return f"---\nname: {name}\ndescription: About {name}.\n---\n\n{body}\n"


def make(folder, name=None, body="Do it."):
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(text(name or folder.name, body))
    (folder / "picture.bin").write_bytes(PICTURE)
    (folder / "scripts/run").write_text("#!/bin/sh\necho ran\n")
    (folder / "scripts/run").chmod(0o755)
    return folder


def commit(repository):
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "safe.directory=*"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "skills"]):
        subprocess.run([*git, *command], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
