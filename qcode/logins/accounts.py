"""Signing a profile in and out. Running workspaces follow at once, and stopped ones at their next start."""

from qcode import harnesses
from qcode.errors import QcodeError, UsageError
from qcode.link import client
from qcode.logins import copies, store
from qcode.logins.rules import Grants
from qcode.profiles.model import Profile
from qcode.providers.catalogue import is_key
from qcode.reporting import Reporter
from qcode.text import _
from qcode.tmux import panes
from qcode.workspaces import containers, usage
from qcode.workspaces.containers import Place


def check_has_login(profile: Profile) -> None:
    if not profile.needs_login:
        raise QcodeError(
            _('profile "{name}" has the account "{account}", which needs no sign-in').format(**vars(profile)),
            _("To change that:  qcode profile edit {name}").format(name=profile.name),
        )


def for_key(profile: Profile, key: str, service: str) -> Grants:
    harness = harnesses.get(profile.harness)
    if not is_key(key := key.strip()):
        raise UsageError(_("that is not a key: a key is one word of plain ASCII, at most 8192 characters"))
    return harness.grants(harness.key_login(key, service))


def held_in(place: Place, reporter: Reporter) -> Grants:
    """The login that the person has made inside a workspace."""
    assert place.profile
    harness = harnesses.get(place.profile.harness)
    with usage.in_use(place.workspace.id):
        with usage.changing(place.workspace.id):
            containers.ensure_running(place, panes.listed(place.workspace.id), reporter)
        return copies.Copy(harness, client.ask_guest(place.target, "read", paths=copies.files(harness))).grants


def sign_in(profile: Profile, grants: Grants) -> None:
    if not grants:
        stays = _("The earlier login stays. ") if store.is_signed_in(profile) else ""
        raise QcodeError(
            _("{harness} has left no login, so the sign-in was not completed").format(
                harness=harnesses.get(profile.harness).title
            ),
            stays + _("Try again:  qcode profile login {name}").format(name=profile.name),
        )
    store.sign_in(profile, grants)
    _spread(profile)


def sign_out(profile: Profile) -> None:
    store.sign_out(profile)
    _spread(profile)


def refresh(profile: Profile, workspace: str | None) -> None:
    store.overrule_copies(profile, workspace)
    _spread(profile)


def _spread(profile: Profile) -> None:
    client.ask_if_running("spread_login", profile=profile.name)
