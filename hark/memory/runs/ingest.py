"""Stores runs that happened elsewhere, each in one transaction. Storing one again adds only what is new."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from uuid import UUID

from pgvector import Vector

from hark.domain import limits
from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict, Forbidden, NotFound, TooLarge
from hark.domain.knowhow import Statement
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Outcome, Run, Scope
from hark.domain.values import derived_id, digest
from hark.formats import inputs
from hark.memory.derivation import learn
from hark.memory.recall.briefs import compose
from hark.memory.runs import records
from hark.memory.runs.late_steps import append_late
from hark.memory.runs.parts import Part, Prepared, made_safe, read_ahead, start_of
from hark.memory.runs.steps import append_steps, failures_in, step_row
from hark.memory.service import Memory
from hark.memory.study import Study
from hark.store.session import Row, Session

Status = Literal["created", "grown", "unchanged", "closed", "id_taken", "refused"]

_STATED_OUTCOMES = (Outcome.SUCCEEDED, Outcome.FAILED)
# When another record of the same work may have begun: clocks differ, and a report can wait a week in a spool.
_EARLIER, _LATER = timedelta(days=1), timedelta(days=8)
# Fewer are read sooner than another process starts.
_MANY_STEPS = 200


@dataclass(frozen=True)
class Receipt:
    status: Status
    # The steps that were new.
    steps: Sequence[RecordedStep] = ()
    # With "id_taken": the id to send it under, which is the same whenever this run meets that one.
    use_id: UUID | None = None
    # With "refused": the cause and the fix.
    message: str | None = None
    failures: int = 0


def ingest(memory: Memory, access: Access, parts: Sequence[Part]) -> list[Receipt]:
    """A part that is refused costs the others nothing."""
    with ThreadPoolExecutor(1, thread_name_prefix="hark-embedding") as ahead:
        importer = _Importer(memory, access, ahead)
        try:
            importer.work_ahead(parts)
            return [importer.take(place, part) for place, part in enumerate(parts)]
        finally:
            ahead.shutdown(cancel_futures=True)


def compare(
    part: Part,
    steps: Sequence[RecordedStep],
    stored: Run | None,
    outlines: Sequence[Row],
    *,
    invalidated: bool = False,
) -> Receipt:
    """What storing the part would do, given the run of that id and the outlines of its steps."""
    run = part.run
    if stored is not None:
        if stored.kind == "hosted":
            return Receipt("closed")
        if difference := _difference(part, steps, stored, outlines):
            return Receipt("id_taken", use_id=derived_id(run.id, difference))
        if stored.erased_at or invalidated:
            return Receipt("closed")
        if stored.scope not in (run.scope, *run.aliases) and not part.keep_scope:
            return Receipt("id_taken", use_id=derived_id(run.id, run.scope.id))
    known = {outline["id"] for outline in outlines}
    new = [step for step in steps if step.id not in known]
    if not run.partial and part.offset > len(outlines):
        return _refused(
            f"offset is {part.offset}, but {len(outlines)} steps are stored. Send parts in order."
        )
    if len(outlines) + len(new) > limits.STEPS_PER_RUN:
        return _refused(f"A run holds {limits.STEPS_PER_RUN:,} steps at most. Send the rest as another run.")
    if stored is None:
        return Receipt("created", new)
    return Receipt("grown" if new or _concludes(part, stored) else "unchanged", new)


def _is_one_step(part: Part) -> bool:
    """It is meant for a stored run, and says nothing else of it."""
    run = part.run
    says_more = part.unique_step_ids or run.summary or run.outcome is not Outcome.UNKNOWN
    return run.partial and len(run.steps) == 1 and not says_more


def _refused(message: str) -> Receipt:
    return Receipt("refused", message=message)


def _difference(part: Part, steps: Sequence[RecordedStep], stored: Run, outlines: Sequence[Row]) -> object:
    """The first thing that shows the stored run to be another run, if anything does.

    Content is not compared: the same call is sent with or without its output, as its sender chooses.
    """
    run = part.run
    if run.partial:
        tools = {outline["id"]: outline["tool"] for outline in outlines}
        return next(([s.id, s.call.tool] for s in steps if tools.get(s.id, s.call.tool) != s.call.tool), None)
    if run.task != stored.task and not stored.erased_at:
        return ["task", run.task]
    for step, outline in zip(steps, outlines[part.offset :], strict=False):
        if (step.id, step.result.ok) != (outline["id"], outline["ok"]):
            return [step.id, step.result.ok]
    if _is_all_of(part, stored) and {run.outcome, stored.status} == set(_STATED_OUTCOMES):
        return ["outcome", run.outcome]
    return None


def _is_all_of(part: Part, stored: Run) -> bool:
    return not part.more and part.offset + len(part.run.steps) == stored.step_count


def _concludes(part: Part, stored: Run) -> bool:
    """Whether a part without a new step still ends an interrupted import, or brings the run's outcome."""
    if part.more or not (part.run.partial or _is_all_of(part, stored)):
        return False
    if stored.status == "running":
        return stored.kind == "imported"
    return stored.status == "unknown" and part.run.outcome in _STATED_OUTCOMES


