"""Removes a run's content for good, with all derived or quoted from it. Takes the maintenance role."""

import json
from datetime import timedelta
from functools import partial
from uuid import UUID

from hark.access.audit import record_audit
from hark.domain.access import Access
from hark.domain.lessons import Claim, LessonKind
from hark.domain.runs import Call, Failure, FailureKind, Run
from hark.domain.values import JsonObject
from hark.memory.derivation import experience_id
from hark.memory.knowhow.testimony import erase_testimony
from hark.memory.lessons.judging import Change, Occasion, judge_again
from hark.memory.lessons.rows import fingerprint_digest
from hark.memory.recall.briefs import compose, without
from hark.memory.recall.index import leave_group
from hark.memory.runs.records import lock_run
from hark.store.database import Database
from hark.store.session import Session

_ERASED = "(erased)"
# Longer than any request or investigation that was under way at the time of an erasure.
_WATCHED_FOR = timedelta(hours=1)


def erase_run(
    tx: Session, access: Access, run_id: UUID, reason: str | None, first_interval: timedelta
) -> None:
    """Leaves a tombstone under which the chain still verifies. A run under way is cancelled."""
    where = {"workspace_id": access.workspace_id, "run_id": run_id}
    run = lock_run(tx, access.workspace_id, run_id)
    experience = tx.one("lock_experience", workspace_id=access.workspace_id, id=experience_id(run_id))
    tx.execute("erase_run", **where, opening={**run.opening, **compose().answer})
    tx.execute("erase_step_contents", **where)
    tx.execute("erase_step_readings", **where)
    tx.execute("erase_journal", **where)
    tx.execute("erase_experience", **where, content={"task": "", "summary": None, "findings": [], "path": []})
    _erase_from_lessons(tx, run, first_interval)
    erase_testimony(tx, run)
    if experience is not None:
        leave_group(tx, access.workspace_id, experience)
    _erase_from_other_runs(tx, access.workspace_id, run_id)
    record_audit(tx, access, "run_erased", run_id, reason)


def erase_late_quotations(maintenance: Database) -> int:
    """Go over recent erasures again, where a run was under way, and count them.

    A request can read a memory just before its run is erased, and store the quotation just after. Locking
    against that would cost every start, check and step.
    """
    erasures = maintenance.all("erasures_that_met_a_run", within=_WATCHED_FOR)
    for erasure in erasures:
        maintenance.transaction(partial(_erase_from_other_runs, **erasure))
    return len(erasures)


def _erase_from_other_runs(tx: Session, workspace_id: UUID, run_id: UUID) -> None:
    tx.execute("erase_quoted_recoveries", workspace_id=workspace_id, source=str(run_id))
    reached = {row["run_id"] for row in tx.all("erase_uses", workspace_id=workspace_id, run_id=run_id)}
    for other in sorted(reached - {run_id}):
        _erase_quotations(tx, workspace_id, other, str(run_id))


def _erase_from_lessons(tx: Session, run: Run, first_interval: timedelta) -> None:
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
    keys = [row["key"] for row in tx.all("delete_votes", **where)]
    judge_again(tx, Occasion(run, first_interval, Change.WITHDRAWN), keys)
    # Judging passes over invalidated lessons, and leaves its claim to one without live evidence.
    for lesson in tx.all("lessons_quoting_run", **where):
        claim = lesson["other_claim"] or _blank_claim(LessonKind(lesson["kind"]))
        tx.execute(
            "replace_lesson_claim",
            **where,
            id=lesson["id"],
            claim=claim,
            source_run_id=lesson["other_run_id"] or run.id,
            fingerprint_digest=fingerprint_digest(claim["failure"]["fingerprint"]),
        )


def _blank_claim(kind: LessonKind) -> JsonObject:
    return Claim(kind, Call(_ERASED), Failure(FailureKind.UNKNOWN, _ERASED), _ERASED).to_json()


def _erase_quotations(tx: Session, workspace_id: UUID, run_id: UUID, source: str) -> None:
    """From another run's brief, and from the warnings in its journal."""
    where = {"workspace_id": workspace_id, "run_id": run_id}
    run = lock_run(tx, workspace_id, run_id)
    opening = without(run.opening, lambda entry: entry.get("source_run_id") == source)
    if opening != run.opening:
        tx.execute("replace_opening", **where, opening=opening)
    for row in tx.all("run_journal", **where) if run.kind == "hosted" else ():
        entry = json.loads(row["entry"])
        if entry.get("why") == "withheld":
            entry |= {"message": _ERASED, "instead": []}
        elif entry.get("memo") and run.status != "running":
            entry |= {"memo": {}}  # a model may have repeated its brief
        else:
            continue
        tx.execute("replace_journal_entry", **where, key=row["key"], entry=json.dumps(entry))
