"""Steps: appended once, hash-chained, and never changed. What the rules read in them is kept beside them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from hark import learning
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call, Failure, FailureKind, Result, Run, Step
from hark.domain.values import JsonObject, digest
from hark.learning import knowhow
from hark.memory.runs.records import not_after_now
from hark.memory.runs.uses import Use, uses_parameter
from hark.store.database import Database
from hark.store.session import Row, Session, json_list


def content_of(step: RecordedStep) -> dict[str, Any]:
    """What a step's digest covers. Fields that are not set are left out, so a new one alters no digest."""
    flags = {"inferred": step.result.inferred or None, "unknown": step.result.unknown or None}
    stated = vars(step.result) | flags | {"dollars": step.dollars}
    return step.call.to_json() | {name: value for name, value in stated.items() if value is not None}


def next_link(chain: str, step_digest: str) -> str:
    """What the `next_link` SQL fragment computes. A run's chain begins at its start digest."""
    return hashlib.sha256((chain + step_digest).encode()).hexdigest()


def stored_reading(read: learning.StepReading) -> dict[str, Any]:
    """A step's failure, and the lesson keys of what it shows to work or has put in place."""
    return {
        "failure": read.failure and read.failure.to_json(),
        "success_keys": list(learning.step_keys(read)),
    }


def append_steps(
    on: Database | Session,
    access: Access,
    run_id: UUID,
    steps: Sequence[tuple[RecordedStep, learning.StepReading]],
    *,
    epoch: int = 0,
    late: bool = False,
    recovery: JsonObject | None = None,
    uses: Sequence[Use] = (),
) -> Row | None:
    """What the last step is to be answered with, or None when the run takes no steps.

    A repeated step id raises `Duplicate`. The steps have ids, and have been through `hark.formats.inputs`.
    `late` steps may join a finished run.
    """
    rows = [_row(step, read) for step, read in steps]
    last, read = steps[-1]
    if not late and read.status is learning.Status.WORKED and (script := learning.script_keys(last.call)):
        # A script that worked shows that its imports do, to the checks that follow.
        imports = on.all("script_imports", workspace_id=access.workspace_id, run_id=run_id, **script)
        rows[-1]["success_keys"] += [row["key"] for row in imports]
    # A run that is stuck has nothing to tell yet, but may be glad of a recipe.
    is_stuck = knowhow.is_obstacle(read)
    return on.one(
        "append_steps_with_uses" if uses else "append_steps",
        workspace_id=access.workspace_id,
        key_id=access.key_id,
        run_id=run_id,
        epoch=epoch,
        late=late,
        most_steps=limits.STEPS_PER_RUN,
        steps=json_list(rows),
        count=len(rows),
        failures=sum(read.failure is not None for _, read in steps),
        recovery=recovery,
        uses=uses_parameter(uses),
        # A failure that memory has just answered is nothing new to tell.
        effort=0 if late or recovery else knowhow.effort_of(read),
        ask_from=None if late or is_stuck or read.status is learning.Status.UNKNOWN else knowhow.STRUGGLE,
        subjects=[] if late else knowhow.subjects_of(read.reading),
        kinds=["fact", "recipe"] if is_stuck else ["fact"],
    )


def _row(step: RecordedStep, read: learning.StepReading) -> dict[str, Any]:
    content = content_of(step)
    return {
        "id": step.id,
        "tool": step.call.tool,
        "ok": step.result.ok,
        "duration_ms": step.result.duration_ms,
        "dollars": step.dollars,
        "at": not_after_now(step.at),
        "digest": digest(content),
        "content": json.dumps(content, ensure_ascii=False),
        **stored_reading(read),
    }


def read_steps_again(tx: Session, run: Run) -> Run:
    """Replace what earlier rules read in the steps of a run that has not been erased."""
    steps = map(step_from_row, step_rows(tx, run.workspace_id, run.id))
    readings = [
        {"number": step.number, **stored_reading(learning.read_step(step.call, step.result))}
        for step in steps
    ]
    failures = sum(reading["failure"] is not None for reading in readings)
    where = {"workspace_id": run.workspace_id, "run_id": run.id}
    tx.execute("replace_step_readings", **where, readings=json_list(readings), failures=failures)
    return replace(run, failure_count=failures)


def step_rows(
    on: Database | Session,
    workspace_id: UUID,
    run_id: UUID,
    after: int = 0,
    limit: int = limits.STEPS_PER_RUN,
) -> list[Row]:
    return on.all("run_steps", workspace_id=workspace_id, run_id=run_id, after=after, limit=limit)


def step_from_row(row: Row) -> Step:
    """For a row whose content has not been erased."""
    content = json.loads(row["content"])
    result = Result(
        ok=content["ok"],
        output=content["output"],
        error_code=content.get("error_code"),
        exit_code=content.get("exit_code"),
        duration_ms=content.get("duration_ms"),
        kind=FailureKind(content["kind"]) if "kind" in content else None,
        inferred=content.get("inferred", False),
        unknown=content.get("unknown", False),
    )
    failure = row["failure"] and Failure.from_json(row["failure"])
    return Step(row["number"], Call.from_json(content), result, failure, row["at"])
