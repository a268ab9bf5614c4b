"""The person's providers, in a file that only they can read."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from qcode.errors import QcodeError, UsageError
from qcode.profiles.model import Profile
from qcode.providers.kinds import KINDS
from qcode.store import documents, paths
from qcode.text import _

MAX_KEY_LENGTH = 8192
_TAG = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,23}")


@dataclass(frozen=True)
class Provider:
    tag: str
    kind: str
    base: str
    key: str = field(default="", repr=False)
    key_command: str = ""

    def root(self, shape: str) -> str | None:
        """The address below which it answers this wire shape, if it does."""
        path = KINDS[self.kind].roots.get(shape)
        return path and self.base + path


def file() -> Path:
    return paths.data_dir() / "providers.toml"


def listed() -> list[Provider]:
    return [
        Provider(
            row.text("tag"),
            row.choice("kind", KINDS),
            row.text("base").rstrip("/"),
            row.text("key", ""),
            row.text("key-command", ""),
        )
        for row in documents.read(file()).tables("provider")
    ]


def find(tag: str) -> Provider | None:
    return next((provider for provider in listed() if provider.tag.lower() == tag.strip().lower()), None)


def load(tag: str) -> Provider:
    if provider := find(tag):
        return provider
    raise QcodeError(
        _('there is no provider "{tag}"').format(tag=tag),
        _("See them:  qcode provider list      Add one:  qcode provider add"),
    )


def used_by(profile: Profile) -> Provider:
    if provider := find(profile.provider):
        return provider
    raise QcodeError(
        _('profile "{name}" uses provider "{tag}", which no longer exists').format(
            name=profile.name, tag=profile.provider
        ),
        _("Choose another:  qcode profile edit {name} --provider TAG").format(name=profile.name),
    )


def add(tag: str, kind: str, url: str, key: str) -> Provider:
    provider = Provider(tag.strip(), kind, _base_address(url), key.strip())
    if not _TAG.fullmatch(provider.tag):
        raise UsageError(_("a tag is a letter, then up to 23 letters, digits, hyphens or underscores"))
    if not re.fullmatch(rf"[!-~]{{0,{MAX_KEY_LENGTH}}}", provider.key):
        raise UsageError(_("that is not a key: a key is one word of plain ASCII, at most 8192 characters"))
    paths.private_dir(file().parent)
    with documents.edit(file(), mode=0o600) as table:
        if find(provider.tag):
            raise QcodeError(
                _('there is already a provider "{tag}"').format(tag=provider.tag),
                _("Remove it first:  qcode provider rm {tag}").format(tag=provider.tag),
            )
        row = {name: value for name, value in vars(provider).items() if value}
        table.set("provider", [*(other.values for other in table.tables("provider")), row])
    return provider


def remove(provider: Provider) -> None:
    with documents.edit(file(), mode=0o600) as table:
        for array in ("provider", "model", "lineup"):
            table.set(array, [row.values for row in table.tables(array) if row.text("tag") != provider.tag] or None)


def _base_address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The address is not repeated in these errors, since a mistyped one may hold the key.
    if not usable or re.search(r"\s", url.strip()):
        raise UsageError(_("the address must look like https://host or http://host:port"))
    if parts.username or parts.password or parts.query or parts.fragment:
        raise UsageError(_("the address must hold no password or query"), _("Give a key with --key-stdin."))
    return parts.geturl().rstrip("/").removesuffix("/v1")
