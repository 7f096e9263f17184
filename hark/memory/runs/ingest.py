"""Stores runs that happened elsewhere, each in one transaction. Storing one again adds only what is new."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from uuid import UUID

from pgvector import Vector

from hark import learning
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.errors import BadInput
from hark.domain.recordings import RecordedRun
from hark.domain.runs import Outcome
from hark.domain.values import derived_id, digest
from hark.formats import inputs
from hark.memory.lessons.probes import Setting
from hark.memory.lessons.voting import learn
from hark.memory.recall.briefs import compose
from hark.memory.runs.steps import NewStep, next_link
from hark.memory.runs.uses import uses_parameter
from hark.memory.service import Memory, start_digest
from hark.store.session import Row, Session, json_list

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
    steps: Sequence[NewStep] = ()
    # With "id_taken": the id to send it under, which is the same whenever this run meets that one.
    use_id: UUID | None = None
    # With "refused": the cause and the mend.
    message: str | None = None


def ingest(memory: Memory, access: Access, parts: Sequence[Part]) -> list[Receipt]:
    """A part that is refused costs the others nothing."""
    importer = _Importer(memory, access)
    return [importer.take(part) for part in parts]


def compare(part: Part, steps: Sequence[NewStep], stored: Row | None, outlines: Sequence[Row]) -> Receipt:
    """What storing the part would do, given the run of that id and the outlines of its steps."""
    run = part.run
    if stored is not None:
        if stored["kind"] == "hosted":
            return Receipt("closed")
        if difference := _difference(part, steps, stored, outlines):
            return Receipt("id_taken", use_id=derived_id(run.id, difference))
        if stored["erased_at"] or stored["invalidated_at"]:
            return Receipt("closed")
        if stored["scope_id"] != run.scope.id and not part.keep_scope:
            return Receipt("id_taken", use_id=derived_id(run.id, run.scope.id))
    known = {outline["key"] for outline in outlines}
    new = [step for step in steps if step.key not in known]
    if not run.partial and part.offset > len(outlines):
        return _refused(
            f"offset is {part.offset}, but {len(outlines)} steps are stored. Send parts in order."
        )
    if len(outlines) + len(new) > limits.STEPS_PER_RUN:
        return _refused(f"A run holds {limits.STEPS_PER_RUN:,} steps at most. Send the rest as another run.")
    if stored is None:
        return Receipt("created", new)
    return Receipt("grown" if new or _concludes(part, stored) else "unchanged", new)


def _refused(message: str) -> Receipt:
    return Receipt("refused", message=message)


def _difference(part: Part, steps: Sequence[NewStep], stored: Row, outlines: Sequence[Row]) -> object:
    """The first thing that shows the stored run to be another run, if anything does.

    Content is not compared: the same call is sent with or without its output, as its sender chooses.
    """
    run = part.run
    if run.partial:
        tools = {outline["key"]: outline["tool"] for outline in outlines}
        return next(
            ([s.key, s.call.tool] for s in steps if tools.get(s.key, s.call.tool) != s.call.tool), None
        )
    if run.task != stored["task"] and not stored["erased_at"]:
        return ["task", run.task]
    for step, outline in zip(steps, outlines[part.offset :], strict=False):
        if (step.key, step.result.ok) != (outline["key"], outline["ok"]):
            return [step.key, step.result.ok]
    if _is_all_of(part, stored) and {run.outcome, stored["status"]} == set(_STATED_OUTCOMES):
        return ["outcome", run.outcome]
    return None


def _is_all_of(part: Part, stored: Row) -> bool:
    return not part.more and bool(part.offset + len(part.run.steps) == stored["step_count"])


def _concludes(part: Part, stored: Row) -> bool:
    """Whether a part without a new step still ends an interrupted import, or brings the run's outcome."""
    if part.more or not (part.run.partial or _is_all_of(part, stored)):
        return False
    if stored["status"] == "running":
        return bool(stored["kind"] == "imported")
    return stored["status"] == Outcome.UNKNOWN and part.run.outcome in _STATED_OUTCOMES


