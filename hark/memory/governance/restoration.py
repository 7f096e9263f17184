"""Undoes an invalidation."""

from datetime import timedelta
from uuid import UUID

from hark.access.audit import record_audit
from hark.domain.access import Access
from hark.domain.errors import Conflict
from hark.memory.analytics.memories import find_memory, memory_rows
from hark.memory.derivation import learn
from hark.memory.governance.invalidation import copies_of
from hark.memory.governance.withdrawal import judge_copies, judge_lessons
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.knowhow.testimony import withdraw_testimony
from hark.memory.runs.records import get_run, lock_run
from hark.memory.service import Memory
from hark.store.session import Row, Session


def restore(service: Memory, access: Access, memory_id: UUID, reason: str) -> None:
    """The memory comes back as its evidence now stands, with the copies that went with it."""
    found = find_memory(service.database, access, memory_id)
    if found["kind"] == "experience":
        _restore_experience(service, access, found, reason)
    else:
        service.database.transaction(lambda tx: _restore(tx, access, memory_id, reason, service.probe_after))


def _restore(tx: Session, access: Access, memory_id: UUID, reason: str, first_interval: timedelta) -> None:
    memory = find_memory(tx, access, memory_id)
    if memory["state"] != "invalidated":
        return
    first, where = memory["parts"][0], {"workspace_id": access.workspace_id}
    _require_kept(tx, access, memory["id"], is_erased=bool(first.get("erased_at")))
    why = first["invalidation_reason"]
    copies = [
        each for each in copies_of(tx, access, memory) if each["parts"][0]["invalidation_reason"] == why
    ]
    for each in (memory, *copies):
        if each["kind"] == "lesson":
            _restore_lessons(tx, access, each, first_interval)
        elif each["kind"] == "note":
            tx.execute("restore_notes", **where, ids=each["ids"])
        else:
            tx.execute("restore_know_how", **where, scope_id=each["scope_id"], ids=each["ids"])
            judge_know_how(tx, access.workspace_id, each["ids"])
        record_audit(tx, access, f"{each['kind']}_restored", each["id"], reason, repeatable=True)


def _restore_experience(service: Memory, access: Access, memory: Row, reason: str) -> None:
    """Its run is learned from again, since the rules may have changed."""
    run = get_run(service.database, access.workspace_id, UUID(memory["parts"][0]["source_run_id"]))
    vector = None if run.erased_at else service.index.vector(run.task)

    def write(tx: Session) -> None:
        locked = lock_run(tx, access.workspace_id, run.id)
        _require_kept(tx, access, run.id, is_erased=locked.erased_at is not None)
        if tx.execute("restore_experience", workspace_id=access.workspace_id, id=memory["id"]):
            withdraw_testimony(tx, locked, withdrawn=False)
            learn(tx, locked, service.index, vector, service.probe_after, relearning=True)
            judge_copies(tx, locked, service.probe_after)
            record_audit(tx, access, "experience_restored", memory["id"], reason, repeatable=True)

    service.database.transaction(write)


def _require_kept(tx: Session, access: Access, subject_id: UUID, *, is_erased: bool) -> None:
    if is_erased or tx.one("erasure_is_due", workspace_id=access.workspace_id, id=subject_id):
        raise Conflict("It was erased, which cannot be undone.")


def _restore_lessons(tx: Session, access: Access, memory: Row, first_interval: timedelta) -> None:
    where = {"workspace_id": access.workspace_id}
    lessons = tx.all("lock_lessons_by_id", **where, ids=memory["ids"])
    earliest = {row["key"]: row for row in sorted(lessons, key=lambda row: row["counts_after"], reverse=True)}
    for lesson in earliest.values():
        tx.execute("merge_later_lessons", **lesson)
        tx.execute("restore_lesson", **lesson)
    heirs = [heir for lesson in earliest.values() for heir in tx.all("count_evidence_again", **lesson)]
    judge_lessons(tx, access, lessons[0], [*earliest, *(heir["key"] for heir in heirs)], first_interval)
    if heirs:
        successor = max(memory_rows(tx, access, [heir["id"] for heir in heirs]), key=lambda row: row["rank"])
        tx.execute("follow_restored_evidence", **where, ids=memory["ids"], successor_id=successor["id"])
