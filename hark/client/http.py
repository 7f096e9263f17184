"""The API over HTTP, with the standard library alone."""

import http.client
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

from hark.client.transport import error_from
from hark.domain.errors import SetupError, Unavailable


class HttpTransport:
    def __init__(self, url: str, key: str | None, timeout: float = 300) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise SetupError("HARK_URL should begin with http:// or https:// and name a host.")
        if not key:
            raise SetupError("HARK_URL is set and HARK_API_KEY is not. `hark keys create` makes a key.")
        self._key = key
        self._timeout = timeout

    def request(
        self, method: str, path: str, body: object = None, query: Mapping[str, object] | None = None
    ) -> Any:
        parameters = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        target = self._url.path.rstrip("/") + path + (f"?{parameters}" if parameters else "")
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = kind(self._url.hostname or "", self._url.port, timeout=self._timeout)
        try:
            connection.request(
                method, target, None if body is None else json.dumps(body, default=str), headers
            )
            response = connection.getresponse()
            answer = json.loads(response.read() or "null")
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise Unavailable(f"No answer from Hark at {self._url.hostname}: {error}") from error
        finally:
            connection.close()
        if response.status >= 300:
            raise error_from(response.status, answer, response.getheader("Retry-After"))
        return answer
