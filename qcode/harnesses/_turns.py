"""What was said in a conversation, without its tool calls."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from qcode.harnesses._transcripts import parse

_LONGEST_TURN = 20_000


class Turn(NamedTuple):
    role: str  # user or assistant
    text: str


# From a record, its role in the harness's words and its content: a text, or a list of parts with a `text`.
Picker = Callable[[dict[str, Any]], tuple[Any, Any]]
_ROLES = {
    **dict.fromkeys(("user", "UserMessage", "user_message_chunk"), "user"),
    **dict.fromkeys(("assistant", "gemini", "AgentMessage", "agent_message_chunk"), "assistant"),
}


def in_files(files: Iterable[Path], pick: Picker) -> Iterator[Turn]:
    for file in sorted(files):
        with file.open("rb") as lines:
            yield from of(pick(parse(line)) for line in lines)


def of(said: Iterable[tuple[Any, Any]]) -> Iterator[Turn]:
    last = None
    for role, content in said:
        parts = (_words(part) for part in (content if isinstance(content, list) else [content]))
        turn = Turn(_ROLES.get(str(role), ""), "\n".join(filter(None, parts))[:_LONGEST_TURN])
        # Some write a record again whenever they add to it.
        if turn.role and turn.text and turn != last:
            yield (last := turn)


def _words(part: Any) -> str:
    text = part.get("text") if isinstance(part, dict) and not part.get("thought") else part
    return text.strip() if isinstance(text, str) and not text.startswith("<session_context>") else ""
