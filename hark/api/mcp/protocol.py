"""Answers a JSON-RPC message or batch. Nothing is kept between messages, in either style of the protocol.

In the current revision every request names its version in `_meta`. In the earlier ones a client begins with
`initialize`, and nothing that it says there changes a later answer.
"""

import json
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hark import __version__
from hark.api.bodies import parse_json
from hark.api.mcp.tools import INSTRUCTIONS, TOOLS, Caller, Json
from hark.domain.errors import HarkError
from hark.redaction import redact

CURRENT_VERSION = "2026-07-28"
HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
# Their clients send no version with a request. Later revisions dropped batches.
_BATCH_VERSIONS = ("2025-03-26", "2024-11-05")
_MOST_IN_BATCH = 50

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "hark", "title": "Hark", "version": __version__}
_OFFER = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
_CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}


class _RpcError(Exception):
    def __init__(self, code: int, message: str, status: int = 400, data: Json | None = None) -> None:
        self.status = status
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})

    def reply_to(self, request_id: object) -> tuple[int, Json]:
        return self.status, {"jsonrpc": "2.0", "id": request_id, "error": self.error}


def answer(
    raw: bytes, caller: Caller, headers: Mapping[str, str] | None = None
) -> tuple[int, Json | list[Json] | None]:
    """The HTTP status, and the reply if one is due. `headers` are None on standard input."""
    try:
        message = parse_json(raw)
    except HarkError as error:
        return _RpcError(PARSE_ERROR, error.message).reply_to(None)
    if not isinstance(message, list):
        return _answer_one(message, caller, headers)
    if (headers or {}).get("mcp-protocol-version") not in (None, *_BATCH_VERSIONS):
        return _RpcError(
            INVALID_REQUEST, "This revision has no batches. Send one message at a time."
        ).reply_to(None)
    if not 0 < len(message) <= _MOST_IN_BATCH:
        return _RpcError(INVALID_REQUEST, f"A batch should have 1 to {_MOST_IN_BATCH} messages.").reply_to(
            None
        )
    # In order, so that a run's steps are recorded as they were sent.
    replies = [reply for each in message if (reply := _answer_one(each, caller, headers, batched=True)[1])]
    return (200, replies) if replies else (202, None)


def _answer_one(
    message: Any, caller: Caller, headers: Mapping[str, str] | None, *, batched: bool = False
) -> tuple[int, Json | None]:
    request_id = None
    try:
        if not isinstance(message, dict):
            raise _RpcError(INVALID_REQUEST, "A JSON-RPC message should be an object.")
        if type(message.get("id")) in (str, int):
            request_id = message["id"]
        if "method" not in message and ("result" in message or "error" in message):
            return 202, None
        if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
            raise _RpcError(INVALID_REQUEST, 'A message needs "jsonrpc": "2.0" and a method.')
        if "id" not in message:
            return 202, None
        if request_id is None:
            raise _RpcError(INVALID_REQUEST, "id should be a string or an integer.")
        result = _result(message["method"], message.get("params"), caller, headers, batched)
        return 200, {"jsonrpc": "2.0", "id": request_id, "result": result}
    except _RpcError as error:
        return error.reply_to(request_id)


def _result(
    method: str, params: Any, caller: Caller, headers: Mapping[str, str] | None, batched: bool
) -> Json:
    params = {} if params is None else params
    if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
        raise _RpcError(INVALID_PARAMS, "params and params._meta should be objects.")
    stated = (headers or {}).get("mcp-protocol-version")
    is_current = f"{_META}protocolVersion" in meta or stated == CURRENT_VERSION or method == "server/discover"
    if batched and (method == "initialize" or is_current):
        raise _RpcError(INVALID_REQUEST, "Send this message alone, not in a batch.")
    if method == "initialize" or not is_current:
        if method != "initialize" and stated not in (None, *HANDSHAKE_VERSIONS):
            raise _unsupported(stated)
        return _handshake_result(method, params, caller)
    _require_envelope(method, params, meta, headers)
    identity = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
    return _current_result(method, params, caller) | identity


def _handshake_result(method: str, params: Json, caller: Caller) -> Json:
    if method == "initialize":
        wanted = params.get("protocolVersion")
        version = wanted if wanted in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0]
        return {"protocolVersion": version, "serverInfo": _SERVER, **_OFFER}
    if method == "ping":
        return {}
    # To these clients, 404 would mean that their session has ended.
    return _tools_result(method, params, caller, unknown_status=200)


def _current_result(method: str, params: Json, caller: Caller) -> Json:
    if method == "server/discover":
        return {"supportedVersions": [CURRENT_VERSION, *HANDSHAKE_VERSIONS], **_OFFER, **_CACHING}
    result = _tools_result(method, params, caller, unknown_status=404)
    return result | _CACHING if method == "tools/list" else result


def _tools_result(method: str, params: Json, caller: Caller, unknown_status: int) -> Json:
    if method == "tools/list":
        return {"tools": [tool.listing(name) for name, tool in TOOLS.items()]}
    if method != "tools/call":
        raise _RpcError(
            METHOD_NOT_FOUND, f"Hark offers only tools, and has no {method[:60]}.", unknown_status
        )
    name, arguments = params.get("name"), params.get("arguments")
    if not isinstance(name, str) or name not in TOOLS:
        raise _RpcError(INVALID_PARAMS, f"There is no such tool. Hark has {', '.join(TOOLS)}.", 200)
    if not isinstance(arguments, dict | None):
        raise _RpcError(INVALID_PARAMS, "arguments should be an object.", 200)
    try:
        value = TOOLS[name].call(caller, arguments or {})
    except HarkError as error:
        # As a result and not a protocol error, so that the model reads it and can mend its call.
        return {"content": [{"type": "text", "text": redact(error.message)}], "isError": True}
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise _RpcError(INTERNAL_ERROR, "The server's answer is not one of Hark's.", 200) from error
    text = json.dumps(value, ensure_ascii=False)
    return {"content": [{"type": "text", "text": text}], "structuredContent": value, "isError": False}


def _require_envelope(method: str, params: Json, meta: Json, headers: Mapping[str, str] | None) -> None:
    version = meta.get(f"{_META}protocolVersion")
    if not isinstance(version, str) or f"{_META}clientCapabilities" not in meta:
        raise _RpcError(
            INVALID_PARAMS, f"params._meta needs {_META}protocolVersion and {_META}clientCapabilities."
        )
    mirrored = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    if method == "tools/call" and "name" in params:
        mirrored["Mcp-Name"] = params["name"]
    for name, value in mirrored.items():
        if headers is not None and _decoded(headers.get(name.lower(), "")) != value:
            raise _RpcError(HEADER_MISMATCH, f"The header {name} is missing, or differs from the body.")
    if version != CURRENT_VERSION:
        raise _unsupported(version)


def _decoded(header: str) -> str:
    with suppress(ValueError):
        if header.startswith("=?base64?") and header.endswith("?="):
            return b64decode(header[9:-2], validate=True).decode()
    return header


def _unsupported(version: object) -> _RpcError:
    data = {"supported": [CURRENT_VERSION, *HANDSHAKE_VERSIONS], "requested": str(version)[:60]}
    return _RpcError(UNSUPPORTED_VERSION, "Hark does not speak this version of the protocol.", data=data)
