"""Lessons, experiences and notes, with their provenance."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from hark.api.schemas.common import Call
from hark.api.schemas.runs import Finding
from hark.api.schemas.scopes import Scope
from hark.domain.lessons import Effect, LessonKind, LessonState
from hark.domain.runs import FailureKind, Outcome, RunStatus


class Remembered(BaseModel):
    id: UUID
    scope: Scope
    created_at: datetime
    invalidated_at: datetime | None
    invalidation_reason: str | None


class Failure(BaseModel):
    kind: FailureKind
    fingerprint: str
    subject: str | None


class Lesson(Remembered):
    kind: LessonKind
    state: LessonState
    pattern: str = Field(description="Which calls it covers, in words.")
    call: Call = Field(description="One call that failed.")
    failure: Failure
    sure: bool
    calls: list[Call] = Field(description="A recovery's calls.")
    source_run_id: UUID
    supporting_runs: int
    calls_lost: int
    last_seen_at: datetime
    next_probe_at: datetime | None
    failed_probes: int
    rule: str = Field(description="The rule that derived it.")
    held_reason: str | None = Field(description="Why it awaits approval.")
    only_machines: list[str] | None = Field(
        description="Null is all. An empty name is a run that names none."
    )
    only_users: list[str] | None
    private_to: str | None = Field(
        description="The one user whose runs it quotes. No other is briefed on it."
    )


class Experience(Remembered):
    state: Literal["active", "invalidated"]
    source_run_id: UUID
    task: str
    outcome: Outcome
    summary: str | None
    findings: list[Finding]
    path: list[Call]
    space: str | None = Field(description="The embedding space of its vector. Null until it has one.")


class Note(Remembered):
    state: Literal["active", "invalidated"]
    text: str
    author: str


class Evidence(BaseModel):
    run_id: UUID
    task: str
    step: int
    supports: bool
    withdrawn: bool
    at: datetime


class Reach(BaseModel):
    """A run that a memory reached."""

    run_id: UUID
    task: str
    status: RunStatus
    effect: Effect
    similarity: float | None
    at: datetime


class LessonDetail(Lesson):
    evidence: list[Evidence] = Field(description="The latest 50 for and the latest 50 against.")
    uses: list[Reach] = Field(description="The latest 100.")


class ExperienceDetail(Experience):
    uses: list[Reach] = Field(description="The latest 100.")


class NoteDetail(Note):
    uses: list[Reach] = Field(description="The latest 100.")
