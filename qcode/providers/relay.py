"""Carrying a harness's model requests to its profile's provider, adding the key on the way."""

import json
import re
from urllib.parse import parse_qsl, quote

import httpx

from qcode.errors import QcodeError
from qcode.profiles import catalogue as profiles
from qcode.providers import catalogue
from qcode.providers.catalogue import Provider
from qcode.providers.http_server import Exchange, Refusal
from qcode.text import _

_MODEL_IN_BODY = ("/v1/messages", "/v1/messages/count_tokens", "/v1/chat/completions", "/v1/responses")
_MODEL_IN_PATH = re.compile(r"/v1beta/models/.+:(generateContent|streamGenerateContent|countTokens)")
_MODEL_LISTS = ("/v1/models", "/v1beta/models")

_HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"content-length"}
_KEY_HEADERS = {b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key", b"proxy-authorization", b"cookie"}
_NOT_SENT = _HOP_BY_HOP | _KEY_HEADERS | {b"host", b"expect", b"accept-encoding", b"content-encoding"}
_NOT_RETURNED = _HOP_BY_HOP | {b"content-encoding", b"set-cookie"}
_MAX_ERROR_BYTES = 2**20


class Relay:
    def __init__(self) -> None:
        # A model may think for minutes before its first byte; the harness decides when to give up.
        self._client = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=15), limits=httpx.Limits(max_connections=None)
        )

    async def handle(self, profile_name: str, exchange: Exchange) -> None:
        try:
            profile = profiles.load(profile_name)
            if profile.account != "provider":
                raise Refusal(403, _('profile "{name}" does not use a provider').format(name=profile_name))
            provider = catalogue.used_by(profile)
        except QcodeError as error:
            raise Refusal(400, f"{error.message}. {error.hint}") from error
        try:
            response = await self._client.send(_upstream(exchange, provider, profile.model), stream=True)
        except httpx.HTTPError as error:
            problem = _('provider "{tag}" does not answer: {words}')
            raise Refusal(502, problem.format(tag=provider.tag, words=type(error).__name__)) from error
        try:
            await _pass_on(response, exchange, provider)
        except httpx.HTTPError as error:
            raise ConnectionResetError("the provider broke off") from error
        finally:
            await response.aclose()


def _upstream(exchange: Exchange, provider: Provider, model: str) -> httpx.Request:
    path, _mark, query = exchange.target.partition("?")
    body = b""
    if exchange.method == "POST" and path in _MODEL_IN_BODY:
        body = _with_model(exchange.body, model)
    elif exchange.method == "POST" and (action := _MODEL_IN_PATH.fullmatch(path)):
        path, body = f"/v1beta/models/{quote(model)}:{action[1]}", exchange.body
    elif exchange.method != "GET" or path not in _MODEL_LISTS:
        raise Refusal(404, _("only model requests and the model list are carried"))
    headers = [header for header in exchange.headers if header[0] not in _NOT_SENT]
    if key := provider.key.encode():
        headers.append((b"authorization", b"Bearer " + key))
        if path.startswith("/v1beta/"):
            headers.append((b"x-goog-api-key", key))
        elif path.startswith("/v1/messages"):
            headers.append((b"x-api-key", key))
    parameters = tuple((name, value) for name, value in parse_qsl(query) if name != "key")
    return httpx.Request(exchange.method, provider.base + path, params=parameters, headers=headers, content=body)


def _with_model(body: bytes, model: str) -> bytes:
    try:
        return json.dumps(json.loads(body) | {"model": model}).encode()
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal(400, _("the request is not a JSON object")) from error


async def _pass_on(response: httpx.Response, exchange: Exchange, provider: Provider) -> None:
    if 300 <= response.status_code < 400:
        raise Refusal(502, _('provider "{tag}" redirects elsewhere; correct its address').format(tag=provider.tag))

    def without_key(data: bytes) -> bytes:
        return data.replace(provider.key.encode(), b"[key]") if provider.key else data

    headers = [(name, without_key(value)) for name, value in response.headers.raw if name.lower() not in _NOT_RETURNED]
    if response.is_success:
        await exchange.begin(response.status_code, headers)
        async for piece in response.aiter_bytes():
            await exchange.write(piece)
        await exchange.finish()
        return
    # Errors often repeat the key that they refuse.
    body = b""
    async for piece in response.aiter_bytes():
        if len(body := body + piece) > 2 * _MAX_ERROR_BYTES:
            break
    await exchange.answer(response.status_code, headers, without_key(body)[:_MAX_ERROR_BYTES])
