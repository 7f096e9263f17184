"""Derives a scope's memory again from its steps, oldest run first, each run in a transaction of its own.

The scope's row holds the place reached, so any process can carry on, and two at once take turns.
"""

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from uuid import UUID

from hark import learning
from hark.domain.errors import Unavailable
from hark.memory.derivation import learn
from hark.memory.runs.records import lock_run
from hark.memory.runs.steps import read_steps_again
from hark.memory.service import Memory
from hark.redaction import redact
from hark.store.database import Database, Duplicate
from hark.store.session import Row, Session

logger = logging.getLogger(__name__)


def request_relearning(database: Database, workspace_id: UUID) -> None:
    """Mark every scope of the workspace, unless some are still marked: those are finished first."""
    database.execute("request_relearning", workspace_id=workspace_id, version=str(learning.VERSION))


def runs_left(database: Database, workspace_id: UUID) -> int:
    row = database.only("runs_to_relearn", workspace_id=workspace_id, version=str(learning.VERSION))
    return int(row["runs"])


def relearn(
    memory: Memory,
    workspace_id: UUID | None = None,
    *,
    seconds: float = math.inf,
    progress: Callable[[], None] = lambda: None,
) -> int:
    """Work on the scopes that are marked or have other rules, in one workspace or all. Counts the runs."""
    deadline, done = time.monotonic() + seconds, 0
    for scope in memory.database.all(
        "outdated_scopes", workspace_id=workspace_id, version=str(learning.VERSION)
    ):
        while _advance(memory, scope):
            done += 1
            progress()
            if time.monotonic() >= deadline:
                return done
    return done


def _advance(memory: Memory, scope: Row) -> bool:
    """False once the scope has no run left."""
    where = {**scope, "version": str(learning.VERSION)}
    attempted: list[Row] = []

    def take_next(tx: Session, skipping: UUID | None = None) -> bool:
        place = tx.one("lock_relearning", **where)
        if place is None:
            return False
        run = tx.one("next_run_to_relearn", **where, **place)
        if run is None:
            tx.execute("finish_relearning", **where)
            return False
        attempted.append(run)
        if run["id"] != skipping:
            _relearn_run(tx, memory, scope["workspace_id"], run["id"])
        tx.execute("advance_relearning", **where, **run)
        return True

    try:
        try:
            return memory.database.transaction(take_next)
        except Duplicate:  # a finishing run opened a lesson under a key that another was moving to
            return memory.database.transaction(take_next)
    except Unavailable:
        raise
    except Exception as error:
        if not attempted:
            raise
        # One run that the rules cannot read must not keep all later ones from being learned.
        run_id = attempted[-1]["id"]
        logger.error("Run %s keeps its old memory: %s", run_id, redact(f"{type(error).__name__}: {error}"))
        return memory.database.transaction(partial(take_next, skipping=run_id))


def _relearn_run(tx: Session, memory: Memory, workspace_id: UUID, run_id: UUID) -> None:
    run = lock_run(tx, workspace_id, run_id)
    if run.erased_at is not None:
        return
    run = read_steps_again(tx, run)
    if run.status != "running":
        learn(tx, run, memory.index, None, memory.probe_after, relearning=True)
