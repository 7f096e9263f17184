"""An imported run before it is stored: made safe to keep and, where a core is spare, read ahead of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hark.domain.errors import BadInput
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Setting, Start
from hark.domain.values import digest
from hark.formats import inputs
from hark.memory.runs import records
from hark.memory.runs.steps import step_from_row, step_row
from hark.memory.study import Study, study_run
from hark.store.session import Row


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
class Prepared:
    part: Part
    # By step id. These and the study are there only when it was read ahead.
    rows: Mapping[str | None, Row] = field(default_factory=dict)
    # Of a run that has these steps and no others.
    study: Study | None = None

    def rows_of(self, steps: Sequence[RecordedStep]) -> list[Row]:
        return [self.rows.get(step.id) or step_row(step) for step in steps]


def made_safe(part: Part) -> Prepared:
    run = _safe_run(part.run)
    return Prepared(replace(part, run=replace(run, steps=_safe_steps(part))))


def read_ahead(part: Part) -> Prepared:
    """All the work on a new run that needs no database."""
    part = made_safe(part).part
    run, rows = part.run, [step_row(step) for step in part.run.steps]
    steps = [step_from_row(row | {"number": number}) for number, row in enumerate(rows, 1)]
    study = None if part.more else study_run(run.task, steps, run.summary or None, [], run.origin.user)
    return Prepared(part, {row["id"]: row for row in rows}, study)


def _safe_run(run: RecordedRun) -> RecordedRun:
    times = [time for time in (run.started_at, *(step.at for step in run.steps), run.ended_at) if time]
    start = inputs.safe_start(start_of(run))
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


def start_of(run: RecordedRun) -> Start:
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
