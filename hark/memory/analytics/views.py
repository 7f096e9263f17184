"""Runs and memories in the shape that the API shows them."""

import json
from typing import Any
from uuid import UUID

from hark.domain.errors import NotFound
from hark.domain.runs import Run
from hark.memory.analytics.paging import Listing, count_key, time_key
from hark.memory.analytics.sizes import abridged, within_reply
from hark.memory.runs.steps import step_rows
from hark.store.database import Database
from hark.store.session import Row, Session


def scope_of(row: Row) -> dict[str, str]:
    return {name: row[name] for name in ("skill", "workflow", "environment")}


def _with_scope(row: Row) -> dict[str, Any]:
    return row | {"scope": scope_of(row)}


def _invalidation_state(row: Row) -> dict[str, Any]:
    return _with_scope(row) | {"state": "active" if row["invalidated_at"] is None else "invalidated"}


def _run_summary(row: Row) -> dict[str, Any]:
    counts = {"tool_calls": "step_count", "failures": "failure_count", "repeated_failures": "repeat_count"}
    return _with_scope(row) | {name: row[column] for name, column in counts.items()}


def _lesson(row: Row) -> dict[str, Any]:
    claim = row["claim"]
    shown = {name: claim[name] for name in ("failure", "pattern", "sure")}
    shown |= {"call": abridged(claim["call"]), "calls": list(map(abridged, claim["calls"]))}
    return _with_scope(row) | shown | {"rule": claim.get("rule", "")}


def _experience(row: Row) -> dict[str, Any]:
    content: dict[str, Any] = row["content"]
    return _invalidation_state(row) | content | {"source_run_id": row["run_id"]}


def _audit_entry(row: Row) -> dict[str, Any]:
    return row | {"scope": scope_of(row) if row["skill"] is not None else None}


SCOPES = Listing("list_scopes", "id", UUID, _with_scope)
RUNS = Listing("list_runs", "started_at", time_key, _run_summary)
LESSONS = Listing("list_lessons", "calls_lost", count_key, _lesson)
EXPERIENCES = Listing("list_experiences", "created_at", time_key, _experience)
NOTES = Listing("list_notes", "created_at", time_key, _invalidation_state)
AUDIT = Listing("list_audit", "at", time_key, _audit_entry)


def lesson_detail(database: Database, workspace_id: UUID, lesson_id: UUID) -> dict[str, Any]:
    return _lesson(_memory(database, "lesson", workspace_id, lesson_id))


def experience_detail(database: Database, workspace_id: UUID, experience_id: UUID) -> dict[str, Any]:
    return _experience(_memory(database, "experience", workspace_id, experience_id))


def note_detail(database: Database, workspace_id: UUID, note_id: UUID) -> dict[str, Any]:
    return _invalidation_state(_memory(database, "note", workspace_id, note_id))


def _memory(database: Database, kind: str, workspace_id: UUID, memory_id: UUID) -> Row:
    where = {"workspace_id": workspace_id, "id": memory_id}

    def read(tx: Session) -> Row:
        row = tx.one(f"get_{kind}", **where)
        if row is None:
            raise NotFound(f"There is no {kind} {memory_id} in this workspace.")
        found = where | {"id": row["id"]}
        if kind == "lesson":
            row["evidence"] = tx.all("lesson_evidence", **found)
        return row | {"uses": tx.all("uses_of_memory", **where, ids=[row["id"]])}

    return database.transaction(read, snapshot=True)


def use_view(row: Row) -> dict[str, Any]:
    snapshot = row["snapshot"] or {}
    return row | {name: snapshot.get(name) for name in ("text", "tool", "similarity")}


def all_steps(tx: Session, run: Run) -> list[dict[str, Any]]:
    return [_step(row) for row in step_rows(tx, run.workspace_id, run.id)]


def step_page(tx: Session, run: Run, after: int, limit: int) -> tuple[list[dict[str, Any]], int | None]:
    """Steps after number `after`, and the `after` of the next page if there is one."""
    steps = within_reply(map(_step, step_rows(tx, run.workspace_id, run.id, after, limit)))
    more = steps and steps[-1]["number"] < run.step_count
    return steps, steps[-1]["number"] if more else None


def _step(row: Row) -> dict[str, Any]:
    content = json.loads(row["content"] or "{}")
    failure, recovery = row["failure"] or {}, row["recovery"]
    return {
        **{name: row[name] for name in ("number", "tool", "ok", "duration_ms", "dollars", "at")},
        "recovery": recovery and recovery | {"calls": list(map(abridged, recovery["calls"]))},
        "id": row["id"],
        "arguments": content.get("arguments", {}),
        "cwd": content.get("cwd"),
        "unknown": content.get("unknown", False),
        "output": content.get("output", ""),
        "error_code": content.get("error_code"),
        "exit_code": content.get("exit_code"),
        "inferred": content.get("inferred", False),
        "failure_kind": failure.get("kind"),
        "fingerprint": failure.get("fingerprint"),
        "erased": row["content"] is None,
    }
