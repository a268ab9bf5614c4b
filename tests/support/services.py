"""Each provider's service on loopback, with its paths, its key header and its quirks."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests.support.installation import KEY

_KEY_HEADERS = {
    "mimo-token-plan": "api-key",
    "kimi-code": "x-api-key",
    "anthropic": "x-api-key",
    "gemini": "x-goog-api-key",
}
_PROBES = {
    "ollama": "/v1/messages",
    "openrouter": "/api/v1/messages",
    "mimo-token-plan": "/anthropic/v1/messages",
    "kimi-code": "/coding/v1/messages",
    "anthropic": "/v1/messages",
    "openai": "/v1/chat/completions",
    "gemini": "/v1beta/openai/chat/completions",
    "custom": "/v1/chat/completions",
}
ROUTER_MODELS = [
    {"id": "lab/coder:free", "context_length": 262144, "pricing": {"prompt": "0", "completion": "0"}},
    {
        "id": "lab/coder",
        "context_length": 262144,
        "top_provider": {"context_length": 131072},
        "pricing": {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"},
    },
    {"id": "lab/per-call", "pricing": {"prompt": "0", "completion": "0", "request": "0.01"}},
    {"id": "router/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
    *({"id": f"filler/m{n}", "pricing": {"prompt": "0.000001", "completion": "0.000002"}} for n in range(300)),
]


@dataclass
class Service:
    """Set as a ModelServer's `respond`."""

    kind: str
    window: int = 10**6
    too_long: dict | None = None  # the error past the window; without one, the prompt is cut to half of it
    shows_loaded: bool = True

    def __call__(self, handler, request):
        parts = urlsplit(request.path)
        path, query = parts.path, dict(parse_qsl(parts.query))
        if self.kind == "openrouter" and not path.startswith("/api/"):
            handler.answer(200, b"<!DOCTYPE html><title>OpenRouter</title>", {"content-type": "text/html"})
        elif not self._admits(path, request.headers):
            handler.answer(401, {"error": {"message": f"Incorrect API key in {list(request.headers.values())[::-1]}"}})
        elif self.kind == "anthropic" and "anthropic-version" not in request.headers:
            handler.answer(400, {"error": {"message": "anthropic-version: header is required"}})
        elif path == _PROBES[self.kind]:
            handler.answer(*self._probe(path, request.body))
        elif answer := self._facts(query).get(path):
            handler.answer(200, answer)
        else:
            handler.answer(404, b"404 page not found")

    def _admits(self, path, headers):
        if self.kind == "ollama" or path == "/api/v1/models":
            return True
        if self.kind in _KEY_HEADERS and "/openai/" not in path:
            return headers.get(_KEY_HEADERS[self.kind]) == KEY
        return headers.get("authorization") == f"Bearer {KEY}"

    def _probe(self, path, body):
        if self.kind == "openai" and "max_tokens" in body:
            return 400, {"error": {"message": "Use 'max_completion_tokens' instead."}}
        tokens = len(body["messages"][0]["content"].split()) + 9
        if tokens > self.window:
            if self.too_long:
                return 400, {"error": self.too_long}
            tokens = self.window // 2
        if path.endswith("messages"):
            return 200, {"usage": {"input_tokens": 10, "cache_creation_input_tokens": tokens - 10}}
        return 200, {"usage": {"prompt_tokens": tokens}}

    def _facts(self, query):
        if self.kind == "ollama":
            loaded = [{"name": "coder:latest", "context_length": self.window}]
            return {
                "/api/version": {"version": "0.13.3"},
                "/api/tags": {"models": [{"name": "coder:latest"}, {"name": "new:8b", "details": _window(40960)}]},
                "/api/show": {"model_info": {"qwen3.context_length": 262144, "qwen3.vision.context_length": 77}},
                "/api/ps": self.shows_loaded and {"models": loaded},
            }
        if self.kind == "openrouter":
            start = int(query.get("offset", 0))
            following = f"/api/v1/models?offset={start + 200}" if start + 200 < len(ROUTER_MODELS) else None
            return {
                "/api/v1/key": {"data": {"limit_remaining": 4.5, "is_free_tier": False}},
                "/api/v1/models": {"data": ROUTER_MODELS[start : start + 200], "links": {"next": following}},
            }
        if self.kind == "anthropic":
            start = int(query.get("after_id", "claude--1").removeprefix("claude-")) + 1
            page = [{"id": f"claude-{n}", "max_input_tokens": 200000 if n else None} for n in range(45)[start:][:20]]
            return {"/v1/models": {"data": page, "has_more": start + 20 < 45, "last_id": page[-1]["id"]}}
        if self.kind == "gemini":
            embedder = {"name": "models/embedder", "supportedGenerationMethods": ["embedContent"]}
            pro = {"name": "models/pro", "inputTokenLimit": 2**20, "supportedGenerationMethods": ["generateContent"]}
            first = {"models": [embedder], "nextPageToken": "a+b"}
            return {"/v1beta/models": {"models": [pro]} if query.get("pageToken") == "a+b" else first}
        return {
            "mimo-token-plan": {"/v1/models": {"data": [{"id": "mimo-v2.5"}]}},
            "kimi-code": {"/coding/v1/models": {"data": [{"id": "k3", **_window(2**20)}]}},
            "openai": {"/v1/models": {"data": [{"id": "gpt"}]}},
            "custom": {"/v1/models": {"data": [{"id": "coder", "max_model_len": 32768}]}},
        }[self.kind]


def _window(tokens):
    return {"context_length": tokens}


def serve(cli, server, kind, ending="", **quirks):
    """Make the server behave as this kind, and add it as the provider "p"."""
    server.respond = Service(kind, **quirks)
    cli("provider", "add", "p", "--kind", kind, "--url", server.url + ending, "--key-stdin", stdin=f"{KEY}\r\n")
