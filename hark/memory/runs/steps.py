"""Steps: appended once, hash-chained, and never changed."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from hark import learning
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.runs import Call, Failure, FailureKind, Result, Step
from hark.domain.values import JsonObject, digest
from hark.memory.runs.uses import Use, uses_parameter
from hark.store.database import Database
from hark.store.session import Row, Session


@dataclass(frozen=True)
class NewStep:
    """A step that has been through `hark.formats.inputs`."""

    key: str
    call: Call
    result: Result
    dollars: float | None = None
    # When it happened, if not now.
    at: datetime | None = None

    @property
    def content(self) -> dict[str, Any]:
        flags = {"inferred": self.result.inferred or None, "unknown": self.result.unknown or None}
        stated = vars(self.result) | flags | {"dollars": self.dollars}
        return self.call.to_json() | {name: value for name, value in stated.items() if value is not None}

    @property
    def digest(self) -> str:
        return content_digest(self.content)

    def read_failure(self) -> Failure | None:
        return None if self.result.ok else learning.read_failure(self.call, self.result)


def content_digest(content: JsonObject) -> str:
    return digest(content)


def next_link(chain: str, step_digest: str) -> str:
    """What the `next_link` SQL fragment computes. A run's chain begins at its start digest."""
    return hashlib.sha256((chain + step_digest).encode()).hexdigest()


def append_step(
    on: Database | Session,
    access: Access,
    run_id: UUID,
    step: NewStep,
    failure: Failure | None,
    *,
    epoch: int = 0,
    recovery: JsonObject | None = None,
    uses: Sequence[Use] = (),
) -> int | None:
    """The step's number, or None when the run takes no step. A repeated key breaks a unique constraint."""
    content = step.content
    keys = list(learning.step_keys(step.call, step.result.ok))
    if step.result.ok and (script := learning.script_keys(step.call)):
        # A script that worked shows that its imports do.
        imports = on.all("script_imports", workspace_id=access.workspace_id, run_id=run_id, **script)
        keys += [row["key"] for row in imports]
    row = on.one(
        "append_step_with_uses" if uses else "append_step",
        workspace_id=access.workspace_id,
        key_id=access.key_id,
        run_id=run_id,
        epoch=epoch,
        most_steps=limits.STEPS_PER_RUN,
        key=step.key,
        tool=step.call.tool,
        ok=step.result.ok,
        duration_ms=step.result.duration_ms,
        dollars=step.dollars,
        at=step.at,
        digest=content_digest(content),
        content=json.dumps(content, ensure_ascii=False),
        failure=failure and failure.to_json(),
        success_keys=keys,
        recovery=recovery,
        uses=uses_parameter(uses),
    )
    return None if row is None else int(row["number"])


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
