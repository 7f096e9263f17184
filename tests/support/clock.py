"""The time that the store spends waiting, counted and not measured, so that a busy machine adds none."""

import threading
import time
from types import SimpleNamespace

import psycopg
import pytest

from hark.domain.deadlines import in_time
from hark.store import connection, database

_MOMENT_SECONDS = 0.05
_PATIENCE_SECONDS = 120


class _Thread(threading.local):
    def __init__(self):
        self.waits = []
        # How long the next request stands in line for a connection.
        self.queued = 0


class Clock:
    """A wait on a database that is `silent()` times out at once and counts its whole bound. Others are free.

    Install it before the `Database` is made. Each thread has its own time.
    """

    def __init__(self, monkeypatch, silent=lambda: False):
        self._silent = silent
        self.thread = _Thread()
        clock, driver_wait = self, psycopg.Connection.wait

        def wait(self, gen, interval=0.1, timeout=None):
            return driver_wait(self, gen, interval, clock._real_timeout("answer", timeout))

        def opening(work, seconds, **options):
            return in_time(work, clock._real_timeout("connection", seconds), **options)

        class Slots(threading.BoundedSemaphore):
            def acquire(self, timeout=None):
                queued, clock.thread.queued = clock.thread.queued, 0
                if queued:
                    clock._count("turn", timeout and min(timeout, queued))
                return queued <= timeout and super().acquire(timeout=_PATIENCE_SECONDS)

        counted = SimpleNamespace(
            monotonic=lambda: self.now, sleep=lambda seconds: self._count("retry", seconds), time=time.time
        )
        monkeypatch.setattr(psycopg.Connection, "wait", wait)
        monkeypatch.setattr(connection, "in_time", opening)
        monkeypatch.setattr(database, "threading", SimpleNamespace(BoundedSemaphore=Slots))
        monkeypatch.setattr(database, "time", counted)

    @property
    def now(self):
        return sum(seconds for _, seconds in self.thread.waits)

    @property
    def waited_for(self):
        return [what for what, _ in self.thread.waits]

    def restart(self, queued=0):
        self.thread.waits, self.thread.queued = [], queued

    def _count(self, what, seconds):
        if seconds is None:
            pytest.fail(f"The wait for the {what} has no bound.")
        self.thread.waits.append((what, seconds))

    def _real_timeout(self, what, timeout):
        if not self._silent():
            return _PATIENCE_SECONDS
        self._count(what, timeout)
        return _MOMENT_SECONDS
