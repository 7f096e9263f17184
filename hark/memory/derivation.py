"""From a finished run's steps to memory. A finish, an import and relearning all come through `learn`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from pgvector import Vector

from hark import learning
from hark.domain.runs import Call, Outcome, Run, Step
from hark.domain.values import canonical, derived_id
from hark.memory.lessons.voting import vote
from hark.memory.recall.index import RecallIndex
from hark.memory.recall.wording import described, one_line
from hark.memory.runs.steps import step_from_row, step_rows
from hark.store.session import Session

_PATH_CALLS = 8
_PATH_CALL_CHARACTERS = 600


def experience_id(run_id: UUID) -> UUID:
    return derived_id("experience", run_id)


def learn(
    tx: Session,
    run: Run,
    index: RecallIndex,
    vector: Vector | None,
    first_interval: timedelta,
    *,
    relearning: bool = False,
) -> None:
    """Replace what a finished run says, under its lock. It is called again when the run or the rules change.

    `relearning`: nothing new has happened, so nothing counts as a probe or as fresh confirmation.
    A run whose experience was invalidated teaches nothing more.
    """
    steps = [step_from_row(row) for row in step_rows(tx, run.workspace_id, run.id)]
    outcome = Outcome.UNKNOWN if run.status == "cancelled" else Outcome(run.status)
    stored = tx.only(
        "store_experience",
        workspace_id=run.workspace_id,
        id=experience_id(run.id),
        scope_id=run.scope_id,
        run_id=run.id,
        outcome=outcome.value,
        content=_experience_content(run, steps),
        created_at=run.finished_at,
    )
    if stored["invalidated_at"] is not None:
        return
    vote(tx, run, steps, first_interval, relearning=relearning)
    if vector is not None:
        index.place(tx, run.workspace_id, experience_id(run.id), vector)


def path_that_worked(steps: Sequence[Step]) -> list[Call]:
    """The last few distinct calls that succeeded and may be shown to another run."""
    path: dict[str, Call] = {}
    for step in reversed(list(learning.before_any_way_round(steps))):
        text = canonical(step.call.to_json())
        if step.worked and len(text) <= _PATH_CALL_CHARACTERS and learning.is_safe(step.call):
            path.setdefault(text, step.call)
            if len(path) == _PATH_CALLS:
                break
    return list(reversed(path.values()))


def _experience_content(run: Run, steps: Sequence[Step]) -> dict[str, Any]:
    path = path_that_worked(steps)
    return {
        "task": one_line(run.task, 300),
        "summary": run.summary and one_line(run.summary, 1_000),
        "findings": list(run.findings[:8]),
        "path": [call.to_json() for call in path],
        "described": described(path),
    }
