"""A worker's hold on a hosted run."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from hark.domain.errors import Unavailable
from hark.domain.runs import Lease
from hark.store.database import Database


def claim(
    database: Database, workspace_id: UUID, run_id: UUID, hold: timedelta, *, seize: bool = False
) -> Lease | None:
    """None when the run has finished, or another worker holds it and `seize` is false."""
    row = database.one("claim_run", workspace_id=workspace_id, run_id=run_id, hold=hold, seize=seize)
    return None if row is None else Lease(workspace_id, run_id, row["epoch"])


def release(database: Database, lease: Lease) -> None:
    database.execute("release_lease", **vars(lease))


@contextmanager
def kept_alive(database: Database, lease: Lease, hold: timedelta, at_most: float) -> Iterator[None]:
    """Extend the lease during a long call. After `at_most` seconds the worker is stuck, and it lapses."""
    done = threading.Event()
    stop_at = time.monotonic() + at_most

    def extend() -> None:
        while not done.wait(hold.total_seconds() / 3) and time.monotonic() < stop_at:
            with suppress(Unavailable):
                database.execute("extend_lease", **vars(lease), hold=hold)

    thread = threading.Thread(target=extend, name="hark-lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
