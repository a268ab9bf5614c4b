"""Gemini CLI."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qcode.guest import layout
from qcode.harnesses import _turns
from qcode.harnesses._logins import API_KEY_FILE
from qcode.harnesses._model import RELAY_KEY, Harness, HomeFiles, Launch, hooks, mcp_servers
from qcode.harnesses._transcripts import Conversation, Lines, first_text, read_in

_EVENTS = {"SessionStart": "session", "BeforeAgent": "working", "AfterAgent": "idle", "Notification": "needs-you"}


class GeminiCli(Harness):
    id = "gemini-cli"
    title = "Gemini CLI"
    program = "gemini"
    package = "@google/gemini-cli"
    tested_version = "0.72.0"
    node = (20, 0)
    runs_on_musl = False
    wire_shape = "gemini"

    accounts = ("api-key", "provider")
    domains = ("generativelanguage.googleapis.com",)
    closed_accounts = ("subscription",)
    login_files = (API_KEY_FILE,)
    key_variable = "GEMINI_API_KEY"

    conversation_paths = (".gemini/tmp", ".gemini/projects.json")
    home_instructions = ".gemini/GEMINI.md"
    home_skills = ".gemini/skills"
    project_instructions = "GEMINI.md"
    graphify_platform = "gemini"

    busy_title = "^(✦|⏲)"
    idle_title = "^◇"
    waiting_title = "^✋"
    # A message sent while it starts would go to the model without the conversation that is being resumed.
    prompt = r"(?s)\A(?!.*Resuming session).*Type your message"
    prompt_box = r"^ [*>!] (?:  Type your message.*|(.*))"
    prompt_comes_early = True
    seconds_before_enter = 0.5

    def command(self, launch: Launch) -> list[str]:
        # Without a model, each turn would start with a request that picks one.
        model = [f"--model={launch.relay.model}"] if launch.relay else []
        conversation = ["--resume" if launch.resume else "--session-id", launch.conversation]
        return ["gemini", "--approval-mode=yolo", *model, *conversation]

    def task_command(self, launch: Launch) -> list[str]:
        return [*self.command(launch), "--prompt="]

    def environment(self, launch: Launch) -> dict[str, str]:
        variables = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_FORCE_FILE_STORAGE": "true"}
        if launch.relay:
            variables |= {"GEMINI_API_KEY": RELAY_KEY, "GOOGLE_GEMINI_BASE_URL": launch.relay.address}
        return variables

    def home_files(self, launch: Launch) -> HomeFiles:
        settings: dict[str, Any] = {
            # It would delete conversations after 30 days.
            "general": {"sessionRetention": {"enabled": False}},
            "security": {"folderTrust": {"enabled": False}},
            "hooksConfig": {"notifications": False},
            "mcpServers": mcp_servers(launch, trust=True),
            **hooks(_EVENTS),
        }
        if launch.signed_in:
            settings["security"]["auth"] = {"selectedType": "gemini-api-key"}
        if launch.quiet or launch.relay:
            settings["general"] |= {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
            settings["privacy"] = {"usageStatisticsEnabled": False}
        return {".gemini/settings.json": settings}

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def conversations(self, home: Path) -> Iterable[Conversation | None]:
        for folder in home.glob(".gemini/tmp/*/"):
            # It is named after the working folder's last part, and this file holds the whole path.
            marker = folder / ".project_root"
            in_worktree = marker.is_file() and marker.read_bytes().strip() == os.fsencode(
                layout.working_folder(folder.name)
            )
            if in_worktree or folder.name == "workspace":
                yield from read_in(
                    folder.name if in_worktree else "", folder.glob("chats/session-*.jsonl"), _conversation
                )

    def turns(self, home: Path, conversation: str) -> Iterable[_turns.Turn]:
        files = home.glob(f".gemini/tmp/*/chats/session-*-{conversation[:8]}.jsonl")
        return _turns.in_files(files, lambda line: (line.get("type"), line.get("content")))


def _conversation(file: Path) -> Conversation | None:
    lines = Lines(file)
    facts = next(lines.records("sessionId"), {})
    said = (line.get("content") for line in lines.records('"user"') if line.get("type") == "user")
    title = first_text(said, skipping=("<session_context>", "/"))
    if not title or facts.get("kind") == "subagent":
        return None
    return Conversation(first_text([facts.get("sessionId")]), title, lines.modified)


HARNESS = GeminiCli()
