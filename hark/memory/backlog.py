"""Applies runs' changes to the rows that they share, so that finishes need not take turns at them.

A finish that would have to wait for another commits its changes to the scope's backlog. One of those that
did so then applies all that are there at once, and the others return.
"""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from uuid import UUID

from hark.domain.runs import Run
from hark.memory.changes import Changes, Group
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.lessons.judging import Change, Occasion, judge_queued
from hark.memory.queueing import Queue
from hark.memory.recall.index import update_queued_groups
from hark.memory.runs.records import run_from_row
from hark.store.database import Database
from hark.store.session import Session

# After this a finish goes back to its client, and leaves the rest to the next one or to upkeep.
_MOST_SECONDS = 1

Batch = Sequence[tuple[Occasion, Changes]]


def apply(tx: Session, batch: Batch) -> None:
    """The runs are of one scope, and the same thing has happened to each."""
    _queue(batch).wait(tx)
    _apply_queued(tx, batch)


def apply_or_leave(tx: Session, occasion: Occasion, changes: Changes) -> bool:
    """False when they were left in the backlog. Call `work_off` after committing."""
    run, batch = occasion.run, [(occasion, changes)]
    if _queue(batch).is_first(tx):
        _apply_queued(tx, batch)
        return True
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
    tx.execute("add_to_backlog", **where, changes=changes.to_json())
    return False


def cancel_joining(tx: Session, runs: Sequence[Run]) -> set[UUID]:
    """Of one workspace's runs, those that still waited to join a group of experiences, and now will not."""
    if not runs:
        return set()
    where = {"workspace_id": runs[0].workspace_id, "run_ids": [run.id for run in runs]}
    return {row["run_id"] for row in tx.all("cancel_joining_groups", **where)}


def work_off(database: Database, workspace_id: UUID, scope_id: UUID, first_interval: timedelta) -> int:
    """Until the scope's backlog is empty, or another is at work on it. Counts the runs."""
    deadline, done = time.monotonic() + _MOST_SECONDS, 0
    where = {"workspace_id": workspace_id, "scope_id": scope_id}
    while count := database.transaction(partial(_apply_backlog, where=where, first_interval=first_interval)):
        done += count
        if time.monotonic() > deadline:
            break
    return done


def work_off_all(database: Database, first_interval: timedelta) -> int:
    """What a process left behind when it died."""
    scopes = database.all("scopes_with_backlog")
    return sum(work_off(database, **scope, first_interval=first_interval) for scope in scopes)


def _apply_backlog(tx: Session, where: dict[str, UUID], first_interval: timedelta) -> int:
    rows = tx.all("take_backlog", **where) if tx.one("lead_backlog", **where) else []
    batch = [
        (Occasion(run_from_row(row), first_interval, Change.CAST), Changes.from_json(row["changes"]))
        for row in rows
    ]
    if batch:
        apply(tx, batch)
    return len(batch)


def _apply_queued(tx: Session, batch: Batch) -> None:
    workspace_id = batch[0][0].run.workspace_id
    know_how: Counter[UUID] = Counter()
    groups: Counter[Group] = Counter()
    for _, changes in batch:
        know_how.update(changes.know_how)
        groups.update(changes.groups)
    judge_queued(tx, batch)
    judge_know_how(tx, workspace_id, know_how, know_how)
    update_queued_groups(tx, workspace_id, groups)


def _queue(batch: Batch) -> Queue:
    run = batch[0][0].run
    changed = {name for _, each in batch for name in (*each.votes, *each.know_how, *each.groups)}
    return Queue(run.workspace_id, run.scope_id, changed, {key for _, each in batch for key in each.opposed})