class _Importer:
    def __init__(self, memory: Memory, access: Access) -> None:
        self._memory = memory
        self._access = access
        self._embedder_answers = True

    def take(self, part: Part) -> Receipt:
        try:
            part, steps = replace(part, run=_safe_run(part.run)), _safe_steps(part)
        except BadInput as error:
            return _refused(error.message)
        if part.unique_step_ids:
            if not (rest := self._memory.database.run(lambda session: self._rest(session, part, steps))):
                return Receipt("unchanged")
            part, steps = rest
        # A look without locks spares a known run the embedder and the transaction.
        stored, receipt = self._memory.database.run(lambda session: self._compare(session, part, steps))
        if receipt.status not in ("created", "grown"):
            return receipt
        vector = self._vector(stored["task"] if stored else part.run.task)
        return self._memory.database.transaction(
            lambda tx: self._store(tx, part, steps, vector, stored is None)
        )

    def _rest(self, session: Session, part: Part, steps: list[NewStep]) -> tuple[Part, list[NewStep]] | None:
        """The steps that no other run holds, addressed to the run that they complete.

        None for a run without steps whose task was reported: it has nothing to add.
        """
        run, now = part.run, datetime.now(UTC)
        own = session.one("run_to_import_into", **self._where(part))
        nearby = {
            **self._where(part),
            "skill": run.scope.skill,
            "workflow": run.scope.workflow,
            "scope_id": (own and own["scope_id"]) if part.keep_scope else run.scope.id,
            "since": (run.started_at or now - _LATER) - _EARLIER,
            "until": (run.ended_at or now) + _LATER,
        }
        if not steps:
            is_known = own is None and session.one("nearby_report_of_task", **nearby, task=run.task)
            return None if is_known else (part, steps)
        keys = [step.key for step in steps]
        held = session.all("steps_of_nearby_runs", **nearby, keys=keys, limit=len(keys))
        holders = {row["key"]: row["run_id"] for row in held}
        if holders and own is None:
            part = replace(part, run=replace(run, id=next(holders[key] for key in keys if key in holders)))
        return part, [step for step in steps if step.key not in holders]

    def _vector(self, task: str) -> Vector | None:
        """Waits for an absent embedder once a request, not once a run. Maintenance fills the gaps."""
        vector = self._memory.index.vector(task) if self._embedder_answers else None
        self._embedder_answers = vector is not None
        return vector

    def _where(self, part: Part) -> dict[str, UUID]:
        return {"workspace_id": self._access.workspace_id, "run_id": part.run.id}

    def _compare(self, session: Session, part: Part, steps: Sequence[NewStep]) -> tuple[Row | None, Receipt]:
        stored = session.one("run_to_import_into", **self._where(part))
        outlines = session.all("step_outlines", **self._where(part)) if stored else []
        return stored, compare(part, steps, stored, outlines)

    def _store(
        self, tx: Session, part: Part, steps: Sequence[NewStep], vector: Vector | None, is_new: bool
    ) -> Receipt:
        created = is_new and self._insert(tx, part)
        locked = tx.only("lock_run", **self._where(part))
        stored, receipt = (locked, Receipt("created", steps)) if created else self._compare(tx, part, steps)
        assert stored is not None
        if receipt.status not in ("created", "grown"):
            return receipt
        _append(tx, locked, receipt.steps)
        # A run that its agent is still reporting is that agent's to finish.
        if stored["status"] != "running" or (stored["kind"] == "imported" and not part.more):
            self._close(tx, part, stored, vector)
        return receipt

    def _insert(self, tx: Session, part: Part) -> bool:
        run = part.run
        setting = Setting(run.revision)
        where = {**self._where(part), "scope_id": run.scope.id}
        tx.execute("ensure_scope", **where, **vars(run.scope))
        inserted = tx.one(
            "insert_run",
            **where,
            **vars(setting),
            kind="imported",
            task=run.task,
            holdout=0.0,
            held_out=False,
            opening={**compose((), (), ()).answer, "threshold": None, "held_out": False},
            start_digest=start_digest(run.id, run.scope, run.task, setting),
            job=None,
            epoch=0,
            started_at=run.started_at,
            uses=uses_parameter(()),
        )
        return inserted is not None

    def _close(self, tx: Session, part: Part, stored: Row, vector: Vector | None) -> None:
        run = part.run
        keeps_status = run.outcome is Outcome.UNKNOWN and stored["status"] != "running"
        status = stored["status"] if keeps_status else run.outcome.value
        summary = run.summary or stored["summary"]
        closed = tx.only(
            "close_run",
            **self._where(part),
            status=status,
            summary=summary,
            findings=json_list(stored["findings"] or ()),
            dollars=stored["dollars"] if stored["kind"] == "reported" else None,
            finish_digest=stored["finish_digest"] or digest(status, summary),
            finished_at=run.ended_at and max(run.ended_at, stored["finished_at"] or run.ended_at),
        )
        learn(tx, closed, self._memory.index, vector, self._memory.probe_after)


def _append(tx: Session, run: Row, steps: Sequence[NewStep]) -> None:
    chain, rows = run["chain"], []
    for number, step in enumerate(steps, run["step_count"] + 1):
        step_digest, failure = step.digest, step.read_failure()
        chain = next_link(chain, step_digest)
        rows.append(
            {
                "number": number,
                "key": step.key,
                "tool": step.call.tool,
                "ok": step.result.ok,
                "duration_ms": step.result.duration_ms,
                "dollars": step.dollars,
                "at": step.at,
                "digest": step_digest,
                "chain": chain,
                "content": json.dumps(step.content, ensure_ascii=False),
                "failure": failure and failure.to_json(),
                "success_keys": list(learning.step_keys(step.call, step.result.ok)),
            }
        )
    tx.execute(
        "append_imported_steps",
        workspace_id=run["workspace_id"],
        run_id=run["id"],
        steps=json_list(rows),
        step_count=run["step_count"] + len(steps),
        failures=sum(not step.result.ok for step in steps),
        chain=chain,
    )


def _safe_run(run: RecordedRun) -> RecordedRun:
    times = [time for time in (run.started_at, *(step.at for step in run.steps), run.ended_at) if time]
    return replace(
        run,
        scope=inputs.safe_scope(run.scope),
        task=inputs.safe_task(run.task),
        summary=run.summary and inputs.safe_text(run.summary),
        revision=run.revision and inputs.safe_label(run.revision),
        started_at=_not_after_now(min(times, default=None)),
        ended_at=_not_after_now(max(times, default=None)),
    )


def _safe_steps(part: Part) -> list[NewStep]:
    steps: dict[str, NewStep] = {}
    at = part.run.started_at or part.run.ended_at
    for number, step in enumerate(part.run.steps, part.offset + 1):
        call, result, at = inputs.safe_call(step.call), inputs.safe_result(step.result), step.at or at
        key = inputs.safe_label(step.id or digest(number, call.to_json(), result.ok, result.output))
        if key in steps:
            raise BadInput(f"id {key!r} names two steps of the run. Give each its own id.")
        steps[key] = NewStep(key, call, result, step.dollars, _not_after_now(at))
    return list(steps.values())


def _not_after_now(moment: datetime | None) -> datetime | None:
    """Evidence from the future would outweigh all that comes later, and outlast any invalidation."""
    return moment and min(moment, datetime.now(UTC))
