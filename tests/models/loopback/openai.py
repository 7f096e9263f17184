"""Models named "ollama-…" have no tool calls, "gpt-5…" refuse `max_tokens`, and "gpt-5.6…" reasoning."""

import json
import re
from uuid import uuid4

from jsonschema import Draft202012Validator

from tests.models.loopback.common import KEY, Refusal, Shown


def _error(status, code, message, headers=None):
    return status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}, headers


def _reply(message, stop="stop", tokens=100, written=0):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": stop}
    return {"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": written}}


FAULTS = {
    "throttled": _error(429, "rate_limit_exceeded", "Rate limit reached.", {"Retry-After": "45"}),
    "briefly_throttled": _error(429, "rate_limit_exceeded", "Rate limit reached.", {"Retry-After": "0.2"}),
    "no_credit": _error(429, "insufficient_quota", "You exceeded your current quota."),
    "outage": _error(503, None, "The engine is currently overloaded."),
    "unauthorized": _error(401, "invalid_api_key", f"Incorrect API key provided ({KEY})."),
    "unknown_model": _error(404, "model_not_found", "The model does not exist."),
    "too_long": _error(400, "context_length_exceeded", "This model's maximum context length is 8192 tokens."),
    "malformed": (200, _reply({"content": '{"call": {"to'}, "length")),
    "empty": (200, _reply({"content": ""})),
    "blocked": (200, _reply({"content": None}, "content_filter")),
    "garbage": (200, b"<html>Welcome</html>"),
}


def _require(condition, message, *, violation=True):
    if not condition:
        raise Refusal(*_error(400, None, message), violation=violation)


def serve(path, headers, request, think):
    _require(path == "/v1/chat/completions", "Not found")
    if headers["Authorization"] != f"Bearer {KEY}":
        raise Refusal(*FAULTS["unauthorized"], violation=False)
    model = request["model"]
    _require(
        not (model.startswith("ollama-") and "tools" in request),
        f"{model} does not support tools",
        violation=False,
    )
    _require(
        not (model.startswith("gpt-5") and "max_tokens" in request),
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        violation=False,
    )
    _require(
        not (model.startswith("gpt-5.6") and "tools" in request) or request.get("reasoning_effort") == "none",
        f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        violation=False,
    )
    _require(
        model.startswith("gpt-5") or "reasoning_effort" not in request,
        "Unrecognized request argument supplied: reasoning_effort",
    )
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    if schema:
        _require(schema.get("type") == "object" and "anyOf" not in schema, "The root must be an object")
        _require(all(message["role"] != "tool" for message in request["messages"]), "Unknown role")
        Draft202012Validator.check_schema(schema)
        tools = [choice["properties"]["tool"]["enum"][0] for choice in schema["properties"]["call"]["anyOf"]]
    else:
        tools = [tool["function"]["name"] for tool in request["tools"]]
        _require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in tools), "Invalid function name")
    shown = Shown(model, request, tools, request["messages"][0]["content"], _read(request["messages"][1:]))
    said = think(shown, FAULTS)
    if schema:
        [(name, arguments)] = said.calls
        message = {"content": json.dumps({"call": {"tool": name, "arguments": arguments}})}
    else:
        functions = [
            {"name": n, "arguments": a if isinstance(a, str) else json.dumps(a)} for n, a in said.calls
        ]
        calls = [{"id": f"call_{uuid4().hex}", "type": "function", "function": f} for f in functions]
        message = {"content": said.text or None, **({"tool_calls": calls} if calls else {})}
    return _reply(message, "tool_calls" if "tool_calls" in message else "stop", shown.tokens, said.tokens)


def _read(messages):
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            _require(message["tool_call_id"] in awaited, "A tool message must answer a preceding tool call")
            awaited.remove(message["tool_call_id"])
            continue
        _require(not awaited, "tool_calls must be followed by a tool message for each id")
        _require(message["content"] or message.get("tool_calls"), "content must be a string")
        for call in message.get("tool_calls", []):
            _require(len(call["id"]) <= 40, "Invalid tool_calls id: string too long")
            _require(re.fullmatch(r"[a-zA-Z0-9_-]+", call["function"]["name"]), "Invalid function name")
            _require(isinstance(json.loads(call["function"]["arguments"]), dict), "Invalid arguments")
            awaited.append(call["id"])
    _require(not awaited, "tool_calls must be followed by a tool message for each id")
    return [message["content"] for message in messages if message["role"] != "assistant"]
