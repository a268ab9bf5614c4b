"""The services that qcode knows: where each answers which wire shape, and how it takes a key."""

from collections.abc import Mapping
from dataclasses import dataclass

SHAPES = ("messages", "chat", "responses", "gemini")


@dataclass(frozen=True)
class Kind:
    title: str
    addresses: tuple[str, ...]  # ready-made, the usual one first
    roots: Mapping[str, str]  # by wire shape: what stands where a harness says /v1 or /v1beta
    key_header: str = "authorization"
    needs_key: bool = True


def _under(root: str, *shapes: str) -> dict[str, str]:
    return dict.fromkeys(shapes or ("messages", "chat", "responses"), root)


KINDS = {
    "ollama": Kind("Ollama", ("http://127.0.0.1:11434",), _under("/v1"), needs_key=False),
    "openrouter": Kind("OpenRouter", ("https://openrouter.ai",), _under("/api/v1")),
    "mimo-token-plan": Kind(
        "Xiaomi MiMo Token Plan",
        tuple(f"https://token-plan-{cluster}.xiaomimimo.com" for cluster in ("ams", "sgp", "cn")),
        _under("/v1") | {"messages": "/anthropic/v1"},
        "api-key",
    ),
    "kimi-code": Kind("Kimi Code", ("https://api.kimi.ai", "https://api.kimi.com"), _under("/coding/v1"), "x-api-key"),
    "anthropic": Kind("Anthropic", ("https://api.anthropic.com",), _under("/v1", "messages", "chat"), "x-api-key"),
    "openai": Kind("OpenAI", ("https://api.openai.com",), _under("/v1", "chat", "responses")),
    "gemini": Kind(
        "Google Gemini",
        ("https://generativelanguage.googleapis.com",),
        {"gemini": "/v1beta", "chat": "/v1beta/openai"},
    ),
    "custom": Kind("Another server", (), _under("/v1") | {"gemini": "/v1beta"}, needs_key=False),
}


def headers(kind: str, shape: str, key: str) -> dict[str, str]:
    """What carries the key."""
    if not key:
        return {}
    bearer = {"authorization": f"Bearer {key}"}
    own = {"messages": "x-api-key", "gemini": "x-goog-api-key"}.get(shape)
    if kind == "custom":
        # Servers differ in which they read.
        return bearer | ({own: key} if own else {})
    if shape == "gemini":
        return {"x-goog-api-key": key}
    # Anthropic's layer for OpenAI's shape takes what OpenAI takes.
    header = "authorization" if (kind, shape) == ("anthropic", "chat") else KINDS[kind].key_header
    return bearer if header == "authorization" else {header: key}
