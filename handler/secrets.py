"""The stack's SecureStrings, read together and cached."""

import threading
import time
from collections.abc import Sequence

from handler.telemetry import logger
from hark.aws.stack import Stack
from hark.domain.errors import HarkError, Unavailable


class SsmSecrets:
    """Asks only for `names`, which are the ones that the function's role may read."""

    def __init__(self, stack: Stack, names: Sequence[str], cache_seconds: float) -> None:
        self._stack = stack
        self.names = list(dict.fromkeys(names))
        self._cache_seconds = cache_seconds
        self._values: dict[str, str] | None = None
        self._read_at = 0.0
        self._lock = threading.Lock()

    def get(self, name: str) -> str | None:
        if name not in self.names:
            return None
        with self._lock:
            # Wall-clock time, which keeps running while the process is frozen.
            if self._values is None or abs(time.time() - self._read_at) >= self._cache_seconds:
                self._values, self._read_at = self._fresh_or_last(), time.time()
            return self._values.get(name)

    def _fresh_or_last(self) -> dict[str, str]:
        try:
            return self._stack.read_secrets(self.names)
        except HarkError as error:
            logger.warning("The secrets cannot be read. %s", error.message)
            if self._values is None:
                # AWS's own words name the account and the role, and this reaches callers without a key.
                raise Unavailable("Hark cannot read its secrets. Its log says why.", retry_after=2) from None
            return self._values
