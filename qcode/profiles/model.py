"""A profile, and the rules that its values follow."""

import math
import re
from dataclasses import dataclass

from qcode import harnesses
from qcode.store.ids import is_id
from qcode.text import _

TEMPLATES = ("base", "recommended")
SYSTEMS = ("debian",)
ACCOUNTS = ("free", "subscription", "api-key", "provider")
NETWORKS = ("full", "none")
ACCESS = ("ro", "rw")

_MEMORY = re.compile(r"(\d+(?:\.\d+)?) ?([kmg])i?b?")
_LEAST_MEMORY = 64 * 2**20
_LEAST_PROCESSES = 32


@dataclass(frozen=True)
class Profile:
    name: str
    harness: str
    account: str
    template: str = "base"
    os: str = "debian"
    network: str = "full"
    code: str = "rw"
    assets: str = "ro"
    provider: str = ""
    model: str = ""
    cpus: float = 0.0
    memory: str = ""
    pids: int = 0


def is_name(name: str) -> bool:
    return is_id(name) and "--" not in name


def memory_bytes(text: str) -> int:
    """The bytes in an amount such as "4g" or "512 MB"; 0 for anything else."""
    found = _MEMORY.fullmatch(text.strip().lower())
    return int(float(found[1]) * 1024 ** (1 + "kmg".index(found[2]))) if found else 0


def first_problem(profile: Profile) -> tuple[str, str] | None:
    """The field that is wrong and why, for values that are each of the right type and kind."""
    harness = harnesses.get(profile.harness)
    on_provider = profile.account == "provider"
    rules = [
        ("name", is_name(profile.name), _("must be 1 to 64 of a-z, 0-9 and single hyphens between them")),
        (
            "account",
            profile.account in harness.accounts,
            _("must be one that {harness} has: {choices}").format(
                harness=harness.title, choices=", ".join(harness.accounts)
            ),
        ),
        ("provider", bool(profile.provider) or not on_provider, _("is needed when the account is a provider")),
        ("model", bool(profile.model) or not on_provider, _("is needed when the account is a provider")),
        ("model", profile.model.isprintable(), _("must be printable text")),
        ("cpus", math.isfinite(profile.cpus) and profile.cpus >= 0, _("must be 0, for no limit, or more")),
        (
            "memory",
            not profile.memory or memory_bytes(profile.memory) >= _LEAST_MEMORY,
            _("must be an amount such as 4g or 512m, and at least 64m"),
        ),
        (
            "pids",
            not profile.pids or profile.pids >= _LEAST_PROCESSES,
            _("must be 0, for no limit, or at least {least}").format(least=_LEAST_PROCESSES),
        ),
    ]
    return next(((field, problem) for field, holds, problem in rules if not holds), None)
