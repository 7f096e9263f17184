"""Why a request to a model gave no usable reply, in the same words for every provider."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

from hark.domain.deadlines import in_time
from hark.hosted.models.messages import Usage
from hark.redaction import redact

T = TypeVar("T")

NOTHING = Usage(0, 0)
_TOO_LONG = re.compile(
    r"(?:input|prompt|request|text|conversation) (?:is )?too long|too many (?:input )?tokens"
    r"|context.(?:length|size|window|limit)|input tokens? (?:count )?(?:\(\d+\) )?exceed"
    r"|exceeds the maximum number of tokens|maximum prompt length",
    re.IGNORECASE,
)


class Trouble(StrEnum):
    """Stored as an attempt's outcome."""

    THROTTLED = "throttled"
    OUTAGE = "outage"
    TIMEOUT = "timeout"
    UNAUTHORIZED = "unauthorized"
    UNKNOWN_MODEL = "unknown_model"
    EMPTY = "empty"
    MALFORMED = "malformed"
    TOO_LONG = "too_long"
    REJECTED = "rejected"
    # The server refused one form of request, and the adapter will use another from now on.
    ADAPTED = "adapted"
    # No request was sent for these two.
    OVER_BUDGET = "over_budget"
    RESTING = "resting"


class ModelFailure(Exception):
    """`usage` is what the request was billed for: nothing if it was refused, None if nobody can tell."""

    def __init__(
        self,
        trouble: Trouble,
        detail: str,
        *,
        fix: str = "",
        retry_after: float | None = None,
        usage: Usage | None = NOTHING,
    ) -> None:
        self.trouble = trouble
        self.detail = " ".join(redact(detail[:4000]).split())[:300].rstrip(".") + "."
        self.fix = fix
        self.retry_after = retry_after
        self.usage = usage
        super().__init__(f"{self.detail} {fix}".strip())


def timed_out(seconds: float) -> ModelFailure:
    return ModelFailure(
        Trouble.TIMEOUT,
        f"No reply within {seconds:.1f} s",
        fix="For a slow model, raise HARK_MODEL_TIMEOUT_SECONDS and the workflow's time limit.",
        usage=None,
    )


def trouble_of_status(status: int) -> Trouble:
    if status in {408, 504}:
        return Trouble.TIMEOUT
    if status in {401, 402, 403}:
        return Trouble.UNAUTHORIZED
    known = {404: Trouble.UNKNOWN_MODEL, 413: Trouble.TOO_LONG, 429: Trouble.THROTTLED}
    return known.get(status, Trouble.OUTAGE if status >= 500 else Trouble.REJECTED)


def is_too_long(message: str) -> bool:
    """One list for all providers, as gateways and Bedrock pass on the words of whoever made the model."""
    return bool(_TOO_LONG.search(message))


def seconds_of(text: object) -> float | None:
    """Reads a Retry-After header ("7") or a protobuf duration ("7.5s")."""
    try:
        seconds = float(str(text).removesuffix("s"))
    except ValueError:
        return None
    return min(seconds, 86_400) if seconds >= 0 else None


def within(seconds: float, request: Callable[[], T]) -> T:
    if (outcome := in_time(request, seconds)) is None:
        raise timed_out(seconds)
    try:
        return outcome()
    except ModelFailure:
        raise
    except Exception as error:
        # Whatever a server sends, the route must be able to move on.
        detail = f"The reply could not be read ({type(error).__name__}: {error})"
        raise ModelFailure(Trouble.OUTAGE, detail, usage=None) from error
