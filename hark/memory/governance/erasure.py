"""Removes a run's content or a note for good, with all that came of it. Takes the maintenance role."""

import json
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import partial
from typing import Literal
from uuid import UUID

from hark.access.audit import record_audits
from hark.domain.access import Access
from hark.domain.lessons import Claim, LessonKind
from hark.domain.runs import Call, Failure, FailureKind, Run
from hark.domain.values import JsonObject
from hark.memory.derivation import experience_id
from hark.memory.governance.invalidation import invalidate
from hark.memory.governance.withdrawal import take_back
from hark.memory.lessons.rows import fingerprint_digest
from hark.memory.recall.briefs import compose, without
from hark.memory.runs.records import get_run, lock_runs, run_not_found
from hark.memory.service import Memory
from hark.store.database import Database
from hark.store.session import Row, Session, json_list

_ERASED = "(erased)"
# Longer than any request or investigation that was under way at the time of an erasure.
_WATCHED_FOR = timedelta(hours=1)


def erase_run(
    tx: Session, access: Access, run_id: UUID, reason: str | None, first_interval: timedelta
) -> None:
    """Leaves a tombstone under which the chain still verifies. A run under way is cancelled."""
    if not erase_runs(tx, access, [run_id], reason, first_interval):
        raise run_not_found(run_id)


def erase_runs(
    tx: Session, access: Access, run_ids: Sequence[UUID], reason: str | None, first_interval: timedelta
) -> int:
    """Counts those that exist."""
    if not (runs := lock_runs(tx, access.workspace_id, run_ids)):
        return 0
    ids = [run.id for run in runs]
    where = {"workspace_id": access.workspace_id, "run_ids": ids}
    experiences = tx.all("lock_experiences", **where)
    tx.execute("erase_runs", **where, no_brief=compose().answer)
    tx.execute("erase_step_contents", **where)
    tx.execute("erase_step_readings", **where)
    tx.execute("forget_mistakes", **where)
    tx.execute("erase_journal", **where)
    tx.execute("erase_experience", **where, content={"task": "", "summary": None, "findings": [], "path": []})
    votes, testimony = tx.all("delete_votes", **where), tx.all("delete_testimony", **where)
    take_back(tx, runs, first_interval, votes=votes, testimony=testimony, experiences=experiences)
    _erase_from_lessons(tx, access.workspace_id, ids)
    tx.execute("erase_wordings", **where)
    _erase_from_other_runs(tx, access.workspace_id, ids)
    record_audits(tx, access, "run_erased", ids, reason)
    return len(runs)


def erase_note(tx: Session, access: Access, note_id: UUID, reason: str | None) -> None:
    """Also its promoted copies, and its words in every brief that had them."""
    ids = [row["id"] for row in tx.all("erase_notes", workspace_id=access.workspace_id, id=note_id)]
    reached = {row["run_id"] for row in tx.all("erase_uses_of", workspace_id=access.workspace_id, ids=ids)}
    _erase_quotations(tx, access.workspace_id, reached, lambda entry: UUID(entry["id"]) in ids)
    record_audits(tx, access, "note_erased", [note_id], reason)


def erase_soon(
    memory: Memory,
    maintenance: Database | None,
    access: Access,
    kind: Literal["run", "note"],
    subject_id: UUID,
    reason: str | None,
) -> bool:
    """True if it is erased. Without the maintenance role it is taken out of use, and left to upkeep."""
    due = {
        "workspace_id": access.workspace_id,
        "id": subject_id,
        "kind": kind,
        "key_id": access.key_id,
        "reason": reason,
    }
    run = get_run(memory.database, access.workspace_id, subject_id) if kind == "run" else None
    if maintenance is not None:
        maintenance.transaction(partial(_erase, due=due, first_interval=memory.probe_after))
        return True
    if run and run.erased_at:
        return True

    def request(tx: Session) -> None:
        tx.execute("request_erasure", **due)
        if not run or run.finished_at:
            memory_id = experience_id(run.id) if run else subject_id
            invalidate(tx, access, memory_id, reason or "Erased", memory.probe_after)

    memory.database.transaction(request)
    return False


