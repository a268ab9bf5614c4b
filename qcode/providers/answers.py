"""A provider's answer on its way to the harness, without the key, which errors often repeat."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import httpx

from qcode.providers.http_server import HOP_BY_HOP

_NOT_RETURNED = HOP_BY_HOP | {b"content-encoding", b"set-cookie"}
_MAX_ERROR_BYTES = 2**20
_STAND_IN = b"[key]"
# A shorter key is a placeholder such as "ollama", and cutting it out of a model's words would only damage them.
_SHORTEST_REAL_KEY = 16


class Failure(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes


def headers(response: httpx.Response, key: str) -> list[tuple[bytes, bytes]]:
    return [(name, _without(key, value)) for name, value in response.headers.raw if name.lower() not in _NOT_RETURNED]


async def failure(response: httpx.Response, key: str) -> Failure:
    body = b""
    async for piece in response.aiter_bytes():
        if len(body := body + piece) > 2 * _MAX_ERROR_BYTES:
            break
    return Failure(response.status_code, headers(response, key), _without(key, body)[:_MAX_ERROR_BYTES])


async def pieces(response: httpx.Response, key: str) -> AsyncIterator[bytes]:
    """Each as it comes. Only an ending that could be the start of the key waits for the next."""
    key, held = key if len(key) >= _SHORTEST_REAL_KEY else "", b""
    secret = key.encode()
    async for piece in response.aiter_bytes():
        data = _without(key, held + piece)
        start = data.find(secret[:1], max(len(data) - len(secret), 0)) if secret else -1
        while start >= 0 and not secret.startswith(data[start:]):
            start = data.find(secret[:1], start + 1)
        data, held = (data[:start], data[start:]) if start >= 0 else (data, b"")
        yield data
    yield held


def _without(key: str, data: bytes) -> bytes:
    return data.replace(key.encode(), _STAND_IN).replace(key.replace("/", r"\/").encode(), _STAND_IN) if key else data
