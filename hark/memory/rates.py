"""Rate limits that hold across processes."""

import math
import threading
import time
from datetime import timedelta

from hark.domain.errors import OverLimit
from hark.store.database import Database


class RateLimiter:
    """Never admits more than the limit in a window.

    A process takes a hundredth of a large limit at a time and spends it from memory, so that most
    requests cost no round trip and no lock. Below 200, that share is one request and the count is exact.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._shares: dict[str, tuple[int, float]] = {}

    def admit(self, name: str, limit: int, window: timedelta, refusal: str) -> None:
        if self._spend(name):
            return
        amount = max(1, limit // 100)
        row = self._database.only("take_from_rate_window", name=name, window=window, amount=amount)
        seconds_left = row["time_left"].total_seconds()
        granted = min(amount, limit - (row["taken"] - amount))
        if granted <= 0:
            wait = max(1, math.ceil(seconds_left))
            raise OverLimit(f"{refusal} Try again in {wait} s.", code="rate_limited", retry_after=wait)
        if granted > 1:
            with self._lock:
                self._shares[name] = (self._left(name) + granted - 1, time.time() + seconds_left)

    def _left(self, name: str) -> int:
        left, ends_at = self._shares.get(name, (0, 0))
        return left if time.time() < ends_at else 0

    def _spend(self, name: str) -> bool:
        with self._lock:
            left = self._left(name)
            if left:
                self._shares[name] = (left - 1, self._shares[name][1])
            return left > 0