def erase_what_is_due(maintenance: Database, first_interval: timedelta) -> int:
    rows = maintenance.all("erasures_due")
    for due in rows:
        maintenance.transaction(partial(_erase, due=due, first_interval=first_interval))
    return len(rows)


def _erase(tx: Session, due: Row, first_interval: timedelta) -> None:
    access = Access(due["workspace_id"], due["key_id"])
    if due["kind"] == "run":
        erase_run(tx, access, due["id"], due["reason"], first_interval)
    else:
        erase_note(tx, access, due["id"], due["reason"])
    tx.execute("erasure_done", **due)


def erase_late_quotations(maintenance: Database) -> int:
    """Go over recent erasures again, where a run was under way, and count them.

    A request can read a memory just before its run is erased, and store the quotation just after. Locking
    against that would cost every start, check and step.
    """
    erasures = maintenance.all("erasures_that_met_a_run", within=_WATCHED_FOR)
    for erasure in erasures:
        where = {"workspace_id": erasure["workspace_id"], "run_ids": [erasure["run_id"]]}
        maintenance.transaction(partial(_erase_from_other_runs, **where))
    return len(erasures)


def _erase_from_other_runs(tx: Session, workspace_id: UUID, run_ids: Sequence[UUID]) -> None:
    """From their steps' recoveries, their briefs, and the warnings in their journals."""
    sources = set(map(str, run_ids))
    tx.execute("erase_quoted_recoveries", workspace_id=workspace_id, sources=list(sources))
    tx.execute("erase_own_uses", workspace_id=workspace_id, run_ids=run_ids)
    reached = {row["run_id"] for row in tx.all("erase_uses", workspace_id=workspace_id, run_ids=run_ids)}
    others = reached.difference(run_ids)
    _erase_quotations(tx, workspace_id, others, lambda entry: entry.get("source_run_id") in sources)


def _erase_quotations(
    tx: Session, workspace_id: UUID, run_ids: Collection[UUID], gone: Callable[[JsonObject], bool]
) -> None:
    openings = {}
    for run in lock_runs(tx, workspace_id, run_ids):
        opening = without(run.opening, gone)
        if opening != run.opening:
            openings[run.id] = opening
        if run.kind == "hosted":
            _erase_from_journal(tx, run)
    if openings:
        by_id = {str(run_id): opening for run_id, opening in openings.items()}
        tx.execute("replace_openings", workspace_id=workspace_id, run_ids=list(openings), openings=by_id)


def _erase_from_lessons(tx: Session, workspace_id: UUID, run_ids: Sequence[UUID]) -> None:
    """Judging passes over invalidated lessons, and leaves its claim to one without live evidence."""
    replaced = [
        {
            "id": lesson["id"],
            "claim": (claim := lesson["other_claim"] or _blank_claim(LessonKind(lesson["kind"]))),
            "source_run_id": lesson["other_run_id"] or lesson["source_run_id"],
            "fingerprint_digest": fingerprint_digest(claim["failure"]["fingerprint"]),
        }
        for lesson in tx.all("lessons_quoting_runs", workspace_id=workspace_id, run_ids=run_ids)
    ]
    if replaced:
        ids = [lesson["id"] for lesson in replaced]
        tx.execute("replace_lesson_claims", workspace_id=workspace_id, ids=ids, replaced=json_list(replaced))


def _blank_claim(kind: LessonKind) -> JsonObject:
    return Claim(kind, Call(_ERASED), Failure(FailureKind.UNKNOWN, _ERASED), _ERASED).to_json()


def _erase_from_journal(tx: Session, run: Run) -> None:
    where = {"workspace_id": run.workspace_id, "run_id": run.id}
    for row in tx.all("run_journal", **where):
        entry = json.loads(row["entry"])
        if entry.get("why") == "withheld":
            entry |= {"message": _ERASED, "instead": []}
        elif entry.get("memo") and run.status != "running":
            entry |= {"memo": {}}  # a model may have repeated its brief
        else:
            continue
        tx.execute("replace_journal_entry", **where, key=row["key"], entry=json.dumps(entry))
