"""What a profile's image adds to the base."""

import shlex

from qcode import harnesses
from qcode.images.base_recipe import NPM_PREFIX
from qcode.images.builder import Recipe, Step
from qcode.profiles.model import Profile
from qcode.text import _


def recipe(profile: Profile, base: str) -> Recipe:
    harness = harnesses.get(profile.harness)
    install = f"""
    export HOME=$(mktemp -d) NPM_CONFIG_FETCH_RETRY_MINTIMEOUT=1000 NPM_CONFIG_FETCH_RETRY_MAXTIMEOUT=5000
    npm install --global --prefix {NPM_PREFIX} --loglevel http --no-fund --no-audit {shlex.quote(harness.package)}
    rm -rf "$HOME"
    """
    manifest = f"{NPM_PREFIX}/lib/node_modules/{harness.package}/package.json"
    return Recipe(
        base,
        [Step(_("Installing {harness}").format(harness=harness.title), install)],
        f"node -p \"require('{manifest}').version\"",
    )
