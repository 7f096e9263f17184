"""Takes back what runs taught, when they are invalidated or erased, and judges again what stood on it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from hark.domain.access import Access
from hark.domain.runs import Run
from hark.memory import backlog
from hark.memory.changes import Changes, votes_lost
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.knowhow.testimony import testimony_lost
from hark.memory.lessons.judging import Change, Occasion, judge_again
from hark.memory.recall.index import group_left
from hark.memory.runs.records import get_run
from hark.store.session import Row, Session


def take_back(
    tx: Session,
    runs: Sequence[Run],
    first_interval: timedelta,
    *,
    votes: Iterable[Row],
    testimony: Iterable[Row],
    experiences: Iterable[Row],
) -> None:
    """From the rows that were withdrawn or deleted, and the experiences as they were before."""
    voted, said = _by_run(votes), _by_run(testimony)
    live = {row["run_id"]: row for row in experiences if row["invalidated_at"] is None}
    scopes: dict[UUID, list[tuple[Occasion, Changes]]] = defaultdict(list)
    # An empty group has no row to hold a debt, so a run that its group has yet to count just never joins.
    uncounted = backlog.cancel_joining(tx, [run for run in runs if run.id in live])
    for run in runs:
        groups = group_left(run.workspace_id, live[run.id]) if run.id in live else {}
        if run.id in uncounted:
            groups = dict.fromkeys(groups, 0)
        changes = Changes(votes_lost(voted[run.id]), (), testimony_lost(said[run.id]), groups)
        scopes[run.scope_id].append((Occasion(run, first_interval, Change.WITHDRAWN), changes))
    for scope_id in sorted(scopes):
        backlog.apply(tx, scopes[scope_id])
        judge_copies(tx, scopes[scope_id][0][0].run, first_interval)


def _by_run(rows: Iterable[Row]) -> dict[UUID, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["run_id"]].append(row)
    return found


def judge_lessons(
    tx: Session, access: Access, lesson: Row, keys: Collection[str], first_interval: timedelta
) -> None:
    """After a person's decision, in the scope of `lesson`."""
    run = replace(get_run(tx, access.workspace_id, lesson["source_run_id"]), scope_id=lesson["scope_id"])
    judge_again(tx, Occasion(run, first_interval, Change.REVISED), keys)


def judge_copies(tx: Session, run: Run, first_interval: timedelta) -> None:
    """What was promoted from the run's scope stands on its evidence too."""
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id}
    copies = tx.all("lessons_promoted_from", **where)
    for each in copies:
        there = replace(run, scope_id=each["scope_id"])
        judge_again(tx, Occasion(there, first_interval, Change.WITHDRAWN), each["keys"])
    judge_know_how(tx, run.workspace_id, [row["id"] for row in tx.all("know_how_promoted_from", **where)])
