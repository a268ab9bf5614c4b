"""What qcode needs to know about a harness."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

# Harnesses insist on some key. The real one is added on the host.
RELAY_KEY = "qcode-relay"


@dataclass(frozen=True)
class Relay:
    """The provider as a harness sees it."""

    address: str  # without /v1
    model: str
    window: int | None = None


@dataclass(frozen=True)
class Launch:
    relay: Relay | None = None
    quiet: bool = False  # switch off updaters and telemetry
    conversation: str = ""
    resume: bool = False
    signed_in: bool = True


# By path from the home: values to merge into a .json or .toml file, or the whole text of any other file.
HomeFiles = dict[str, dict[str, Any] | str]


class Harness(ABC):
    id: str
    title: str
    package: str  # on npm
    tested_version: str
    node: tuple[int, int]  # the oldest that runs it
    accounts: tuple[str, ...]  # the usual one first
    login_files: tuple[str, ...] = ()

    # POSIX extended expressions, for tmux. An empty one never matches.
    busy_title = ""
    idle_title = ""
    waiting_title = ""
    # A Python expression that finds the prompt on the screen.
    prompt: str
    seconds_before_enter = 0.2

    @abstractmethod
    def command(self, launch: Launch) -> list[str]:
        """Opens on the prompt, with no question asked."""

    def environment(self, launch: Launch) -> dict[str, str]:
        return {}

    def home_files(self, launch: Launch) -> HomeFiles:
        return {}

    def new_conversation(self) -> str:
        """An id for a conversation about to begin, if the harness lets qcode choose it."""
        return ""
