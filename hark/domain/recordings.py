"""Runs that happened elsewhere, as read from a file or a trace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from hark.domain.runs import Call, Origin, Outcome, Result, Scope

RUNS_PER_IMPORT = 100


@dataclass(frozen=True)
class RecordedStep:
    """A step on its way into the store, live or imported."""

    call: Call
    result: Result
    # Unique within its run, and the same each time that the source is read.
    id: str | None = None
    at: datetime | None = None
    dollars: float | None = None


@dataclass(frozen=True)
class RecordedRun:
    # The same each time that the source is read, also after it has grown. A careless source may reuse it.
    id: UUID
    # The file that it was read from.
    source: str
    # What the source says, with defaults where it is silent.
    scope: Scope
    task: str
    outcome: Outcome
    steps: Sequence[RecordedStep]
    # What the source calls it.
    name: str | None = None
    summary: str | None = None
    revision: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    # False: this is the run from its first step, so a stored run that differs is another run.
    # True: other steps may arrive by another way (a hook, a subagent's file, a later batch of spans).
    partial: bool = False
    origin: Origin = field(default_factory=Origin)
    aliases: Sequence[Scope] = ()
    # What its agent said that later runs should know, and the terms of that which stood in its output.
    learned: Sequence[str] = ()
    seen: Sequence[str] = ()
