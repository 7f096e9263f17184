"""Errors as the API gives them: `{"error": CODE, "message"}`, naming the field and the fix."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from hark.domain import limits
from hark.domain.errors import BadInput, HarkError
from hark.redaction import redact

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_SHOWN_PROBLEMS = 5
# For one character: a surrogate pair.
_MOST_ESCAPED_BYTES = 12


class Invalid(BadInput):
    code = "invalid"
    status = 422


class MethodNotAllowed(HarkError):
    code = "method_not_allowed"
    status = 405

    def __init__(self, method: str, allowed: Sequence[str]) -> None:
        self.allowed = ", ".join(sorted(allowed))
        super().__init__(f"This route takes {self.allowed}, not {method[:20]}.")


def error_answer(error: HarkError) -> dict[str, Any]:
    headers = {"Content-Type": "application/json"}
    if error.retry_after is not None:
        headers["Retry-After"] = str(error.retry_after)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = error.allowed
    body = json.dumps({"error": error.code, "message": redact(error.message)})
    return {"statusCode": error.status, "headers": headers, "body": body, "isBase64Encoded": False}


def require_sendable(answer: Mapping[str, Any]) -> None:
    """Lambda would drop a larger reply, and answer 502 with no reason."""
    body = answer.get("body") or ""
    if len(body) * _MOST_ESCAPED_BYTES > limits.REPLY_BYTES and len(json.dumps(body)) > limits.REPLY_BYTES:
        raise HarkError(
            f"The reply would be over {limits.REPLY_BYTES:,} bytes, the most that Hark sends. Ask for less.",
            code="reply_too_large",
        )


def invalid_request(problems: Sequence[Mapping[str, Any]]) -> Invalid:
    """From pydantic's errors, without the input that they quote."""
    sentences = [_sentence(problem) for problem in problems[:_SHOWN_PROBLEMS]]
    if len(problems) > _SHOWN_PROBLEMS:
        sentences.append(f"There are {len(problems) - _SHOWN_PROBLEMS} more problems.")
    return Invalid(" ".join(sentences))


def _sentence(problem: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in problem["loc"][1:])[:200] or "The body"
    if problem["type"] == "missing":
        return f"{field} is required."
    if problem["type"] == "extra_forbidden":
        return f"{field} is not a field of this request. Remove it, or check its spelling."
    if problem["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return f"{field} should be a JSON object."
    if problem["type"] == "uuid_parsing":
        return f"{field} should be a UUID."
    return f"{field}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."
