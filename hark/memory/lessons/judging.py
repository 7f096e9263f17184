"""Brings lessons into line with their evidence, after it has been added to, withdrawn or derived again."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum, auto
from typing import Any

from hark.domain.lessons import Claim, Evidence, Lesson, LessonKind, LessonState
from hark.domain.runs import Run, Setting
from hark.memory.changes import Changes, Gain
from hark.memory.lessons import probes
from hark.memory.lessons.audiences import Audience, judge_with_audience
from hark.memory.lessons.mistakes import mistake_of_lesson
from hark.memory.lessons.probes import Schedule
from hark.memory.lessons.rows import advice_digest, evidence_by_lesson, fingerprint_digest, stored_lesson
from hark.memory.queueing import Queue
from hark.store.session import Row, Session, json_list

# Below this many supporting runs, counting them is as quick as keeping a tally.
_TALLIED_FROM = 20
_BELIEVED = (LessonState.ACTIVE, LessonState.HELD)


class Change(Enum):
    """What happened to a run's votes."""

    CAST = auto()
    WITHDRAWN = auto()
    # Derived or weighed again. Nothing new was seen.
    REVISED = auto()


@dataclass(frozen=True)
class Occasion:
    run: Run
    first_interval: timedelta
    change: Change


def judge_again(tx: Session, occasion: Occasion, changed: Collection[str]) -> None:
    """Judge again the lessons under these keys, and count all their evidence afresh."""
    Queue(occasion.run.workspace_id, occasion.run.scope_id, changed).wait(tx)
    judge_queued(tx, [(occasion, Changes(dict.fromkeys(changed, ())))], recount=True)


def judge_queued(tx: Session, batch: Sequence[tuple[Occasion, Changes]], *, recount: bool = False) -> None:
    """Judge once each lesson whose votes these runs of one scope changed, or that they speak against."""
    occasions: dict[str, list[Occasion]] = defaultdict(list)
    gains: dict[str, list[Gain]] = defaultdict(list)
    for occasion, changes in batch:
        for key in {*changes.votes, *changes.opposed}:
            occasions[key].append(occasion)
        for key, gained in changes.votes.items():
            gains[key] += gained
    if not occasions:
        return
    run = batch[0][0].run
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id}
    rows = tx.all("lock_lessons", **where, keys=list(occasions), changed_keys=list(gains))
    if not rows:
        return
    ids = [row["id"] for row in rows]
    evidence = evidence_by_lesson(tx.all("recent_evidence", **where, ids=ids))
    any_held = any(item.claim and item.claim.held for items in evidence.values() for item in items)
    approved = {row["advice_digest"] for row in tx.all("scope_approvals", **where)} if any_held else set()
    judged = json_list(
        _judged(row, evidence[row["id"]], approved, occasions[row["key"]])
        | ({} if recount else _tallies(row, gains[row["key"]]))
        for row in rows
    )
    tx.execute("store_judgements", **where, ids=ids, judged=judged)


def _tallies(row: Row, gains: Sequence[Gain]) -> dict[str, int]:
    """Empty for a lesson that is new, moved or small, whose evidence is counted instead."""
    if row["supporting_runs"] < _TALLIED_FROM:
        return {}
    counted = [gain for gain in gains if gain.at > row["counts_after"]]
    return {
        "supporting_runs": row["supporting_runs"] + sum(gain.runs for gain in counted),
        "calls_lost": row["calls_lost"] + sum(gain.calls_lost for gain in counted),
    }


def next_state(before: LessonState, judged: LessonState | None, change: Change) -> LessonState:
    """`judged` is None when no supporting evidence is left. Only what was once believed can retire."""
    if judged is LessonState.ACTIVE:
        return judged
    if before not in _BELIEVED:
        return before
    fell = judged is None or (change is not Change.CAST and judged is LessonState.CANDIDATE)
    return LessonState.WITHDRAWN if fell else LessonState.REFUTED


def _judged(
    row: Row, evidence: Sequence[Evidence], approved: Collection[str], occasions: Sequence[Occasion]
) -> dict[str, Any]:
    stored = stored_lesson(row)
    lesson = stored.lesson
    supporting = [item for item in evidence if item.claim is not None]
    judgement, audience = judge_with_audience(evidence) if supporting else (None, Audience())
    change = occasions[-1].change
    state = next_state(LessonState(row["state"]), judgement.state if judgement else None, change)
    source = (judgement and judgement.source) or next(iter(supporting), None)
    if source and source.claim:
        lesson = replace(lesson, claim=source.claim, source_run_id=source.run_id)
    if state is LessonState.ACTIVE and lesson.claim.held:
        # What was approved may have left the recent evidence, and still stands while its own run does.
        is_changed = any(stored.lesson.source_run_id == occasion.run.id for occasion in occasions)
        earlier = [] if is_changed else [stored.lesson]
        cleared = _approved_form(lesson, supporting, earlier, approved)
        lesson, state = (cleared, state) if cleared else (lesson, LessonState.HELD)

    claim, schedule = lesson.claim, stored.schedule
    for occasion in occasions:
        schedule = _next_schedule(schedule, state, claim, supporting, occasion)
    return {
        **vars(schedule),
        **vars(audience),
        "id": lesson.id,
        "state": state.value,
        "held_reason": claim.held if state is LessonState.HELD else None,
        "claim": claim.to_json(),
        "mistake": mistake_of_lesson(lesson.key, [claim, *(item.claim for item in supporting if item.claim)]),
        "source_run_id": lesson.source_run_id,
        "fingerprint_digest": fingerprint_digest(claim.failure.fingerprint),
        "silenced_by": [lesson.key, *claim.silenced_by],
        "last_seen_at": supporting[0].at if supporting else lesson.last_seen_at,
        "is_supported": bool(supporting),
    }


def _approved_form(
    lesson: Lesson, supporting: Sequence[Evidence], earlier: Sequence[Lesson], approved: Collection[str]
) -> Lesson | None:
    """The same advice as a person saw and approved it. Another run's version of it has not been seen."""
    others = (replace(lesson, claim=e.claim, source_run_id=e.run_id) for e in supporting if e.claim)
    alike = (form for form in (lesson, *others, *earlier) if form.claim.way == lesson.claim.way)
    return next((form for form in alike if advice_digest(form.claim) in approved), None)


def _next_schedule(
    schedule: Schedule, state: LessonState, claim: Claim, supporting: Sequence[Evidence], occasion: Occasion
) -> Schedule:
    run, change = occasion.run, occasion.change
    if change is Change.REVISED and state is LessonState.WITHDRAWN:
        return schedule  # the rest of its evidence may be yet to come
    if state is not LessonState.ACTIVE or claim.kind is LessonKind.RECOVERY:
        return Schedule()
    supports = any(item.run_id == run.id for item in supporting)
    if change is not Change.REVISED:
        schedule = probes.released(schedule, run.id)
    if schedule.next_probe_at is None or (supports and change is Change.CAST):
        # A lesson that returns because a vote against it was withdrawn was not seen to hold in that run.
        seen_in = Setting() if change is Change.WITHDRAWN else run.setting
        schedule = probes.confirmed(schedule, seen_in, run.now, occasion.first_interval)
    elif supports:
        schedule = probes.seen_in(schedule, run.setting)
    return replace(schedule, runs_to_probe=probes.runs_to_probe(claim, len(supporting)))
