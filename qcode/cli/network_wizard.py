"""Choosing what a profile's containers can reach."""

from dataclasses import replace

from qcode.cli import questions
from qcode.profiles.model import Profile
from qcode.text import _


def ask(profile: Profile) -> Profile:
    networks = [(_("Full"), "full"), (_("None: only a provider of your own can be reached"), "none")]
    return replace(profile, network=questions.choose(_("Network"), networks, profile.network))
