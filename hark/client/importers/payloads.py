"""A recorded run as `POST /v1/imports` takes it: redacted, and within every limit of the interface."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from hark.client.importers.reader import NO_TASK
from hark.domain import limits
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.values import JsonObject, derived_id, digest
from hark.redaction import redact, redact_value, shorten

_LONGEST_MS = 1e12
_STEP_ARGUMENT_BYTES = 400_000
# Leaves room for the levels of the request around the arguments.
_ARGUMENT_DEPTH = limits.JSON_DEPTH - 8


def within_step_limit(run: RecordedRun) -> Iterator[RecordedRun]:
    """The run; or, when it has more steps than a run may hold, the run and its sequels."""
    yield replace(run, steps=run.steps[: limits.STEPS_PER_RUN])
    for start in range(limits.STEPS_PER_RUN, len(run.steps), limits.STEPS_PER_RUN):
        steps = run.steps[start : start + limits.STEPS_PER_RUN]
        yield replace(run, id=derived_id(run.id, "from step", start), steps=steps)


def run_fields(run: RecordedRun) -> dict[str, Any]:
    """All but the steps."""
    return _present(
        id=str(run.id),
        scope={field: fitted_name(name) for field, name in asdict(run.scope).items()},
        task=fitted_task(run.task),
        outcome=run.outcome.value,
        summary=run.summary and shorten(redact(run.summary), limits.SUMMARY_CHARACTERS),
        revision=run.revision and fitted_name(run.revision),
        started_at=_spelled(run.started_at),
        ended_at=_spelled(run.ended_at),
        partial=run.partial,
    )


def step_fields(step: RecordedStep) -> dict[str, Any]:
    result = step.result
    return _present(
        id=step.id and shorten(step.id, limits.NAME_CHARACTERS),
        tool=fitted_name(step.call.tool),
        arguments=fitted_arguments(step.call.arguments),
        ok=result.ok,
        output=shorten(redact(result.output), limits.OUTPUT_CHARACTERS),
        error_code=result.error_code and fitted_name(result.error_code),
        exit_code=result.exit_code,
        duration_ms=result.duration_ms if 0 <= (result.duration_ms or 0) <= _LONGEST_MS else None,
        kind=result.kind and result.kind.value,
        inferred=result.inferred or None,
        at=_spelled(step.at),
    )


def fitted_task(task: str) -> str:
    return shorten(redact(task), limits.TASK_CHARACTERS).strip() or NO_TASK


def fitted_name(name: str) -> str:
    """Two long names that differ stay different."""
    name = redact(name)
    if not name.strip():
        return "unnamed"
    if len(name) <= limits.NAME_CHARACTERS:
        return name
    return f"{name[: limits.NAME_CHARACTERS - 13]}~{digest(name)[:12]}"


def fitted_arguments(arguments: JsonObject) -> JsonObject:
    redacted: JsonObject = redact_value(_within_depth(arguments, _ARGUMENT_DEPTH), limits.ARGUMENT_CHARACTERS)
    text = json.dumps(redacted)
    if len(text) <= _STEP_ARGUMENT_BYTES:
        return redacted
    return {"input": shorten(text, limits.ARGUMENT_CHARACTERS)}


def _within_depth(value: object, depth: int) -> object:
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [_within_depth(item, depth - 1) for item in value]
    return {name: _within_depth(item, depth - 1) for name, item in value.items()}


def _spelled(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
