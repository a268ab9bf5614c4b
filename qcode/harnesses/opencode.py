"""opencode."""

import contextlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qcode.guest import layout
from qcode.harnesses._logins import Documents, Flow, Grant, by_service
from qcode.harnesses._model import RELAY_KEY, Harness, HomeFiles, Launch
from qcode.harnesses._transcripts import Conversation

_AUTH = ".local/share/opencode/auth.json"
_SESSIONS = """
    SELECT id, title, time_updated / 1000.0 FROM session
    WHERE parent_id IS NULL AND time_archived IS NULL AND directory = ? AND typeof(time_updated) = 'integer'
"""

_PLUGIN = f"""\
// Written by qcode: tells it which conversation a tab shows, and when opencode is at work.
import {{ spawnSync }} from "node:child_process"
import {{ readFileSync }} from "node:fs"

const parents = new Map()

// Behind a shared server, the variables of the tab that a session belongs to.
const tabOf = (session) => {{
  try {{
    return JSON.parse(readFileSync(`{layout.RUN}/opencode/${{session}}`, "utf8"))
  }} catch {{
    return parents.has(session) ? tabOf(parents.get(session)) : {{}}
  }}
}}

const tell = (event, session) => {{
  if (!session || parents.has(session)) return
  const options = {{ input: JSON.stringify({{ session_id: session }}), env: {{ ...process.env, ...tabOf(session) }} }}
  spawnSync("{layout.PYTHON}", ["-I", "-S", "{layout.HOOK}", event], options)
}}

export const Qcode = async () => {{
  const busy = new Set()
  return {{
    event: async ({{ event: {{ type, properties }} }}) => {{
      const session = properties?.sessionID
      if (type === "session.created" && properties.info.parentID) {{
        parents.set(properties.info.id, properties.info.parentID)
      }} else if (type === "session.status" && properties.status.type === "busy" && !busy.has(session)) {{
        busy.add(session)
        tell("working", session)
      }} else if (type === "session.idle" && busy.delete(session)) {{
        tell("idle", session)
      }}
    }},
    "shell.env": async (input, output) => {{
      Object.assign(output.env, tabOf(input.sessionID))
    }},
  }}
}}
"""


class Opencode(Harness):
    id = "opencode"
    title = "opencode"
    program = "opencode"
    package = "opencode-ai"
    tested_version = "1.19.5"
    node = (18, 0)

    accounts = ("free", "subscription", "api-key", "provider")
    login_files = (_AUTH,)
    services = ("opencode", "openai", "github-copilot", "anthropic", "openrouter")

    home_instructions = ".config/opencode/AGENTS.md"
    graphify_platform = "opencode"
    extensions = ("opencode-teams",)

    prompt = r"(?m)^ *┃.*\n *╹"

    def command(self, launch: Launch) -> list[str]:
        conversation = ["--session", launch.conversation] if launch.resume else []
        if launch.shared:
            return [*layout.run_module("qcode.harnesses._opencode_tab"), *conversation[1:]]
        return ["opencode", "--auto", *conversation]

    def environment(self, launch: Launch) -> dict[str, str]:
        variables = {"OPENCODE_DISABLE_AUTOUPDATE": "1"} if launch.quiet or launch.relay else {}
        return variables | ({"OPENCODE_DISABLE_MODELS_FETCH": "1"} if launch.relay else {})

    def home_files(self, launch: Launch) -> HomeFiles:
        config: dict[str, Any] = {"permission": {"*": "allow"}}
        if relay := launch.relay:
            limits = {"limit": {"context": relay.window, "output": relay.longest_answer}} if relay.window else {}
            provider = {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{relay.address}/v1", "apiKey": RELAY_KEY},
                "models": {relay.model: limits},
            }
            config |= {"model": f"qcode/{relay.model}", "enabled_providers": ["qcode"], "provider": {"qcode": provider}}
        return {
            ".config/opencode/opencode.json": config,
            ".config/opencode/plugins/qcode.js": _PLUGIN,
            # With any plugin, it would first install this package, and wait 70 s for that where there is no network.
            ".config/opencode/package-lock.json": {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}},
            ".config/opencode/node_modules/.qcode": "",
        }

    def conversations(self, home: Path) -> Iterable[Conversation | None]:
        database = home / ".local/share/opencode/opencode.db"
        if not database.is_file():
            return []
        try:
            with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
                rows = connection.execute(_SESSIONS, [layout.WORKSPACE]).fetchall()
        except sqlite3.Error as error:
            raise ValueError(f"{database}: {error}") from error
        # Until the model has named it, a session is called "New session - <time>".
        return [Conversation(str(id), str(title).partition("New session - ")[0], time) for id, title, time in rows]

    def sign_in(self, service: str, *, browser: bool) -> Flow:
        return Flow(
            ["opencode", "auth", "login", *(["--provider", service] if service else [])], 1455 if browser else None
        )

    def key_login(self, key: str, service: str) -> Documents:
        return {_AUTH: {service: {"type": "api", "key": key}}}

    def grants(self, documents: Documents) -> dict[str, Grant]:
        return by_service(_AUTH, documents)


HARNESS = Opencode()
