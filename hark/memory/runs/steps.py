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
    rows: Sequence[Row],
    *,
    live: learning.StepReading | None = None,
    epoch: int = 0,
    recovery: JsonObject | None = None,
    uses: Sequence[Use] = (),
) -> Row | None:
    """What the last step is to be answered with, or None when the run takes no steps.

    A repeated step id raises `Duplicate`. `live` is the reading of a step whose agent waits for the answer.
    Without it the steps are late, and may join a finished run.
    """
    if live and live.status is learning.Status.WORKED and (script := learning.script_keys(live.reading.call)):
        # A script that worked shows that its imports do, to the checks that follow.
        imports = on.all("script_imports", workspace_id=access.workspace_id, run_id=run_id, **script)
        keys = [*rows[-1]["success_keys"], *(row["key"] for row in imports)]
        rows = [*rows[:-1], rows[-1] | {"success_keys": keys}]
    # A run that is stuck has nothing to tell yet, but may be glad of a recipe.
    is_stuck = live is not None and knowhow.is_obstacle(live)
    may_ask = live and not is_stuck and live.status is not learning.Status.UNKNOWN
    return on.one(
        "append_steps_with_uses" if uses else "append_steps",
        workspace_id=access.workspace_id,
        key_id=access.key_id,
        run_id=run_id,
        epoch=epoch,
        late=live is None,
        most_steps=limits.STEPS_PER_RUN,
        steps=json_list(rows),
        count=len(rows),
        failures=failures_in(rows),
        recovery=recovery,
        uses=uses_parameter(uses),
        # A failure that memory has just answered is nothing new to tell.
        effort=knowhow.effort_of(live) if live and not recovery else 0,
        ask_from=knowhow.STRUGGLE if may_ask else None,
        subjects=knowhow.subjects_of(live.reading) if live else [],
        kinds=["fact", "recipe"] if is_stuck else ["fact"],
    )


def failures_in(rows: Sequence[Row]) -> int:
    return sum(row["failure"] is not None for row in rows)


def step_row(step: RecordedStep) -> Row:
    """The step has an id, and has been through `hark.formats.inputs`."""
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
        **stored_reading(learning.read_step(step.call, step.result)),
    }


def read_steps_again(tx: Session, run: Run) -> Run:
    """Replace what earlier rules read in the steps of a run that has not been erased."""
    steps = map(step_from_row, step_rows(tx, run.workspace_id, run.id))
    readings = [
        {"number": step.number, **stored_reading(learning.read_step(step.call, step.result))}
        for step in steps
    ]
    failures = failures_in(readings)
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
