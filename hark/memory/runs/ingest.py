"""Stores runs that happened elsewhere, each in one transaction. Storing one again adds only what is new."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from uuid import UUID

from pgvector import Vector

from hark import learning
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict, Forbidden, NotFound, TooLarge
from hark.domain.knowhow import Statement
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Outcome, Run, Setting, Start
from hark.domain.values import derived_id, digest
from hark.formats import inputs
from hark.memory.derivation import learn
from hark.memory.recall.briefs import compose
from hark.memory.runs import records
from hark.memory.runs.late_steps import append_late
from hark.memory.runs.steps import append_steps
from hark.memory.service import Memory
from hark.store.session import Row, Session

Status = Literal["created", "grown", "unchanged", "closed", "id_taken", "refused"]

_STATED_OUTCOMES = (Outcome.SUCCEEDED, Outcome.FAILED)
# When another record of the same work may have begun: clocks differ, and a report can wait a week in a spool.
_EARLIER, _LATER = timedelta(days=1), timedelta(days=8)


@dataclass(frozen=True)
class Part:
    """A run, or as many of its steps as one request holds."""

    run: RecordedRun
    # How many of its steps came in earlier parts, and whether another part follows.
    offset: int = 0
    more: bool = False
    # Add to a stored run of this id even when its scope is another.
    keep_scope: bool = False
    # No other call has the id of one of its steps, so a run that holds such a step is the same work.
    unique_step_ids: bool = False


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
            importer.embed_ahead(parts)
            return [importer.take(part) for part in parts]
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

    def embed_ahead(self, parts: Sequence[Part]) -> None:
        """The tasks of new runs, while the runs before them are being stored."""
        if len(parts) < 2:
            return
        where = {"workspace_id": self._access.workspace_id, "ids": [part.run.id for part in parts]}
        known = {row["id"] for row in self._memory.database.all("existing_runs", **where)}
        for part in parts:
            with suppress(BadInput):
                if (
                    part.run.id not in known
                    and (task := inputs.safe_task(part.run.task)) not in self._vectors
                ):
                    self._vectors[task] = self._embedding.submit(self._vector, task)

    def take(self, part: Part) -> Receipt:
        receipt = self._take_steps(part)
        if part.run.learned and receipt.status in ("created", "grown", "unchanged"):
            learned = [Statement(text, tuple(part.run.seen)) for text in part.run.learned]
            try:
                self._memory.state(self._access, self._stored_as, learned)
            except (BadInput, Conflict, NotFound, TooLarge) as error:
                return replace(receipt, message=f"What it learned was not kept. {error.message}")
        return receipt

    def _take_steps(self, part: Part) -> Receipt:
        self._stored_as = part.run.id
        try:
            part, steps = replace(part, run=_safe_run(part.run)), _safe_steps(part)
            self._access.require_environment(part.run.scope.environment)
        except (BadInput, Forbidden) as error:
            return _refused(error.message)
        if _is_one_step(part) and (receipt := self._as_late_step(part, steps[0])):
            return receipt
        if part.unique_step_ids:
            if not (rest := self._memory.database.run(lambda session: self._rest(session, part, steps))):
                return Receipt("unchanged")
            part, steps = rest
            self._stored_as = part.run.id
        # A look without locks spares a known run the embedder and the transaction.
        stored, receipt = self._memory.database.run(lambda session: self._compare(session, part, steps))
        if stored and not self._access.opens(stored.scope.environment):
            return _refused("Its id names a run in an environment that this key does not open.")
        if receipt.status not in ("created", "grown"):
            return receipt
        task = stored.task if stored else part.run.task
        vector = self._vectors[task].result() if task in self._vectors else self._vector(task)
        return self._memory.database.transaction(
            lambda tx: self._store(tx, part, steps, vector, stored is None)
        )

    def _as_late_step(self, part: Part, step: RecordedStep) -> Receipt | None:
        row = self._memory.database.one("run_to_import_into", **self._where(part))
        if row is None or row["status"] == "running" or row["invalidated"]:
            return None
        stored, read = records.run_from_row(row), learning.read_step(step.call, step.result)
        if (part.keep_scope or stored.scope == part.run.scope) and append_late(
            self._memory, stored, step, read
        ):
            return Receipt("grown", [step], failures=int(read.failure is not None))
        return None

    def _rest(
        self, session: Session, part: Part, steps: list[RecordedStep]
    ) -> tuple[Part, list[RecordedStep]] | None:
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
        return stored, compare(part, steps, stored, outlines, invalidated=row["invalidated"])

    def _store(
        self, tx: Session, part: Part, steps: Sequence[RecordedStep], vector: Vector | None, is_new: bool
    ) -> Receipt:
        created = is_new and self._insert(tx, part.run)
        stored = records.lock_run(tx, self._access.workspace_id, part.run.id)
        receipt = Receipt("created", steps) if created else self._compare(tx, part, steps)[1]
        if receipt.status not in ("created", "grown"):
            return receipt
        read = [(step, learning.read_step(step.call, step.result)) for step in receipt.steps]
        if read:
            # The API key was tested as the request began, and a part is stored whole.
            append_steps(tx, Access(stored.workspace_id), stored.id, read, late=True)
        # A run that its agent is still reporting is that agent's to finish.
        if stored.status != "running" or (stored.kind == "imported" and not part.more):
            self._close(tx, part.run, stored, vector)
        return replace(receipt, failures=sum(reading.failure is not None for _, reading in read))

    def _insert(self, tx: Session, run: RecordedRun) -> bool:
        records.ensure_scope(tx, self._access.workspace_id, run.scope)
        opening = {**compose().answer, "threshold": None, "held_out": False}
        return records.insert_run(tx, self._access.workspace_id, _start_of(run), "imported", opening)

    def _close(self, tx: Session, run: RecordedRun, stored: Run, vector: Vector | None) -> None:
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
        learn(tx, closed, self._memory.index, vector, self._memory.probe_after)


def _safe_run(run: RecordedRun) -> RecordedRun:
    times = [time for time in (run.started_at, *(step.at for step in run.steps), run.ended_at) if time]
    start = inputs.safe_start(_start_of(run))
    return replace(
        run,
        task=start.task,
        summary=run.summary and inputs.safe_text(run.summary),
        revision=start.setting.revision,
        origin=start.origin,
        aliases=start.aliases,
        started_at=records.not_after_now(min(times, default=None)),
        ended_at=records.not_after_now(max(times, default=None)),
    )


def _start_of(run: RecordedRun) -> Start:
    return Start(run.id, run.scope, run.task, Setting(run.revision), run.origin, run.aliases, run.started_at)


def _safe_steps(part: Part) -> list[RecordedStep]:
    steps: dict[str, RecordedStep] = {}
    at = part.run.started_at or part.run.ended_at
    for number, step in enumerate(part.run.steps, part.offset + 1):
        call, result, at = inputs.safe_call(step.call), inputs.safe_result(step.result), step.at or at
        step_id = inputs.safe_label(step.id or digest(number, call.to_json(), result.ok, result.output))
        if step_id in steps:
            raise BadInput(f"id {step_id!r} names two steps of the run. Give each its own id.")
        steps[step_id] = RecordedStep(call, result, step_id, at, step.dollars)
    return list(steps.values())
