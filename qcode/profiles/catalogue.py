"""Profile files in the QCode folder."""

from pathlib import Path

from qcode import harnesses
from qcode.errors import QcodeError
from qcode.profiles import model
from qcode.profiles.model import Profile
from qcode.store import documents
from qcode.store.settings import qcode_folder
from qcode.text import _

_KEYS = {
    "name": "name",
    "harness": "harness",
    "account": "account",
    "template": "template",
    "os": "os",
    "network": "network.mode",
    "code": "mounts.code",
    "assets": "mounts.assets",
    "provider": "provider.tag",
    "model": "provider.model",
    "cpus": "limits.cpus",
    "memory": "limits.memory",
    "pids": "limits.pids",
}


def files() -> dict[str, Path]:
    """Each profile's file, by name."""
    folder = qcode_folder() / "Profiles"
    found = [*folder.glob("custom/*.toml"), *folder.glob("*.toml")]
    return dict(sorted({path.stem: path for path in found if model.is_name(path.stem)}.items()))


def locate(name: str) -> Path:
    if path := files().get(name.strip().lower()):
        return path
    raise QcodeError(
        _('there is no profile "{name}"').format(name=name),
        _("See them:  qcode profile list      Make one:  qcode profile new"),
    )


def load(name: str) -> Profile:
    return read(locate(name))


def read(path: Path) -> Profile:
    table = documents.read(path)
    if table.text("name").lower() != path.stem:
        raise table.error("name", _('must be "{name}", like the file').format(name=path.stem))
    profile = Profile(
        name=path.stem,
        harness=table.choice("harness", harnesses.ids()),
        account=table.choice("account", model.ACCOUNTS),
        template=table.choice("template", model.TEMPLATES, "base"),
        os=table.choice("os", model.SYSTEMS, "debian"),
        network=table.choice("network.mode", model.NETWORKS, "full"),
        code=table.choice("mounts.code", model.ACCESS, table.choice("mounts.project", model.ACCESS, "rw")),
        assets=table.choice("mounts.assets", model.ACCESS, "ro"),
        provider=table.text("provider.tag", ""),
        model=table.text("provider.model", ""),
        cpus=table.get("limits.cpus", 0.0),
        memory=table.text("limits.memory", ""),
        pids=table.get("limits.pids", 0),
    )
    if problem := model.first_problem(profile):
        raise table.error(_KEYS[problem[0]], problem[1])
    return profile


def listed() -> dict[str, Profile | QcodeError]:
    """Every profile, or the error that keeps it from being read."""
    found: dict[str, Profile | QcodeError] = {}
    for name, path in files().items():
        try:
            found[name] = read(path)
        except QcodeError as error:
            found[name] = error
    return found


def usable() -> list[Profile]:
    return [profile for profile in listed().values() if isinstance(profile, Profile)]


def save(profile: Profile) -> None:
    path = files().get(profile.name, qcode_folder() / "Profiles" / f"{profile.name}.toml")
    with documents.edit(path) as table:
        for field, key in _KEYS.items():
            table.set(key, getattr(profile, field) or None)