class _Importer:
    def __init__(self, memory: Memory, access: Access, embedding: Executor) -> None:
        self._memory = memory
        self._access = access
        self._embedder_answers = True
        self._embedding = embedding
        self._vectors: dict[str, Future[Vector | None]] = {}
        # By their place in the request.
        self._read_ahead: dict[int, Future[Prepared]] = {}
        self._new: set[UUID] = set()
        self._stored_scopes: set[Scope] = set()

    def work_ahead(self, parts: Sequence[Part]) -> None:
        """On the new runs, while those before them are being stored."""
        if len(parts) < 2:
            return
        ids = [part.run.id for part in parts]
        known = self._memory.database.all("existing_runs", workspace_id=self._access.workspace_id, ids=ids)
        self._new = set(ids) - {row["id"] for row in known}
        new = {place: part for place, part in enumerate(parts) if part.run.id in self._new}
        if (cores := self._memory.spare_cores) and sum(len(p.run.steps) for p in new.values()) >= _MANY_STEPS:
            with suppress(BrokenExecutor):
                self._read_ahead = {place: cores.submit(read_ahead, part) for place, part in new.items()}
        for part in new.values():
            with suppress(BadInput):
                if (task := inputs.safe_task(part.run.task)) not in self._vectors:
                    self._vectors[task] = self._embedding.submit(self._vector, task)

    def take(self, place: int, part: Part) -> Receipt:
        try:
            prepared = self._prepared(place, part)
            self._access.require_environment(part.run.scope.environment)
        except (BadInput, Forbidden) as error:
            return _refused(error.message)
        receipt = self._take_steps(prepared)
        if receipt.status == "created":
            self._stored_scopes.add(part.run.scope)
        if part.run.learned and receipt.status in ("created", "grown", "unchanged"):
            learned = [Statement(text, tuple(part.run.seen)) for text in part.run.learned]
            try:
                self._memory.state(self._access, self._stored_as, learned)
            except (BadInput, Conflict, NotFound, TooLarge) as error:
                return replace(receipt, message=f"What it learned was not kept. {error.message}")
        return receipt

    def _prepared(self, place: int, part: Part) -> Prepared:
        # Work that another process did not live to finish is done here.
        with suppress(BrokenExecutor):
            if place in self._read_ahead:
                return self._read_ahead.pop(place).result()
        return made_safe(part)

    def _take_steps(self, prepared: Prepared) -> Receipt:
        part, steps = prepared.part, prepared.part.run.steps
        self._stored_as = part.run.id
        if _is_one_step(part) and (receipt := self._as_late_step(part, steps[0])):
            return receipt
        if part.unique_step_ids:
            if not (rest := self._memory.database.run(lambda session: self._rest(session, part, steps))):
                return Receipt("unchanged")
            part, steps = rest
            self._stored_as = part.run.id
        if part.run.id in self._new:
            self._new.remove(part.run.id)
            stored, receipt = None, compare(part, steps, None, ())
        else:
            # A look without locks spares a known run the embedder and the transaction.
            stored, receipt = self._memory.database.run(lambda session: self._compare(session, part, steps))
        if receipt.status not in ("created", "grown"):
            return receipt
        task = stored.task if stored else part.run.task
        vector = self._vectors[task].result() if task in self._vectors else self._vector(task)
        return self._memory.database.transaction(
            lambda tx: self._store(tx, part, steps, prepared, vector, stored is None)
        )

    def _as_late_step(self, part: Part, step: RecordedStep) -> Receipt | None:
        row = self._memory.database.one("run_to_import_into", **self._where(part))
        if row is None or row["status"] == "running" or row["invalidated"]:
            return None
        stored, read = records.run_from_row(row), step_row(step)
        if (part.keep_scope or stored.scope == part.run.scope) and append_late(self._memory, stored, read):
            return Receipt("grown", [step], failures=failures_in([read]))
        return None

    def _rest(
        self, session: Session, part: Part, steps: Sequence[RecordedStep]
    ) -> tuple[Part, Sequence[RecordedStep]] | None:
        """The steps that no other run holds, addressed to the run that they complete.

        None for a run without steps whose task was reported: it has nothing to add.
        """
        run, now = part.run, datetime.now(UTC)
        own = records.find_run(session, self._access.workspace_id, run.id)
        scopes = (run.scope, *run.aliases)
        nearby = {
            **self._where(part),
            "skills": [scope.skill for scope in scopes],
            "workflows": [scope.workflow for scope in scopes],
            "scope_ids": (own and [own.scope_id]) if part.keep_scope else [scope.id for scope in scopes],
            "since": (run.started_at or now - _LATER) - _EARLIER,
            "until": (run.ended_at or now) + _LATER,
        }
        if not steps:
            is_known = own is None and session.one("nearby_report_of_task", **nearby, task=run.task)
            return None if is_known else (part, steps)
        ids = [step.id for step in steps]
        held = session.all("steps_of_nearby_runs", **nearby, step_ids=ids, limit=len(ids))
        holders = {row["id"]: row["run_id"] for row in held}
        if holders and own is None:
            part = replace(part, run=replace(run, id=next(holders[id_] for id_ in ids if id_ in holders)))
        return part, [step for step in steps if step.id not in holders]

    def _vector(self, task: str) -> Vector | None:
        """Waits for an absent embedder once a request, not once a run. Maintenance fills the gaps."""
        vector = self._memory.index.vector(task) if self._embedder_answers else None
        self._embedder_answers = vector is not None or self._memory.index.could_not_read(task)
        return vector

    def _where(self, part: Part) -> dict[str, UUID]:
        return {"workspace_id": self._access.workspace_id, "run_id": part.run.id}

    def _compare(
        self, session: Session, part: Part, steps: Sequence[RecordedStep]
    ) -> tuple[Run | None, Receipt]:
        row = session.one("run_to_import_into", **self._where(part))
        if row is None:
            return None, compare(part, steps, None, ())
        stored, outlines = records.run_from_row(row), session.all("step_outlines", **self._where(part))
        if not self._access.opens(stored.scope.environment):
            return stored, _refused("Its id names a run in an environment that this key does not open.")
        return stored, compare(part, steps, stored, outlines, invalidated=row["invalidated"])

    def _store(
        self,
        tx: Session,
        part: Part,
        steps: Sequence[RecordedStep],
        prepared: Prepared,
        vector: Vector | None,
        is_new: bool,
    ) -> Receipt:
        created = is_new and self._insert(tx, part.run)
        stored = records.lock_run(tx, self._access.workspace_id, part.run.id)
        receipt = Receipt("created", steps) if created else self._compare(tx, part, steps)[1]
        if receipt.status not in ("created", "grown"):
            return receipt
        if rows := prepared.rows_of(receipt.steps):
            # The API key was tested as the request began, and a part is stored whole.
            append_steps(tx, Access(stored.workspace_id), stored.id, rows)
        # A run that its agent is still reporting is that agent's to finish.
        if stored.status != "running" or (stored.kind == "imported" and not part.more):
            is_as_studied = created and len(rows) == len(prepared.rows)
            self._close(tx, part.run, stored, vector, prepared.study if is_as_studied else None)
        return replace(receipt, failures=failures_in(rows))

    def _insert(self, tx: Session, run: RecordedRun) -> bool:
        if run.scope not in self._stored_scopes:
            records.ensure_scope(tx, self._access.workspace_id, run.scope)
        opening = {**compose().answer, "threshold": None, "held_out": False}
        return records.insert_run(tx, self._access.workspace_id, start_of(run), "imported", opening)

    def _close(
        self, tx: Session, run: RecordedRun, stored: Run, vector: Vector | None, study: Study | None
    ) -> None:
        keeps_status = run.outcome is Outcome.UNKNOWN and stored.status != "running"
        status = stored.status if keeps_status else run.outcome.value
        summary = run.summary or stored.summary
        closed = records.close_run(
            tx,
            stored,
            status,
            summary,
            stored.findings,
            stored.dollars if stored.kind == "reported" else None,
            stored.finish_digest or digest(status, summary),
            run.ended_at and max(run.ended_at, stored.finished_at or run.ended_at),
        )
        learn(
            tx,
            closed,
            self._memory.index,
            vector,
            self._memory.probe_after,
            study=study,
            has_voted=stored.status != "running",
        )
