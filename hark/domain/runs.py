"""Runs and their steps."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Self
from uuid import UUID

from hark.domain.values import JsonObject, derived_id


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


class FailureKind(StrEnum):
    DENIED = "denied"
    MISSING = "missing"
    INVALID = "invalid"
    TRANSIENT = "transient"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Scope:
    """Exact strings; no character is a wildcard."""

    skill: str
    workflow: str
    environment: str

    @property
    def id(self) -> UUID:
        return derived_id("scope", self.skill, self.workflow, self.environment)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: JsonObject = field(default_factory=dict)
    # The working directory: relative to the repository's root when it is inside it.
    cwd: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"tool": self.tool, "arguments": dict(self.arguments)} | (
            {"cwd": self.cwd} if self.cwd else {}
        )

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(value["tool"], value["arguments"], value.get("cwd"))


@dataclass(frozen=True)
class Result:
    """What a call did."""

    ok: bool
    output: str = ""
    error_code: str | None = None
    exit_code: int | None = None
    duration_ms: float | None = None
    # Stated by an adapter. None: read it from the code and the text.
    kind: FailureKind | None = None
    # The source had no error flag, so `ok` was read from the text.
    inferred: bool = False
    # The call was cancelled or went to the background, or its client cannot tell how it ended.
    unknown: bool = False


@dataclass(frozen=True)
class Failure:
    """A failed step, as memory reads it."""

    kind: FailureKind
    # The error line with ids, times, counts and temporary paths masked, and its subject kept.
    fingerprint: str
    # The missing table, the denied setting, the absent module.
    subject: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind.value, "fingerprint": self.fingerprint, "subject": self.subject}

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(FailureKind(value["kind"]), value["fingerprint"], value.get("subject"))


@dataclass(frozen=True)
class Step:
    """An executed call. Numbers start at 1 within a run."""

    number: int
    call: Call
    result: Result
    failure: Failure | None = None
    at: datetime | None = None


@dataclass(frozen=True)
class Lease:
    """A worker's hold on a hosted run. Every write names the epoch, and fails once it has moved on."""

    workspace_id: UUID
    run_id: UUID
    epoch: int
