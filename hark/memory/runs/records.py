"""A run's own row: opening it, reading it, closing it, and why it takes no more writes."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from uuid import UUID

from hark import learning
from hark.domain.errors import Conflict, HarkError, LeaseLost, NotFound
from hark.domain.runs import Origin, Run, RunKind, RunStatus, Scope, Setting, Start
from hark.domain.values import JsonObject, digest
from hark.memory.runs.uses import Use, uses_parameter
from hark.store.database import Database
from hark.store.session import Row, Session, json_list

_COLUMNS = {field.name for field in fields(Run)} - {"scope", "setting", "origin", "alias_ids", "findings"}


def start_digest(start: Start) -> str:
    """Tells a retried start from a conflicting one, and is the first link of the run's hash chain.

    A conversation's label and the aliases are left out: they choose what a run is told, not what it is.
    """
    origin = vars(replace(start.origin, conversation=None))
    stated = {name: value for name, value in origin.items() if value is not None}
    return digest(start.run_id, vars(start.scope), start.task, vars(start.setting), *filter(None, [stated]))


def is_retry(start: Start, run: Run) -> bool:
    """Also when the client has been upgraded since, and now says where it runs."""
    return run.start_digest in (start_digest(start), start_digest(replace(start, origin=Origin())))


def ensure_scope(on: Database | Session, workspace_id: UUID, scope: Scope) -> None:
    version = str(learning.VERSION)
    on.execute("ensure_scope", workspace_id=workspace_id, scope_id=scope.id, version=version, **vars(scope))


def insert_run(
    session: Session,
    workspace_id: UUID,
    start: Start,
    kind: RunKind,
    opening: JsonObject,
    *,
    holdout: float = 0.0,
    job: JsonObject | None = None,
    uses: Sequence[Use] = (),
) -> bool:
    """False when the id is taken."""
    inserted = session.one(
        "insert_run",
        workspace_id=workspace_id,
        run_id=start.run_id,
        scope_id=start.scope.id,
        **vars(start.setting),
        **vars(start.origin),
        alias_ids=[alias.id for alias in start.aliases],
        alias_environments=[alias.environment for alias in start.aliases] or None,
        kind=kind,
        task=start.task,
        holdout=holdout,
        held_out=opening["held_out"],
        opening=opening,
        start_digest=start_digest(start),
        job=job,
        epoch=int(kind == "hosted"),
        started_at=not_after_now(start.at),
        uses=uses_parameter(uses),
    )
    return inserted is not None


def find_run(on: Database | Session, workspace_id: UUID, run_id: UUID) -> Run | None:
    row = on.one("get_run", workspace_id=workspace_id, run_id=run_id)
    return None if row is None else run_from_row(row)


def get_run(on: Database | Session, workspace_id: UUID, run_id: UUID) -> Run:
    if run := find_run(on, workspace_id, run_id):
        return run
    raise run_not_found(run_id)


def lock_run(tx: Session, workspace_id: UUID, run_id: UUID) -> Run:
    if row := tx.one("lock_run", workspace_id=workspace_id, run_id=run_id):
        return run_from_row(row)
    raise run_not_found(run_id)


def lock_runs(tx: Session, workspace_id: UUID, run_ids: Collection[UUID]) -> list[Run]:
    rows = tx.all("lock_runs", workspace_id=workspace_id, run_ids=list(run_ids)) if run_ids else []
    return [run_from_row(row) for row in rows]


def close_run(
    tx: Session,
    run: Run,
    status: RunStatus,
    summary: str | None,
    findings: Sequence[JsonObject],
    dollars: float | None,
    finish_digest: str,
    at: datetime | None,
) -> Run:
    """The caller holds the run's lock."""
    closed = tx.only(
        "close_run",
        workspace_id=run.workspace_id,
        run_id=run.id,
        status=status,
        summary=summary,
        findings=json_list(findings),
        dollars=dollars,
        finish_digest=finish_digest,
        finished_at=not_after_now(at),
    )
    return replace(run, **closed)


def run_from_row(row: Row) -> Run:
    return Run(
        scope=Scope(row["skill"], row["workflow"], row["environment"]),
        setting=Setting(row["revision"], row["skill_digest"]),
        origin=Origin(row["machine"], row["end_user"], row["parent_run_id"], row["conversation"]),
        alias_ids=tuple(row["alias_ids"] or ()),
        findings=row["findings"] or [],
        **{name: row[name] for name in _COLUMNS},
    )


def not_after_now(moment: datetime | None) -> datetime | None:
    """Evidence from the future would outweigh all that comes later, and outlast any invalidation."""
    return moment and min(moment, datetime.now(UTC))


def run_not_found(run_id: UUID) -> NotFound:
    return NotFound(f"There is no run {run_id} in this workspace. Start one with POST /v1/runs.")


def run_over(run_id: UUID, status: str) -> Conflict:
    return Conflict(f"Run {run_id} has finished, with status {status}. Start a new run.", code="run_finished")


def why_closed(run_id: UUID, status: str, run_epoch: int, epoch: int) -> HarkError | None:
    """None when a writer at `epoch` may still write. Only a hosted run's worker has an epoch above 0."""
    if epoch and (status != "running" or run_epoch != epoch):
        return LeaseLost(f"Run {run_id} has finished, or another worker has taken it over.")
    if run_epoch != epoch:
        return Conflict(f"Run {run_id} is an investigation, which Hark carries out. Start a run of your own.")
    return None if status == "running" else run_over(run_id, status)
