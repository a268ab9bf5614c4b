"""One reply, text or a tool call, as the server-sent events of each model API."""

import json
import uuid
from typing import NamedTuple

INPUT_TOKENS = 120
OUTPUT_TOKENS = 7


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict
    namespace: str = ""


def events(path, reply):
    shapes = {"/messages": _messages, "/responses": _responses, "/chat/completions": _chat, "/v1beta/": _gemini}
    for event in next(shape for part, shape in shapes.items() if part in path)(reply):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()


def _messages(reply):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    # Claude Code joins answers that share an id.
    message = {
        "id": f"msg_{uuid.uuid4().hex[:8]}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
    }
    yield {"type": "message_start", "message": message | {"usage": usage}}
    if isinstance(reply, ToolCall):
        block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(reply, ToolCall) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _responses(reply):
    if isinstance(reply, ToolCall):
        arguments = json.dumps(reply.arguments)
        item = {"type": "function_call", "call_id": reply.id, "name": reply.name, "arguments": arguments}
        item |= {"namespace": reply.namespace} if reply.namespace else {}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    yield {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}


def _chat(reply):
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    if isinstance(reply, ToolCall):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": reply.id, "type": "function", "function": function}]}
    else:
        delta = {"content": reply}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    reason = "tool_calls" if isinstance(reply, ToolCall) else "stop"
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
    yield "[DONE]"


def _gemini(reply):
    if isinstance(reply, ToolCall):
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
    else:
        part = {"text": reply}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }
