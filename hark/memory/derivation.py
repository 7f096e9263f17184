"""From a finished run's steps to memory. A finish, an import and relearning all come through `learn`."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from pgvector import Vector

from hark.domain.runs import Outcome, Run
from hark.domain.values import derived_id
from hark.memory import backlog
from hark.memory.knowhow.testimony import Say, testify
from hark.memory.lessons.judging import Change, Occasion
from hark.memory.lessons.mistakes import record_mistakes
from hark.memory.lessons.voting import vote
from hark.memory.recall.index import RecallIndex
from hark.memory.runs.steps import step_from_row, step_rows
from hark.memory.study import Study, study_run
from hark.store.session import Session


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
    stated: Mapping[UUID, Say] | None = None,
    may_wait: bool = True,
    study: Study | None = None,
    has_voted: bool = True,
) -> bool:
    """Replace what a finished run says, under its lock. It is called again when the run or the rules change.

    `relearning`: nothing new has happened, so nothing counts as a probe or as fresh confirmation.
    A run whose experience was invalidated teaches nothing more. False when it did not wait for other runs,
    and left its changes in the backlog. `study` is of the run as it is stored, where the caller has one.
    A run that was under way until now has not voted, so there are no votes to take back.
    """
    steps = [step_from_row(row) for row in step_rows(tx, run.workspace_id, run.id)]
    study = study or study_run(run.task, steps, run.summary, run.findings, run.origin.user)
    outcome = Outcome.UNKNOWN if run.status == "cancelled" else Outcome(run.status)
    stored = tx.only(
        "store_experience",
        workspace_id=run.workspace_id,
        id=experience_id(run.id),
        scope_id=run.scope_id,
        run_id=run.id,
        outcome=outcome.value,
        content=study.experience,
        created_at=run.finished_at,
    )
    if stored["invalidated_at"] is not None:
        return True
    record_mistakes(tx, run, steps, study.mistakes, relearning=relearning)
    changes, succession = vote(tx, run, steps, study.votes, relearning=relearning, has_voted=has_voted)
    changes = replace(
        changes, know_how=testify(tx, run, steps, stated, relearning=relearning, work=study.work)
    )
    if vector is not None or index.could_not_read(run.task):
        groups = index.assign(tx, run.workspace_id, stored | {"user": run.origin.user}, vector)
        changes = replace(changes, groups=groups)

    occasion = Occasion(run, first_interval, Change.REVISED if relearning else Change.CAST)
    if not may_wait:
        return backlog.apply_or_leave(tx, occasion, changes)
    backlog.apply(tx, [(occasion, changes)])
    if succession:
        succession.name_successors()
    return True
