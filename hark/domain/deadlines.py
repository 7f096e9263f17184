"""Holds blocking work to the clock. Hooks load this, so it imports next to nothing.

A socket's timeout covers neither a name lookup nor an answer that trickles, and users' code has none. So
the work runs in a thread, which is left behind if it is late.
"""

import _thread
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Future
    from typing import Any, TypeVar

    T = TypeVar("T")


def in_time(
    work: "Callable[[], T]",
    seconds: float,
    *,
    unless: "Future[Any] | None" = None,
    discard: "Callable[[T], object] | None" = None,
) -> "Callable[[], T] | None":
    """A function that returns what the work returned, or raises what it raised. None if it was late.

    The wait also ends when `unless` is done. A result that nobody waited for goes to `discard`.
    """
    # The first entry decides: the work's outcome, or None from a caller that gave up.
    ends: list[Callable[[], T] | None] = []
    waiting = _thread.allocate_lock()
    waiting.acquire()

    def wake(_: object = None) -> None:
        with suppress(RuntimeError):  # woken already
            waiting.release()

    def attempt() -> None:
        try:
            result = work()
        except BaseException as error:
            ends.append(_raising(error))
        else:
            ends.append(lambda: result)
            if discard and ends[0] is None:
                discard(result)
        wake()

    _thread.start_new_thread(attempt, ())
    if unless is not None:
        unless.add_done_callback(wake)
    waiting.acquire(timeout=min(max(seconds, 0), _thread.TIMEOUT_MAX))
    ends.append(None)
    return ends[0]


def _raising(error: BaseException) -> "Callable[[], Any]":
    # Given up when raised, or its traceback would keep it, and all that the work used, in a cycle.
    held = [error]

    def outcome() -> None:
        raise held.pop()

    return outcome
