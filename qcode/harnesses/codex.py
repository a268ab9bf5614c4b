"""Codex CLI."""

from typing import Any

from qcode.guest.layout import WORKSPACE
from qcode.harnesses._model import RELAY_KEY, Harness, HomeFiles, Launch

# The daemon would copy 400 MB into every home, and hand the first tab's identity to all the others.
_FLAGS = ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust", "--no-daemon"]


class Codex(Harness):
    id = "codex"
    title = "Codex CLI"
    package = "@openai/codex"
    tested_version = "0.177.3"
    node = (16, 0)
    accounts = ("subscription", "api-key", "provider")

    busy_title = "Working"
    idle_title = "Ready"
    prompt = r"(?m)^› (?!\d\.)"

    def command(self, launch: Launch) -> list[str]:
        return ["codex", "resume", *_FLAGS, launch.conversation] if launch.resume else ["codex", *_FLAGS]

    def environment(self, launch: Launch) -> dict[str, str]:
        return {"QCODE_TOKEN": RELAY_KEY} if launch.relay else {}

    def home_files(self, launch: Launch) -> HomeFiles:
        config: dict[str, Any] = {
            "projects": {WORKSPACE: {"trust_level": "trusted"}},
            "features": {"daemon_auto_start": False},
            "tui": {"terminal_title": ["activity", "run-state"]},
        }
        if launch.quiet or launch.relay:
            config |= {
                "check_for_update_on_startup": False,
                "analytics": {"enabled": False},
                "feedback": {"enabled": False},
            }
        if relay := launch.relay:
            provider = {
                "name": "qcode",
                "base_url": f"{relay.address}/v1",
                "wire_api": "responses",
                "env_key": "QCODE_TOKEN",
            }
            config |= {
                "model": relay.model,
                "model_provider": "qcode",
                "model_providers": {"qcode": provider},
                # Only OpenAI's own servers run this tool, and some others refuse a request that lists it.
                "web_search": "disabled",
            }
            if relay.window:
                config["model_context_window"] = relay.window
        return {".codex/config.toml": config}


HARNESS = Codex()
