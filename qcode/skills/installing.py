"""Bringing a home's skills up to date."""

from qcode.link.target import Target
from qcode.profiles.model import Profile
from qcode.reporting import Reporter


def apply(target: Target, profile: Profile, reporter: Reporter) -> None:
    pass
