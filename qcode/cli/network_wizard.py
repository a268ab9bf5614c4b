"""Choosing what a profile's containers can reach."""

from dataclasses import replace

from qcode.cli import questions
from qcode.errors import UsageError
from qcode.network import allowlist
from qcode.profiles.model import Profile
from qcode.text import _


def ask(profile: Profile) -> Profile:
    networks = [
        (_("Full"), "full"),
        (_("None: only a provider of your own can be reached"), "none"),
        (_("Allowlist: only the domains that you list"), "allowlist"),
    ]
    profile = replace(profile, network=questions.choose(_("Network"), networks, profile.network))
    if profile.network != "allowlist":
        return profile
    usual = (allowlist.PACKAGES,) if profile.account == "provider" else allowlist.PRESETS
    answer = questions.text(_("Domains, with spaces between"), " ".join(profile.allow or usual), _entries)
    return replace(profile, allow=_entries(answer))


def _entries(answer: str) -> tuple[str, ...]:
    entries = tuple(answer.replace(",", " ").split())
    if problem := allowlist.problem(entries):
        raise UsageError(problem)
    return tuple(dict.fromkeys(map(allowlist.spelled, entries)))
