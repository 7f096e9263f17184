"""The SDK's line to Hark. It turns any trouble into one warning, and retries in the background."""

import logging
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from hark.client import launching
from hark.client.destination import START_SECONDS, Destination
from hark.client.outbox import Outbox
from hark.discovery import local_key, running_servers
from hark.domain.errors import HarkError
from hark.redaction import redact

logger = logging.getLogger("hark")

T = TypeVar("T")

# Trouble after this much quiet is a new outage, and is worth a new warning.
_QUIET_SECONDS = 300
_LONGEST_PAUSE_SECONDS = 30


class Link:
    def __init__(self, destination: Destination, timeout: float) -> None:
        self._alarm = _Alarm()
        self.outbox = Outbox(destination, timeout, self._alarm.ring)
        self._connected = False
        self._retrier: threading.Thread | None = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Whatever goes wrong in the block, the agent goes on."""
        try:
            yield
        except Exception as error:
            self._alarm.ring(error)

    def connect(self) -> None:
        """Start the local server if need be, and wait for it. Later restarts are never waited for."""
        destination = self.outbox.destination
        if self._connected or destination.url:
            return
        with self.guarded():
            is_first_start = local_key(destination.home) is None and not running_servers(destination.home)
            if is_first_start and launching.may_start() and sys.stderr and sys.stderr.isatty():
                print(
                    f"Setting up Hark's local server, once. Waiting up to {START_SECONDS} s.", file=sys.stderr
                )
            destination.start()
        self._connected = True

    def send(self, run_id: str, kind: str, body: dict[str, Any]) -> dict[str, Any] | None:
        answer = self.outbox.send(run_id, kind, body)
        # A start is the moment to notice what an earlier process left behind.
        is_due = answer is None or kind == "start"
        if is_due and not (self._retrier and self._retrier.is_alive()) and self.outbox.waiting():
            self._retrier = threading.Thread(
                target=_retry, args=(weakref.ref(self), answer is None), name="hark-spool", daemon=True
            )
            self._retrier.start()
        return answer

    def flush(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self.guarded():
            while True:
                self.outbox.catch_up(deadline - time.monotonic(), when_resting=True)
                if not self.outbox.waiting():
                    return True
                if (left := deadline - time.monotonic()) <= 0:
                    break
                time.sleep(min(0.2, left))
        return False


async def off_the_loop(work: Callable[[], T]) -> T:
    """In a thread of its own: the loop's shared pool may be full of the agent's slow tools."""
    import asyncio
    from concurrent.futures import Future

    future: Future[T] = Future()
    # Marked as running, so that a cancelled task does not call off the recording of a call that happened.
    future.set_running_or_notify_cancel()

    def attempt() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    try:
        loop = asyncio.get_running_loop()
        threading.Thread(target=attempt, name="hark").start()
    except RuntimeError:  # another kind of loop, or no more threads
        return work()
    return await asyncio.wrap_future(future, loop=loop)


class _Alarm:
    def __init__(self) -> None:
        self._last_rung: float | None = None
        self._lock = threading.Lock()

    def ring(self, error: Exception) -> None:
        with self._lock:
            previous, self._last_rung = self._last_rung, time.monotonic()
            is_new = previous is None or self._last_rung - previous > _QUIET_SECONDS
        cause = error.message if isinstance(error, HarkError) else f"{type(error).__name__}: {error}"
        logger.log(
            logging.WARNING if is_new else logging.DEBUG,
            "The agent goes on without Hark for now. %s",
            redact(cause[:2000]),
        )


def _retry(reference: "weakref.ref[Link]", after_trouble: bool) -> None:
    """Until nothing waits, or nobody uses the link any more."""
    pause = 1.0 if after_trouble else 0.0
    while True:
        time.sleep(pause)
        if (link := reference()) is None:
            return
        with link.guarded():
            link.outbox.catch_up(_LONGEST_PAUSE_SECONDS)
            if not link.outbox.waiting():
                return
        del link
        pause = min(max(1.0, 2 * pause), _LONGEST_PAUSE_SECONDS)
