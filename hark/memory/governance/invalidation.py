"""What a person decides about a memory.

An invalidated one is out of use at once, and stays readable. Invalidating twice keeps the first reason.
"""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from hark.access.audit import record_audit, record_audits
from hark.domain.access import Access
from hark.domain.errors import NotFound
from hark.domain.lessons import Claim, LessonState
from hark.memory.governance.withdrawal import take_back
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.lessons.judging import Change, Occasion, judge_again
from hark.memory.lessons.rows import advice_digest
from hark.memory.runs.records import get_run, run_from_row
from hark.store.session import Session


def invalidate_experience(
    tx: Session, access: Access, experience_id: UUID, reason: str, first_interval: timedelta
) -> None:
    """Also withdraws its run's evidence, so a lesson left with none falls."""
    experience = tx.one("lock_experience", workspace_id=access.workspace_id, id=experience_id)
    if experience is None:
        raise NotFound(f"There is no experience {experience_id} in this workspace.")
    invalidate_runs(tx, access, [experience["run_id"]], reason, first_interval)


def invalidate_runs(
    tx: Session, access: Access, run_ids: Sequence[UUID], reason: str, first_interval: timedelta
) -> None:
    locked = tx.all("lock_experiences", workspace_id=access.workspace_id, run_ids=list(run_ids))
    if not (live := [row for row in locked if row["invalidated_at"] is None]):
        return
    where = {"workspace_id": access.workspace_id, "run_ids": [row["run_id"] for row in live]}
    tx.execute("invalidate_experiences", **where, reason=reason)
    take_back(
        tx,
        [run_from_row(row) for row in tx.all("get_runs", **where)],
        first_interval,
        votes=tx.all("withdraw_votes", **where),
        testimony=tx.all("withdraw_testimony", **where, withdrawn=True),
        experiences=live,
    )
    record_audits(tx, access, "experience_invalidated", [row["id"] for row in live], reason)


def invalidate_lesson(tx: Session, access: Access, lesson_id: UUID, reason: str) -> None:
    related = tx.all("lesson_with_siblings", workspace_id=access.workspace_id, id=lesson_id)
    if not related:
        raise NotFound(f"There is no lesson {lesson_id} in this workspace.")
    ids = [row["id"] for row in related]
    for row in tx.all("invalidate_lessons", workspace_id=access.workspace_id, ids=ids, reason=reason):
        record_audit(tx, access, "lesson_invalidated", row["id"], reason)


def approve_lesson(
    tx: Session, access: Access, lesson_id: UUID, reason: str | None, first_interval: timedelta
) -> None:
    """Lets held advice reach runs, as it now reads. A lesson that is not held stays as it is."""
    where = {"workspace_id": access.workspace_id, "id": lesson_id}
    lesson = tx.one("get_lesson", **where)
    if lesson is None:
        raise NotFound(f"There is no lesson {lesson_id} in this workspace.")
    if lesson["state"] != LessonState.HELD:
        return
    digest = advice_digest(Claim.from_json(lesson["claim"]))
    tx.execute("add_approval", **where, scope_id=lesson["scope_id"], advice_digest=digest)
    keys = [row["key"] for row in tx.all("lesson_with_siblings", **where)]
    source = get_run(tx, access.workspace_id, lesson["source_run_id"])
    judge_again(tx, Occasion(source, first_interval, Change.REVISED), keys)
    record_audit(tx, access, "lesson_approved", lesson["id"], reason)


def invalidate_know_how(tx: Session, access: Access, memory_id: UUID, reason: str) -> None:
    """Unlike a lesson, a recipe or a fact stays invalidated however many runs bear it out afterwards."""
    row = tx.one("lock_know_how", workspace_id=access.workspace_id, ids=[memory_id])
    if row is None:
        raise NotFound(f"There is no recipe or fact {memory_id} in this workspace.")
    if tx.execute("invalidate_know_how", workspace_id=access.workspace_id, id=memory_id, reason=reason):
        judge_know_how(tx, access.workspace_id, [memory_id])
        record_audit(tx, access, f"{row['kind']}_invalidated", memory_id, reason)
    if row["successor_id"]:
        invalidate_know_how(tx, access, row["successor_id"], reason)


def invalidate_note(tx: Session, access: Access, note_id: UUID, reason: str) -> None:
    if tx.execute("invalidate_note", workspace_id=access.workspace_id, id=note_id, reason=reason):
        record_audit(tx, access, "note_invalidated", note_id, reason)
