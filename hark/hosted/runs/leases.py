"""A worker's hold on a hosted run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from hark.domain.errors import Unavailable
from hark.domain.runs import Lease
from hark.store.database import Database

_NOTICE_SECONDS = 1


def claim(
    database: Database, workspace_id: UUID, run_id: UUID, hold: timedelta, *, seize: bool = False
) -> Lease | None:
    """None when the run has finished, or another worker holds it and `seize` is false."""
    row = database.one("claim_run", workspace_id=workspace_id, run_id=run_id, hold=hold, seize=seize)
    return None if row is None else Lease(workspace_id, run_id, row["epoch"])


def release(database: Database, lease: Lease) -> None:
    database.execute("release_lease", **vars(lease))


@contextmanager
def kept_alive(
    database: Database, lease: Lease, hold: timedelta, at_most: float, on_loss: Callable[[], None]
) -> Iterator[None]:
    """Extend the lease during a long call. After `at_most` seconds the worker is stuck, and it lapses.

    Failing to extend it is how a worker learns that another process has cancelled the run.
    """
    done = threading.Event()
    stop_at = time.monotonic() + at_most

    def extend() -> None:
        while not done.wait(min(hold.total_seconds() / 3, _NOTICE_SECONDS)) and time.monotonic() < stop_at:
            with suppress(Unavailable):
                if not database.execute("extend_lease", **vars(lease), hold=hold):
                    on_loss()
                    return

    thread = threading.Thread(target=extend, name="hark-lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
