"""The MCP tools for orchestration."""

from qcode.messaging.tools import Tool
from qcode.profiles.model import Profile


def offered(profile: Profile) -> list[Tool]:
    return []
