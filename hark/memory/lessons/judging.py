"""Brings lessons into line with their evidence, after it has been added to or withdrawn."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID
from zlib import crc32

from hark import learning
from hark.domain.lessons import Claim, Evidence, LessonKind, LessonState
from hark.domain.runs import Run, Setting
from hark.memory.lessons import probes
from hark.memory.lessons.probes import Schedule
from hark.memory.lessons.rows import fingerprint_digest, stored_lesson
from hark.store.session import Row, Session, json_list

# Keys share locks, so that a long run cannot fill the server's lock table.
_LOCKS_PER_SCOPE = 64


@dataclass(frozen=True)
class Occasion:
    """The run whose votes have changed."""

    run: Run
    first_interval: timedelta
    withdrawing: bool = False


def judge_again(
    tx: Session, occasion: Occasion, changed: Collection[str], opposed: Collection[str] = ()
) -> None:
    """Judge again the lessons under `changed` keys, and the active ones under `opposed` keys."""
    if not changed and not opposed:
        return
    _queue(tx, occasion, changed, opposed)
    rows = tx.all(
        "lock_lessons",
        workspace_id=occasion.run.workspace_id,
        scope_id=occasion.run.scope_id,
        keys=[*changed, *opposed],
        changed_keys=list(changed),
    )
    if not rows:
        return
    ids = [row["id"] for row in rows]
    evidence: dict[UUID, list[Evidence]] = defaultdict(list)
    for item in tx.all("recent_evidence", workspace_id=occasion.run.workspace_id, ids=ids):
        claim = item["claim"] and Claim.from_json(item["claim"])
        evidence[item["lesson_id"]].append(Evidence(item["run_id"], item["step"], item["at"], claim))
    settled = json_list(_settled(row, evidence[row["id"]], occasion) for row in rows)
    tx.execute("settle_lessons", workspace_id=occasion.run.workspace_id, ids=ids, settled=settled)


def _queue(tx: Session, occasion: Occasion, changed: Collection[str], opposed: Collection[str]) -> None:
    first = (occasion.run.workspace_id.int ^ occasion.run.scope_id.int) % 2**56 * _LOCKS_PER_SCOPE
    alone, shared = (
        {first + crc32(key.encode()) % _LOCKS_PER_SCOPE for key in keys} for keys in (changed, opposed)
    )
    ids = sorted(alone | shared)
    tx.execute("queue_for_keys", ids=ids, alone=[lock in alone for lock in ids])


def next_state(before: LessonState, judged: LessonState | None, *, withdrawing: bool) -> LessonState:
    """`judged` is None when no supporting evidence is left. Only what was once advised can retire."""
    if judged is LessonState.ACTIVE:
        return judged
    if before is not LessonState.ACTIVE:
        return before
    fell = judged is None or (withdrawing and judged is LessonState.CANDIDATE)
    return LessonState.WITHDRAWN if fell else LessonState.REFUTED


def _settled(row: Row, evidence: Sequence[Evidence], occasion: Occasion) -> dict[str, Any]:
    stored = stored_lesson(row)
    lesson = stored.lesson
    supporting = [item for item in evidence if item.claim is not None]
    judgement = learning.judge(evidence) if supporting else None
    state = next_state(
        LessonState(row["state"]), judgement.state if judgement else None, withdrawing=occasion.withdrawing
    )
    source = (judgement and judgement.source) or next(iter(supporting), None)
    claim = source.claim if source and source.claim else lesson.claim

    schedule = probes.released(stored.schedule, occasion.run.id)
    if state is not LessonState.ACTIVE or claim.kind is LessonKind.RECOVERY:
        schedule = Schedule()
    elif schedule.next_probe_at is None or any(item.run_id == occasion.run.id for item in supporting):
        # A lesson that returns because a vote against it was withdrawn was not seen to hold in that run.
        seen_in = Setting() if occasion.withdrawing else occasion.run.setting
        schedule = probes.confirmed(schedule, seen_in, occasion.run.now, occasion.first_interval)

    return vars(schedule) | {
        "id": lesson.id,
        "state": state.value,
        "claim": claim.to_json(),
        "source_run_id": source.run_id if source else lesson.source_run_id,
        "fingerprint_digest": fingerprint_digest(claim.failure.fingerprint),
        "silenced_by": [lesson.key, *claim.silenced_by],
        "last_seen_at": supporting[0].at if supporting else lesson.last_seen_at,
    }
