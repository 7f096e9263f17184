"""The sign-in link that `hark serve` prints. It holds a code that works once, and never the key."""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hark.api.answers import error_answer
from hark.domain.errors import Unauthorized

SIGN_IN_PATH = "/local/sign-in"


class SignIn:
    def __init__(self, key: str, say: Callable[[str], None]) -> None:
        self._key = key
        self._say = say
        self._code = secrets.token_urlsafe(18)
        self._lock = threading.Lock()

    def offer(self, url: str) -> None:
        with suppress(OSError):  # nobody may be reading any more
            self._say(f"Sign in to the console (the link works once): {url}/#sign-in={self._code}")

    def redeem(self, authorization: str, url: str) -> dict[str, Any]:
        """Give the key for `Bearer CODE`, and print a link for the next browser."""
        with self._lock:
            if not secrets.compare_digest(
                authorization.encode(errors="replace"), f"Bearer {self._code}".encode()
            ):
                spent = "This sign-in link has been used. `hark serve` has printed a new one."
                return error_answer(Unauthorized(spent, code="expired"))
            self._code = secrets.token_urlsafe(18)
            self.offer(url)
        headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
        return {"statusCode": 200, "headers": headers, "body": json.dumps({"key": self._key})}
