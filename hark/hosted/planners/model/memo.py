"""What the planner stores with each decision, from which any process can rebuild the conversation."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from hark.domain.planning import Turn
from hark.domain.values import JsonObject
from hark.hosted.models.messages import Reply, ToolRequest
from hark.hosted.models.schemas import portable_name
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
        # Signed content must go back unchanged, so if it holds a secret, the model gets the plain form.
        native = self.reply.native if _is_harmless(self.reply.native) else None
        reply = {"text": redact(self.reply.text), "requests": requests, "native": native}
        return {_KEY: asdict(self) | {"reply": reply}}

    @classmethod
    def of(cls, turn: Turn) -> Self | None:
        stored: JsonObject | None = turn.decision.memo.get(_KEY)
        if stored is None:
            return None
        reply = stored["reply"]
        requests = [ToolRequest(**request) for request in reply["requests"]]
        return cls(**{**stored, "reply": Reply(reply["text"], requests, native=reply["native"])})


def _is_harmless(native: Any) -> bool:
    """Whether the redactor would leave it alone. A signature is random, and may look like a key."""
    if isinstance(native, list):
        return all(map(_is_harmless, native))
    if isinstance(native, dict):
        return all(
            key.endswith("signature")
            or (redact_value(value) == value if key == "args" else _is_harmless(value))
            for key, value in native.items()
        )
    return bool(redact_value(native) == native)
