"""Takes a memory out of use, at once. It stays readable, and invalidating it twice keeps the first reason."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from hark.access.audit import record_audit, record_audits
from hark.domain.access import Access
from hark.domain.errors import NotFound
from hark.memory.analytics.memories import find_memory, memory_rows
from hark.memory.governance.withdrawal import take_back
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.runs.records import run_from_row
from hark.store.session import Row, Session


def invalidate(
    tx: Session, access: Access, memory_id: UUID, reason: str, first_interval: timedelta
) -> list[Row]:
    """The memory, whole, and its copies in other environments. Gives the other memories that went with it."""
    memory = find_memory(tx, access, memory_id)
    if memory["state"] == "invalidated":
        return []
    where = {"workspace_id": access.workspace_id}

    def standing() -> set[UUID]:
        return {row["id"] for row in tx.all("standing_memory_ids", **where, scope_id=memory["scope_id"])}

    before = standing()
    if memory["kind"] == "experience":
        invalidate_experience(tx, access, memory["id"], reason, first_interval)
    else:
        for each in (memory, *copies_of(tx, access, memory)):
            _take_out(tx, access, each, each["ids"], reason)
    fallen = memory_rows(tx, access, list(before - standing() - set(memory["ids"])))
    return [row for row in fallen if not row["in_use"] and row["state"] != "held"]


def invalidate_lesson(tx: Session, access: Access, lesson_id: UUID, reason: str) -> None:
    """Only the lessons of its kind: a memory's warning can stay when its recovery goes."""
    lesson = tx.one("get_lesson", workspace_id=access.workspace_id, id=lesson_id)
    if lesson is None:
        raise NotFound(f"There is no lesson {lesson_id} in this workspace.")
    memory = find_memory(tx, access, lesson["id"])
    for each in (memory, *copies_of(tx, access, memory)):
        lessons = tx.all("lock_lessons_by_id", workspace_id=access.workspace_id, ids=each["ids"])
        ids = [row["id"] for row in lessons if row["kind"] == lesson["kind"]]
        _take_out(tx, access, each | {"id": lesson["id"]} if each is memory else each, ids, reason)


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
    tx.execute("withdraw_mistakes", **where)
    take_back(
        tx,
        [run_from_row(row) for row in tx.all("get_runs", **where)],
        first_interval,
        votes=tx.all("withdraw_votes", **where),
        testimony=tx.all("withdraw_testimony", **where, withdrawn=True),
        experiences=live,
    )
    record_audits(tx, access, "experience_invalidated", [row["id"] for row in live], reason, repeatable=True)


def copies_of(tx: Session, access: Access, memory: Row) -> list[Row]:
    """Also those in environments that the key does not open: no copy outlives what it stands on."""
    rows = tx.all("promoted_copies", workspace_id=access.workspace_id, ids=memory["ids"])
    return memory_rows(tx, replace(access, environments=None), [row["id"] for row in rows])


def _take_out(tx: Session, access: Access, memory: Row, ids: Sequence[UUID], reason: str) -> None:
    kind, where = memory["kind"], {"workspace_id": access.workspace_id, "ids": list(ids)}
    if kind == "lesson":
        tx.execute("lock_lessons_by_id", **where)
    statement = {"lesson": "invalidate_lessons", "note": "invalidate_notes"}.get(kind, "invalidate_know_how")
    if not tx.execute(statement, **where, reason=reason):
        return
    if kind in ("recipe", "fact"):
        judge_know_how(tx, access.workspace_id, ids)
    record_audit(tx, access, f"{kind}_invalidated", memory["id"], reason, repeatable=True)
