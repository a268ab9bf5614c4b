"""Pi."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qcode.guest import layout
from qcode.harnesses import _turns
from qcode.harnesses._logins import Documents, Flow, Grant, by_service, dig
from qcode.harnesses._model import RELAY_KEY, Harness, HomeFiles, Launch, mcp_servers
from qcode.harnesses._transcripts import Conversation, Lines, first_text, read_by_folder

_AUTH = ".pi/agent/auth.json"

_EXTENSION = f"""\
// Written by qcode: tells it which conversation this tab shows, and when Pi is at work.
import {{ spawnSync }} from "node:child_process";

export default function (pi) {{
  const tell = (event) => (_event, ctx) => {{
    ctx.ui.setTitle(`pi ${{event === "session" ? "idle" : event}}`);
    const input = JSON.stringify({{ session_id: ctx.sessionManager.getSessionId() }});
    spawnSync("{layout.PYTHON}", ["-I", "-S", "{layout.HOOK}", event], {{ input }});
  }};
  pi.on("session_start", tell("session"));
  pi.on("agent_start", tell("working"));
  pi.on("agent_settled", tell("idle"));
  pi.on("ui_prompt_start", tell("needs-you"));
  pi.on("ui_prompt_end", (event, ctx) => tell(ctx.isIdle() ? "idle" : "working")(event, ctx));
}}
"""


class Pi(Harness):
    id = "pi"
    title = "Pi"
    program = "pi"
    package = "@earendil-works/pi-coding-agent"
    tested_version = "1.10.0"
    node = (22, 19)

    accounts = ("subscription", "api-key", "provider")
    login_files = (_AUTH,)
    services = ("anthropic", "openai-codex", "github-copilot", "openai", "openrouter")

    conversation_paths = (".pi/agent/sessions",)
    home_instructions = ".pi/agent/AGENTS.md"
    home_skills = ".pi/agent/skills"
    graphify_platform = "agents"

    busy_title = "^pi working"
    idle_title = "^pi idle"
    waiting_title = "^pi needs-you"
    prompt = r"(?m)^─+\n.*\n─+$"
    prompt_box = r"^─+\n(?=((?:.*\n)+?)─+$)"

    def command(self, launch: Launch) -> list[str]:
        return ["pi", "--session-id", launch.conversation]

    def task_command(self, launch: Launch) -> list[str]:
        return [*self.command(launch), "--print"]

    def environment(self, launch: Launch) -> dict[str, str]:
        return {"PI_OFFLINE": "1"} if launch.quiet or launch.relay else {}

    def home_files(self, launch: Launch) -> HomeFiles:
        settings: dict[str, Any] = {"defaultProjectTrust": "always"}
        providers = {}
        if relay := launch.relay:
            settings |= {"defaultProvider": "qcode", "defaultModel": relay.model}
            limits = {"contextWindow": relay.window, "maxTokens": relay.longest_answer} if relay.window else {}
            providers["qcode"] = {
                "baseUrl": f"{relay.address}/v1",
                "api": "openai-completions",
                "apiKey": RELAY_KEY,
                "models": [{"id": relay.model, **limits}],
            }
        return {
            ".pi/agent/settings.json": settings,
            ".pi/agent/models.json": {"providers": providers},
            ".pi/agent/mcp.json": {"mcpServers": mcp_servers(launch, exposure="direct")},
            ".pi/agent/extensions/qcode.js": _EXTENSION,
        }

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def conversations(self, home: Path) -> Iterable[Conversation | None]:
        sessions = home / ".pi/agent/sessions"
        return read_by_folder(sessions, lambda path: f"-{path.replace('/', '-')}--", "*.jsonl", _conversation)

    def turns(self, home: Path, conversation: str) -> Iterable[_turns.Turn]:
        files = home.glob(f".pi/agent/sessions/*/*_{conversation}.jsonl")
        return _turns.in_files(files, lambda line: (dig(line, "message", "role"), dig(line, "message", "content")))

    def sign_in(self, service: str, *, browser: bool) -> Flow:
        command = ["pi", "auth", "login", service, *([] if browser else ["--no-browser"])]
        return Flow(command) if service else Flow(["pi"], advice="/login")

    def key_login(self, key: str, service: str) -> Documents:
        return {_AUTH: {service: {"type": "api_key", "key": key}}}

    def grants(self, documents: Documents) -> dict[str, Grant]:
        return by_service(_AUTH, documents)


def _conversation(file: Path) -> Conversation | None:
    lines = Lines(file)
    names = (line.get("name") for line in lines.records('"session_info"', last_first=True))
    said = (
        dig(line, "message", "content") for line in lines.records('"user"') if dig(line, "message", "role") == "user"
    )
    title = first_text(names) or first_text(said)
    return Conversation(file.stem.partition("_")[2], title, lines.modified) if title else None


HARNESS = Pi()
