"""Rate limits that hold across processes."""

import math
import threading
import time
from dataclasses import dataclass
from datetime import timedelta

from hark.domain.errors import OverLimit
from hark.store.database import Database

# That can each take a first share of one window: twice Lambda's default concurrency.
_MOST_PROCESSES = 2_000


@dataclass
class _Share:
    size: int = 0
    left: int = 0
    ends_at: float = 0
    # The window has no more to give, so its row need not be asked again.
    is_last: bool = False


class RateLimiter:
    """Never admits more than the limit in a window.

    A process takes a share of a large limit and spends it from memory, so that most requests cost no
    round trip and no lock. Its share starts small and doubles each time that it is spent, up to a
    hundredth of the limit, so that many processes with little to do cannot hoard the window. Below 200,
    a share is one request and the count is exact.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._shares: dict[str, _Share] = {}

    def admit(self, name: str, limit: int, window: timedelta, message: str) -> None:
        if (seconds := self.take(name, limit, window)) is not None:
            wait = max(1, math.ceil(seconds))
            raise OverLimit(f"{message} Try again in {wait} s.", code="rate_limited", retry_after=wait)

    def take(self, name: str, limit: int, window: timedelta) -> float | None:
        """None when the request may go ahead, or else the seconds until the window ends."""
        if self._spend(name):
            return None
        share = self._share(name)
        if share.is_last:
            return share.ends_at - time.time()
        amount = max(1, min(limit // 100, max(limit // _MOST_PROCESSES, 2 * share.size)))
        row = self._database.only("take_from_rate_window", name=name, window=window, amount=amount)
        # Counted from the statement's start, which can be before the window that it waited for.
        seconds_left: float = min(row["time_left"], window).total_seconds()
        granted = max(0, min(amount, limit - (row["taken"] - amount)))
        if limit >= 200:
            with self._lock:
                left = self._share(name).left + max(0, granted - 1)
                self._shares[name] = _Share(amount, left, time.time() + seconds_left, is_last=not granted)
        return None if granted else seconds_left

    def _share(self, name: str) -> _Share:
        share = self._shares.get(name)
        return share if share and time.time() < share.ends_at else _Share()

    def _spend(self, name: str) -> bool:
        with self._lock:
            share = self._share(name)
            if not share.left:
                return False
            share.left -= 1
            return True
