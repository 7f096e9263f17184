import re
from uuid import uuid4

from tests.models.loopback.common import Refusal, Shown, vector_of


def _error(status, code, message):
    return status, {"message": message}, {"x-amzn-ErrorType": code}


def _reply(content, stop, tokens=100, written=0):
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop,
        "usage": {"inputTokens": tokens, "outputTokens": written, "totalTokens": tokens + written},
        "metrics": {"latencyMs": 1},
    }


FAULTS = {
    "throttled": _error(429, "ThrottlingException", "Too many requests, please wait before trying again."),
    "outage": _error(503, "ServiceUnavailableException", "Bedrock is unable to process your request."),
    "unauthorized": _error(400, "ValidationException", "Operation not allowed"),
    "unknown_model": _error(400, "ValidationException", "The provided model identifier is invalid."),
    "too_long": _error(400, "ValidationException", "Input is too long for requested model."),
    "malformed": _error(424, "ModelErrorException", "Model produced invalid sequence as part of ToolUse."),
    "empty": (200, _reply([], "end_turn")),
    "blocked": (200, _reply([{"text": "Sorry."}], "guardrail_intervened")),
    "garbage": (502, b"<html>Bad gateway</html>"),
}
_NOVA_FAULTS = {
    "too_long": _error(
        400,
        "ValidationException",
        "The model returned the following errors: Input Tokens Exceeded: Number of input tokens exceeds "
        "maximum length. Please update the input to try again.",
    )
}


def _require(condition, message):
    if not condition:
        raise Refusal(*_error(400, "ValidationException", message))


def serve(path, headers, request, think):
    _require(headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=testing/"), "Not signed")
    model, operation = path.removeprefix("/model/").rsplit("/", 1)
    if operation == "invoke":
        text = request["inputText"]
        _require(isinstance(text, str) and 0 < len(text) <= 50_000, "Malformed input request: inputText")
        _require(request.get("dimensions", 1024) in {256, 512, 1024}, "Malformed input request: dimensions")
        think(Shown(model, request, heard=[text]), FAULTS)
        return {"embedding": vector_of(text, request.get("dimensions", 1024)), "inputTextTokenCount": 5}
    specs = [tool["toolSpec"] for tool in request.get("toolConfig", {}).get("tools", [])]
    for spec in specs:
        _require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", spec["name"]), "toolSpec.name failed its pattern")
        schema = spec["inputSchema"]["json"]
        _require(schema["type"] == "object", "The schema's type must be object")
        if "nova" in model:
            _require(set(schema) <= {"type", "properties", "required"}, "Unsupported top-level schema field")
            _require("$ref" not in str(schema), "The schema refers to a definition that it lacks")
    heard = _read(request["messages"], model, bool(specs))
    shown = Shown(model, request, [spec["name"] for spec in specs], request["system"][0]["text"], heard)
    said = think(shown, FAULTS | _NOVA_FAULTS if "nova" in model else FAULTS)
    if "nova" in model and any("-" in name for name, _ in said.calls):
        raise Refusal(*FAULTS["malformed"])
    content = [{"text": f"<thinking>Let me see.</thinking> {said.text}"}]
    content += [
        {
            "toolUse": {
                "toolUseId": f"tooluse.{uuid4().hex}:{uuid4().hex[:8]}",
                "name": name,
                "input": arguments,
            }
        }
        for name, arguments in said.calls
    ]
    return _reply(content, "tool_use" if said.calls else "end_turn", shown.tokens, said.tokens)


def _read(messages, model, has_tools):
    heard, awaited = [], []
    for position, message in enumerate(messages):
        _require(message["role"] == ("user", "assistant")[position % 2], "Roles must alternate from user")
        _require(message["content"], "The content field is empty")
        _require(all(b["text"].strip() for b in message["content"] if "text" in b), "The text field is blank")
        uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
        results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
        _require(has_tools or not (uses or results), "The toolConfig field must be defined")
        _require([result["toolUseId"] for result in results] == awaited, "Expected toolResult blocks")
        for use in uses:
            _require(re.fullmatch(r"[a-zA-Z0-9_.:-]{1,64}", use["toolUseId"]), "toolUseId failed its pattern")
            _require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", use["name"]), "toolUse.name failed its pattern")
            _require(isinstance(use["input"], dict), "toolUse.input must be an object")
        for result in results:
            _require(result["content"] and result["content"][0]["text"].strip(), "The result is empty")
            _require("status" not in result or re.search("nova|claude", model), "status is not supported")
        awaited = [use["toolUseId"] for use in uses]
        if message["role"] == "user":
            heard += [result["content"][0]["text"] for result in results]
            heard += [block["text"] for block in message["content"] if "text" in block]
    _require(len(messages) % 2, "The last message must be the user's")
    return heard
