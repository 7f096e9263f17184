"""How a client reaches the API."""

from collections.abc import Mapping
from typing import Any, Protocol

from hark.domain import errors

_ERRORS: dict[int, type[errors.HarkError]] = {
    400: errors.BadInput,
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.BadInput,
    429: errors.OverLimit,
}


class Transport(Protocol):
    def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, object] | None = None
    ) -> Any:
        """The JSON answer, or the `HarkError` that it stands for. None is left out of a query."""


def error_from(status: int, answer: object, retry_after: str | None = None) -> errors.HarkError:
    fields = answer if isinstance(answer, dict) else {}
    return _ERRORS.get(status, errors.Unavailable)(
        str(fields.get("message") or f"The server answered {status}."),
        code=fields.get("error"),
        retry_after=int(retry_after) if retry_after and retry_after.isdigit() else None,
    )
