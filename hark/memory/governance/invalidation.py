"""Takes a memory out of use at once, and keeps it readable. Invalidating twice keeps the first reason."""

from datetime import timedelta
from uuid import UUID

from hark.access.audit import record_audit
from hark.domain.access import Access
from hark.domain.errors import NotFound
from hark.memory.lessons.judging import Occasion, judge_again
from hark.memory.recall.index import leave_group
from hark.memory.runs.records import get_run
from hark.store.session import Session


def invalidate_experience(
    tx: Session, access: Access, experience_id: UUID, reason: str, first_interval: timedelta
) -> None:
    """Also withdraws its run's evidence, so a lesson left with none falls."""
    workspace_id = access.workspace_id
    experience = tx.one("lock_experience", workspace_id=workspace_id, id=experience_id)
    if experience is None:
        raise NotFound(f"There is no experience {experience_id} in this workspace.")
    if experience["invalidated_at"] is not None:
        return
    tx.execute("invalidate_experience", workspace_id=workspace_id, id=experience_id, reason=reason)
    run = get_run(tx, workspace_id, experience["run_id"])
    keys = [row["key"] for row in tx.all("withdraw_votes", workspace_id=workspace_id, run_id=run.id)]
    judge_again(tx, Occasion(run, first_interval, withdrawing=True), keys)
    leave_group(tx, workspace_id, experience)
    record_audit(tx, access, "experience_invalidated", experience_id, reason)


def invalidate_lesson(tx: Session, access: Access, lesson_id: UUID, reason: str) -> None:
    related = tx.all("lesson_with_siblings", workspace_id=access.workspace_id, id=lesson_id)
    if not related:
        raise NotFound(f"There is no lesson {lesson_id} in this workspace.")
    ids = [row["id"] for row in related]
    for row in tx.all("invalidate_lessons", workspace_id=access.workspace_id, ids=ids, reason=reason):
        record_audit(tx, access, "lesson_invalidated", row["id"], reason)


def invalidate_note(tx: Session, access: Access, note_id: UUID, reason: str) -> None:
    if tx.execute("invalidate_note", workspace_id=access.workspace_id, id=note_id, reason=reason):
        record_audit(tx, access, "note_invalidated", note_id, reason)
