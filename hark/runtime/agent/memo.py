"""What the planner stores with each decision, from which any process can rebuild the conversation."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from hark.domain.planning import Turn
from hark.domain.values import JsonObject
from hark.models.messages import Reply, ToolRequest
from hark.models.schemas import portable_name
from hark.redaction import clean, redact, redact_value

_KEY = "model_turn"


@dataclass(frozen=True)
class Memo:
    model: str
    reply: Reply
    # For each request, the planner's own response, or None where it became one of the decision's calls.
    responses: Sequence[str | None] = ()
    # The response to a reply that made no request.
    remark: str = ""
    # The tools shown so far, when the workflow has too many to show them all.
    offered: Sequence[str] | None = None
    searches: int = 0
    unreadable: int = 0
    # The reply was an answer that failed its checks.
    corrected: bool = False

    def to_json(self) -> dict[str, Any]:
        requests = [
            {
                "name": portable_name(redact(request.name)),
                "arguments": redact_value(request.arguments),
                "id": clean(str(request.id)) if request.id else None,
            }
            for request in self.reply.requests
        ]
        reply = {
            "text": redact(self.reply.text),
            "requests": requests,
            "native": _redacted(self.reply.native),
        }
        return {_KEY: asdict(self) | {"reply": reply}}

    @classmethod
    def of(cls, turn: Turn) -> Self | None:
        stored: JsonObject | None = turn.decision.memo.get(_KEY)
        if stored is None:
            return None
        reply = stored["reply"]
        requests = [ToolRequest(**request) for request in reply["requests"]]
        return cls(**{**stored, "reply": Reply(reply["text"], requests, native=reply["native"])})


def _redacted(native: Any) -> Any:
    """Signatures are opaque, and one changed character would void them."""
    if isinstance(native, list):
        return [_redacted(item) for item in native]
    if not isinstance(native, dict):
        return redact_value(native)
    return {
        key: value if key.endswith("signature") else (redact_value if key == "args" else _redacted)(value)
        for key, value in native.items()
    }
