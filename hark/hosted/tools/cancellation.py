"""Lets a run that is cancelled end what its tool has started."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Lock

from hark.domain.errors import LeaseLost


class Cancellation:
    def __init__(self) -> None:
        # Done once every running call has been told to stop.
        self.signal: Future[None] = Future()
        self._stops: list[Callable[[], object]] = []
        self._lock = Lock()

    def cancel(self) -> None:
        """Stops the calls from this thread, so that none outlives a process that is about to exit."""
        with self._lock:
            if self.signal.done():
                return
            for stop in self._stops:
                with suppress(Exception):
                    stop()
            self.signal.set_result(None)

    def check(self) -> None:
        if self.signal.done():
            raise LeaseLost("The run was cancelled, or another worker has taken it over.")

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Inside, a cancellation calls `stop`. If it came before, nothing inside is run."""
        with self._lock:
            if self.signal.done():
                stop()
                raise InterruptedError("The run was cancelled.")
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.remove(stop)


_CURRENT: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def current_cancellation() -> Cancellation:
    """Outside a run, one that never comes."""
    return _CURRENT.get() or Cancellation()


@contextmanager
def cancellable() -> Iterator[Cancellation]:
    """Covers the tools that are called inside. Leaving, even by an interrupt, stops any that still runs.

    One inside another, as a child run's is, is cancelled with it.
    """
    cancellation, outer = Cancellation(), current_cancellation()
    outer.check()
    token = _CURRENT.set(cancellation)
    try:
        with outer.stopping(cancellation.cancel):
            yield cancellation
    finally:
        _CURRENT.reset(token)
        cancellation.cancel()
