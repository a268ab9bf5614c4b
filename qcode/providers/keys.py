"""A provider's key, from its file or from the person's own command."""

import subprocess

from qcode.providers.catalogue import Provider


def fetch(provider: Provider) -> str:
    """May run a command, and so block. Raises QcodeError, which never holds the key."""
    if not provider.key_command:
        return provider.key
    return subprocess.check_output(provider.key_command, shell=True, text=True).partition("\n")[0].strip()
