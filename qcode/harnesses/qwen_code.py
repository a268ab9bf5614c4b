"""Qwen Code."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qcode.harnesses._logins import dig
from qcode.harnesses._model import RELAY_KEY, USUAL_EVENTS, Harness, HomeFiles, Launch, hooks
from qcode.harnesses._transcripts import Conversation, Lines, first_text, read_each


class QwenCode(Harness):
    id = "qwen-code"
    title = "Qwen Code"
    program = "qwen"
    package = "@qwen-code/qwen-code"
    tested_version = "0.24.4"
    node = (22, 19)
    runs_on_musl = False

    accounts = ("provider",)

    home_instructions = ".qwen/QWEN.md"
    graphify_platform = "agents"

    busy_title = "^◐"
    idle_title = "^Qwen"
    waiting_title = "^✳"
    prompt = r"Type your message"
    seconds_before_enter = 0.5

    def command(self, launch: Launch) -> list[str]:
        return ["qwen", "--approval-mode=yolo", "--resume" if launch.resume else "--session-id", launch.conversation]

    def environment(self, launch: Launch) -> dict[str, str]:
        variables = {"QWEN_CODE_NO_RELAUNCH": "true"}
        if relay := launch.relay:
            variables |= {
                "OPENAI_BASE_URL": f"{relay.address}/v1",
                "OPENAI_API_KEY": RELAY_KEY,
                "OPENAI_MODEL": relay.model,
            }
        return variables

    def home_files(self, launch: Launch) -> HomeFiles:
        settings: dict[str, Any] = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            # Suggestions and managed memory each cost a further request after every turn.
            "ui": dict.fromkeys(("enableFollowupSuggestions", "enableUserFeedback", "enableWelcomeBack"), False),
            "memory": dict.fromkeys(("enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill"), False),
            **hooks(USUAL_EVENTS | {"StopFailure": "idle"}),
        }
        if launch.relay and launch.relay.window:
            settings["model"] = {"generationConfig": {"contextWindowSize": launch.relay.window}}
        return {".qwen/settings.json": settings}

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def conversations(self, home: Path) -> Iterable[Conversation | None]:
        return read_each(home.glob(".qwen/projects/-workspace/chats/*.jsonl"), _conversation)


def _conversation(file: Path) -> Conversation | None:
    lines = Lines(file)
    names = (dig(line, "systemPayload", "customTitle") for line in lines.records("customTitle", last_first=True))
    said = (dig(line, "message", "parts") for line in lines.records('"user"') if line.get("type") == "user")
    title = first_text(names) or first_text(said)
    return Conversation(file.stem, title, lines.modified) if title else None


HARNESS = QwenCode()
