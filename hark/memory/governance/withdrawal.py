"""Takes back what runs taught, when they are invalidated or erased."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from uuid import UUID

from hark.domain.runs import Run
from hark.memory import backlog
from hark.memory.changes import Changes, votes_lost
from hark.memory.knowhow.testimony import testimony_lost
from hark.memory.lessons.judging import Change, Occasion
from hark.memory.recall.index import group_left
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
    for run in runs:
        groups = group_left(run.workspace_id, live[run.id]) if run.id in live else {}
        changes = Changes(votes_lost(voted[run.id]), (), testimony_lost(said[run.id]), groups)
        scopes[run.scope_id].append((Occasion(run, first_interval, Change.WITHDRAWN), changes))
    for scope_id in sorted(scopes):
        backlog.apply(tx, scopes[scope_id])


def _by_run(rows: Iterable[Row]) -> dict[UUID, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["run_id"]].append(row)
    return found
