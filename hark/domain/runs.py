"""Runs and their steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self
from uuid import UUID

from hark.domain.values import JsonObject, derived_id

RunKind = Literal["reported", "imported", "hosted"]
RunStatus = Literal["running", "succeeded", "failed", "unknown", "cancelled"]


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
class Setting:
    """What a run ran against. None is unknown, and never counts as a change."""

    revision: str | None = None
    skill_digest: str | None = None


@dataclass(frozen=True)
class Origin:
    """Where a run works, and for whom. The labels are opaque, and matter only for equality."""

    machine: str | None = None
    user: str | None = None
    parent_run_id: UUID | None = None
    # Runs that share an agent's context, and so need to be told a thing only once.
    conversation: str | None = None


@dataclass(frozen=True)
class Start:
    """What a run is opened with."""

    run_id: UUID
    scope: Scope
    task: str
    setting: Setting = Setting()
    origin: Origin = Origin()
    # Other scopes whose memory, holdout and policies apply to this run too.
    aliases: Sequence[Scope] = ()
    # When it began, if not now.
    at: datetime | None = None


@dataclass(frozen=True)
class Run:
    """A stored run, without its steps."""

    workspace_id: UUID
    id: UUID
    scope_id: UUID
    scope: Scope
    alias_ids: tuple[UUID, ...]
    kind: RunKind
    status: RunStatus
    task: str
    setting: Setting
    origin: Origin
    held_out: bool
    # The answer to its start, brief included.
    opening: JsonObject
    summary: str | None
    findings: Sequence[JsonObject]
    dollars: float | None
    start_digest: str
    finish_digest: str | None
    step_count: int
    failure_count: int
    repeat_count: int
    # Where it was asked what it learned, if it had to search or struggle.
    asked_at_step: int | None
    chain: str
    job: JsonObject | None
    epoch: int
    started_at: datetime
    finished_at: datetime | None
    erased_at: datetime | None
    recorded_at: datetime
    # The store's time when this was read.
    now: datetime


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
    # The name of a file in hark/learning/causes.
    cause: str = "unknown"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"kind": self.kind.value}

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(
            FailureKind(value["kind"]),
            value["fingerprint"],
            value.get("subject"),
            value.get("cause", "unknown"),
        )


@dataclass(frozen=True)
class Step:
    """An executed call. Numbers start at 1 within a run."""

    number: int
    call: Call
    result: Result
    failure: Failure | None = None
    at: datetime | None = None

    @property
    def worked(self) -> bool:
        """Reported as a success, with no failure read in its output."""
        return self.result.ok and not self.result.unknown and self.failure is None


@dataclass(frozen=True)
class Lease:
    """A worker's hold on a hosted run. Every write names the epoch, and fails once it has moved on."""

    workspace_id: UUID
    run_id: UUID
    epoch: int
