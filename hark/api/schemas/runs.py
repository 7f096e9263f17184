"""A run as it is read back."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from hark.api.schemas.briefs import Brief
from hark.api.schemas.common import Recovery
from hark.api.schemas.scopes import Scope
from hark.domain.lessons import Effect
from hark.domain.runs import FailureKind, RunKind, RunStatus


class Step(BaseModel):
    number: int
    id: str
    tool: str
    arguments: dict[str, Any]
    cwd: str | None
    ok: bool
    unknown: bool
    output: str
    error_code: str | None
    exit_code: int | None
    inferred: bool = Field(description="The source had no error flag, so `ok` was read from the text.")
    failure_kind: FailureKind | None
    fingerprint: str | None
    recovery: Recovery | None
    duration_ms: float | None
    dollars: float | None
    model: str | None = Field(None, description="The model that chose the call, in an investigation.")
    input_tokens: int | None = None
    output_tokens: int | None = None
    at: datetime
    erased: bool


class Use(BaseModel):
    memory_id: UUID
    memory_kind: Literal["experience", "lesson", "note", "recipe", "fact"]
    effect: Effect
    text: str | None = Field(description="The memory as it then read. Null once its source is erased.")
    source_run_id: UUID | None
    similarity: float | None
    tool: str | None
    after_step: int
    at: datetime


class Metrics(BaseModel):
    tool_calls: int
    failures: int
    repeated_failures: int = Field(description="Failures that an earlier run of the scope had met.")
    duration_ms: int
    dollars: float | None = Field(description="Null is unknown.")


class Finding(BaseModel):
    kind: str
    subject: dict[str, Any]
    steps: list[int]


class ExperienceUsed(BaseModel):
    id: UUID
    similarity: float
    source_run_id: UUID


class Spared(BaseModel):
    """A call that memory withheld, and what it cost when it last failed."""

    tool: str | None
    lesson_id: UUID
    source_run_id: UUID | None
    reason: str | None
    dollars: float | None
    duration_ms: float | None


class Skipped(BaseModel):
    """A call that was chosen and not made."""

    tool: str
    arguments: dict[str, Any]
    why: str
    message: str
    after_step: int


class Attempt(BaseModel):
    model: str
    outcome: str
    input_tokens: int | None
    output_tokens: int | None
    dollars: float | None
    duration_ms: float | None


class AnswerCheck(BaseModel):
    name: str
    passed: bool
    detail: str


class RefusedAnswer(BaseModel):
    failed: list[AnswerCheck]


class Report(BaseModel):
    """An investigation in short."""

    id: UUID
    status: RunStatus
    workflow: str
    environment: str
    task: str
    tool_calls: int
    failures: int
    error_codes: list[str]
    withheld: list[str] = Field(description="The tools of the calls that memory withheld.")
    spared: list[Spared]
    skipped: list[Skipped]
    experiences_used: list[ExperienceUsed]
    threshold: float | None
    diagnosis: str | None
    findings: list[Finding]
    patch: str | None = Field(description="A diff that passed the workflow's checks on a scratch copy.")
    models: list[str] = Field(description="The models that answered. Empty when none was used.")
    route: list[Attempt]
    checks: list[AnswerCheck] = Field(description="Those of the last answer.")
    refused_answers: list[RefusedAnswer] = Field(description="Each answer that failed a check, in order.")
    confidence: float | None
    notices: list[str]
    input_tokens: int | None
    output_tokens: int | None
    dollars: float | None
    duration_ms: int


class RunHeading(BaseModel):
    id: UUID
    kind: RunKind
    status: RunStatus
    scope: Scope
    task: str
    held_out: bool
    started_at: datetime
    finished_at: datetime | None
    erased_at: datetime | None


class RunSummary(RunHeading):
    tool_calls: int
    failures: int
    repeated_failures: int
    dollars: float | None


class ChildRun(BaseModel):
    id: UUID
    parent_run_id: UUID
    workflow: str
    task: str = Field(description="Its first 200 characters.")
    status: RunStatus
    tool_calls: int
    dollars: float | None


class Run(Brief, RunHeading):
    revision: str | None
    skill_digest: str | None
    machine: str | None
    user: str | None
    parent_run_id: UUID | None
    children: list[ChildRun] = Field(description="The runs below this one, level by level. At most 100.")
    conversation: str | None
    summary: str | None
    findings: list[Finding]
    experience_id: UUID | None
    steps: list[Step]
    next_after: int | None = Field(description="Send it as `after` for more steps. Null on the last page.")
    uses: list[Use]
    metrics: Metrics
    report: Report | None = Field(description="Null unless the run is an investigation.")
