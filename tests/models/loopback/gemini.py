import base64
import hashlib
import json
import re
from uuid import uuid4

from tests.models.loopback.common import KEY, Refusal, Shown, vector_of

PLACEHOLDER = "skip_thought_signature_validator"
_RPC = "type.googleapis.com/google.rpc."


def _error(code, status, message, *details):
    return code, {"error": {"code": code, "status": status, "message": message, "details": list(details)}}


def _quota(quota_id):
    violation = {"@type": f"{_RPC}QuotaFailure", "violations": [{"quotaId": quota_id}]}
    retry = {"@type": f"{_RPC}RetryInfo", "retryDelay": "37s"}
    return _error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", violation, retry)


def _reply(parts, stop="STOP", tokens=100, written=0):
    candidate = {"content": {"role": "model", **({"parts": parts} if parts else {})}, "finishReason": stop}
    # Half of what is billed as output is thinking.
    usage = {
        "promptTokenCount": tokens,
        "candidatesTokenCount": written // 2,
        "thoughtsTokenCount": written // 2,
    }
    return {"candidates": [candidate], "usageMetadata": usage}


FAULTS = {
    "throttled": _quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"),
    "daily_quota": _quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
    "outage": _error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    "unauthorized": _error(
        400,
        "INVALID_ARGUMENT",
        "API key not valid. Please pass a valid API key.",
        {"@type": f"{_RPC}ErrorInfo", "reason": "API_KEY_INVALID"},
    ),
    "unknown_model": _error(404, "NOT_FOUND", "The model is not found for API version v1beta."),
    "too_long": _error(
        400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens."
    ),
    "malformed": (200, _reply([], "MALFORMED_FUNCTION_CALL")),
    "empty": (200, _reply([])),
    "blocked": (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
    "garbage": (502, b"<html>Bad gateway</html>"),
}


def _require(condition, message):
    if not condition:
        raise Refusal(*_error(400, "INVALID_ARGUMENT", message))


def _signature(model, call):
    # The first bytes spell "+/" in base64, which the SDK rewrites in the URL-safe alphabet.
    return b"\xfb\xff\xfe" + hashlib.sha256(json.dumps([model, call], sort_keys=True).encode()).digest()


def serve(path, headers, request, think):
    if headers["x-goog-api-key"] != KEY:
        raise Refusal(*FAULTS["unauthorized"], violation=False)
    _require(int(headers["X-Server-Timeout"]) >= 10, "Manually set deadline is too short. Minimum is 10s.")
    model, operation = path.partition("/models/")[2].split(":")
    if operation == "batchEmbedContents":
        return {"embeddings": [_embedding(model, each, think) for each in request["requests"]]}
    declarations = [declared for tool in request["tools"] for declared in tool["functionDeclarations"]]
    for declared in declarations:
        _require(re.fullmatch(r"[a-zA-Z_][\w.:-]{0,63}", declared["name"]), "Invalid function name")
        _require("parameters" not in declared, "JSON Schema belongs in parametersJsonSchema")
    system = request["systemInstruction"]["parts"][0]["text"]
    shown = Shown(
        model, request, [d["name"] for d in declarations], system, _read(request["contents"], model)
    )
    said = think(shown, FAULTS)
    parts = [{"functionCall": {"id": uuid4().hex, "name": name, "args": args}} for name, args in said.calls]
    if parts:
        parts[0]["thoughtSignature"] = base64.b64encode(_signature(model, parts[0]["functionCall"])).decode()
    return _reply(([{"text": said.text}] if said.text else []) + parts, "STOP", shown.tokens, said.tokens)


def _embedding(model, request, think):
    _require("taskType" not in request, "taskType is not supported by this model")
    # Several parts are blended into one vector.
    text = " ".join(part["text"] for part in request["content"]["parts"])
    think(Shown(model, request, heard=[text]), FAULTS)
    return {"values": vector_of(text.rpartition("query: ")[2], request.get("outputDimensionality", 3072))}


def _read(contents, model):
    _require(contents[-1]["role"] == "user", "Requests ending with a model turn are not supported")
    heard, awaited = [], []
    for content in contents:
        _require(content.get("parts"), "contents.parts must not be empty")
        calls = [part for part in content["parts"] if "functionCall" in part]
        responses = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        if [(response.get("id"), response["name"]) for response in responses] != awaited:
            # The service gives no error for this, only an empty reply.
            raise Refusal(200, _reply([]))
        if calls and (signature := calls[0].get("thoughtSignature")) != PLACEHOLDER:
            _require(signature, "Function call is missing a thought_signature in functionCall parts")
            signed = base64.urlsafe_b64decode(signature)
            _require(signed == _signature(model, calls[0]["functionCall"]), "Corrupted thought signature")
        awaited = [(part["functionCall"].get("id"), part["functionCall"]["name"]) for part in calls]
        if content["role"] == "user":
            heard += [text for response in responses for text in response["response"].values()]
            heard += [part["text"] for part in content["parts"] if "text" in part]
    return heard
