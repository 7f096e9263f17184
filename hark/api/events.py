"""Function URL events for requests that did not come through Lambda."""

import base64
import json
import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qs, urlencode
from uuid import uuid4

from hark.api.app import Api
from hark.domain.access import Access
from hark.domain.transport import error_from


def url_event(
    method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes, client: str = "127.0.0.1"
) -> dict[str, Any]:
    """Payload format 2.0, in which repeated headers and parameters are joined with commas."""
    path, _, query = target.partition("?")
    joined: dict[str, str] = {}
    for name, value in headers:
        name = name.lower()
        joined[name] = f"{joined[name]},{value}" if name in joined else value
    parameters = {name: ",".join(values) for name, values in parse_qs(query, keep_blank_values=True).items()}
    return {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "queryStringParameters": parameters,
        "headers": joined,
        "requestContext": {
            "requestId": str(uuid4()),
            "stage": "$default",
            "http": {"method": method, "path": path, "sourceIp": client},
        },
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }


def answer_body(answer: Mapping[str, Any]) -> bytes:
    text: str = answer.get("body") or ""
    return base64.b64decode(text) if answer.get("isBase64Encoded") else text.encode()


class InProcessTransport:
    """The API without a socket, opened by a key or by an `Access` that is already established."""

    def __init__(self, api: Api, credential: str | Access, seconds_left: float = float("inf")) -> None:
        self._api = api
        self._credential = credential
        self._deadline = time.monotonic() + seconds_left

    def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, object] | None = None
    ) -> Any:
        granted = self._credential if isinstance(self._credential, Access) else None
        headers = [] if granted else [("authorization", f"Bearer {self._credential}")]
        parameters = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        payload = b"" if body is None else json.dumps(body, default=str).encode()
        event = url_event(method, f"{path}?{parameters}", headers, payload)
        answer = self._api.handle(event, granted=granted, seconds_left=self._deadline - time.monotonic())
        value = json.loads(answer_body(answer) or "null")
        if answer["statusCode"] >= 400:
            raise error_from(answer["statusCode"], value, answer["headers"].get("Retry-After"))
        return value
