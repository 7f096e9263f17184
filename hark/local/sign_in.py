"""The sign-in link that `hark serve` prints. It holds a code that works once, and never the key."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from hark.access.keys import Keys
from hark.api.answers import error_answer
from hark.domain.errors import Unauthorized
from hark.local.keys import admin_key

SIGN_IN_PATH = "/local/sign-in"


@dataclass(frozen=True)
class SignIn:
    home: Path
    url: str
    # An unused code is a file here, so that of all the workers only one can use it up.
    folder: Path
    say: Callable[[str], None]

    def offer(self) -> None:
        code = secrets.token_urlsafe(18)
        with suppress(OSError):  # nobody may be reading any more
            self._file(f"Bearer {code}").touch()
            self.say(f"Sign in to the console (the link works once): {self.url}/#sign-in={code}")

    def redeem(self, authorization: str, keys: Keys) -> dict[str, Any]:
        """Give the key for `Bearer CODE`, and print a link for the next browser."""
        try:
            self._file(authorization).unlink()
        except FileNotFoundError:
            spent = "This sign-in link has been used. `hark serve` has printed a new one."
            return error_answer(Unauthorized(spent, code="expired"))
        self.offer()
        headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
        return {
            "statusCode": 200,
            "headers": headers,
            "body": json.dumps({"key": admin_key(keys, self.home)}),
        }

    def _file(self, authorization: str) -> Path:
        return self.folder / sha256(authorization.encode()).hexdigest()
