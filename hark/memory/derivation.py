"""From a finished run's steps to memory. A finish, an import and relearning all come through `learn`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from pgvector import Vector

from hark.domain.runs import Call, Outcome, Run, Step
from hark.domain.values import canonical, derived_id
from hark.learning import trust
from hark.memory import backlog
from hark.memory.knowhow.testimony import Say, testify
from hark.memory.lessons.judging import Change, Occasion
from hark.memory.lessons.voting import vote
from hark.memory.recall.index import RecallIndex
from hark.memory.recall.wording import one_line
from hark.memory.runs.steps import step_from_row, step_rows
from hark.redaction.personal import mask_personal, mask_personal_call, mask_personal_value
from hark.store.session import Session

_SUMMARY_CHARACTERS = 1_800
_PROPOSALS = (trust.Hold.CHANGES, trust.Hold.UNKNOWN_EFFECT, trust.Hold.NOT_DONE)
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
    stated: Mapping[UUID, Say] | None = None,
    may_wait: bool = True,
) -> bool:
    """Replace what a finished run says, under its lock. It is called again when the run or the rules change.

    `relearning`: nothing new has happened, so nothing counts as a probe or as fresh confirmation.
    A run whose experience was invalidated teaches nothing more. False when it did not wait for other runs,
    and left its changes in the backlog.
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
        return True
    changes, succession = vote(tx, run, steps, relearning=relearning)
    changes = replace(changes, know_how=testify(tx, run, steps, stated, relearning=relearning))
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


def path_that_worked(steps: Sequence[Step], context: trust.Context) -> list[Call]:
    """The last few distinct calls that succeeded and may be shown to another run."""
    path: dict[str, Call] = {}
    for step in reversed(list(trust.before_any_way_round(steps))):
        text = canonical(step.call.to_json())
        if step.worked and len(text) <= _PATH_CALL_CHARACTERS and not trust.why_call_held(step.call, context):
            path.setdefault(text, mask_personal_call(step.call))
            if len(path) == _PATH_CALLS:
                break
    return list(reversed(path.values()))


def _summary_to_tell(summary: str, context: trust.Context, *, has_findings: bool) -> str | None:
    """A summary is what an agent states, so it loses the sentences that would be held as facts.

    A finding keeps its fix, which is a change that nobody has made yet, and may replace an index.
    """

    def may_tell(sentence: str) -> bool:
        judged = sentence.replace("DROP INDEX", "REINDEX INDEX") if has_findings else sentence
        hold = trust.why_sentence_held(judged, context)
        return hold is None or (has_findings and hold in _PROPOSALS)

    sentences = re.split(r"(?<=\w[.!?])\s+(?=[A-Z])|\n+", mask_personal(summary)[: 2 * _SUMMARY_CHARACTERS])
    told: list[str] = []
    for sentence in filter(may_tell, sentences):
        told += sentence.split()
        if len(" ".join(told)) > _SUMMARY_CHARACTERS:
            break
    return one_line(" ".join(told), _SUMMARY_CHARACTERS) or None


def _experience_content(run: Run, steps: Sequence[Step]) -> dict[str, Any]:
    context = trust.Context.of(run.task, steps)
    path = path_that_worked(steps, context)
    return {
        "task": one_line(mask_personal(run.task), 300),
        "summary": run.summary and _summary_to_tell(run.summary, context, has_findings=bool(run.findings)),
        "findings": mask_personal_value(run.findings[:8]),
        "path": [call.to_json() for call in path],
    }
