"""Finishing runs, and reading them back."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from hark.api.context import Need, current, needs, path_id
from hark.api.listing import Cursor, Exactly, Limit, page
from hark.api.schemas.common import Body, Dollars, Learned, Seen, Text, Time
from hark.api.schemas.pages import Page
from hark.api.schemas.runs import Run, RunSummary
from hark.api.schemas.scopes import Scope
from hark.domain import limits
from hark.domain.knowhow import Statement
from hark.domain.runs import RunKind, RunStatus
from hark.hosted.runs.reports import view_for
from hark.memory.analytics import views

router = Router()
_TAGS = ["Runs"]


class FinishRequest(Body):
    outcome: Literal["succeeded", "failed", "unknown"]
    summary: Text | None = None
    learned: list[Learned] = Field([], max_length=limits.FACTS_PER_RUN)
    seen: Seen = Field([])
    dollars: Dollars | None = None
    at: Time | None = Field(None, description="When it ended, if not now.")


class FactsRequest(Body):
    text: Learned
    seen: Seen = Field([])
    replaces: UUID | None = Field(None, description="The fact that this one takes the place of.")
    id: Text | None = Field(None, description="Makes a retry return the first answer.")


class StatedFact(BaseModel):
    id: UUID
    text: str
    state: Literal["backed", "stated", "held", "disputed", "refuted", "withdrawn", "invalidated"] = Field(
        description="Backed: its names and figures occur in the run. Held: a person must approve it."
    )


class Facts(BaseModel):
    facts: list[StatedFact]


class Finished(Facts):
    experience_id: UUID


class ScopeSummary(BaseModel):
    scope: Scope
    runs: int
    last_run_at: datetime | None
    active_lessons: int
    holdout: float


class AuditEntry(BaseModel):
    id: UUID
    action: str
    subject_id: UUID
    subject: str | None = Field(description="The memory, task or key, in words.")
    scope: Scope | None
    key_id: UUID | None
    key_name: str | None = Field(description="Null when Hark itself did it, or somebody at the database.")
    reason: str | None
    at: datetime


@router.post("/v1/runs/<id>/finish", summary="Finish a run and learn from it", tags=_TAGS)
@needs(Need.REPORT)
def finish_run(id: str, body: FinishRequest) -> Finished:
    request = current()
    memory, run_id = request.services.memory, path_id("run", id)
    learned = [Statement(text, tuple(body.seen)) for text in body.learned]
    experience_id = memory.finish(
        request.access,
        run_id,
        body.outcome,
        body.summary,
        learned=learned,
        dollars=body.dollars,
        finished_at=body.at,
    )
    facts = memory.facts_of(request.access, run_id, learned) if learned else []
    return Finished.model_validate({"experience_id": experience_id, "facts": facts})


@router.post("/v1/runs/<id>/facts", summary="State what a run found out", tags=_TAGS)
@needs(Need.REPORT)
def state_facts(id: str, body: FactsRequest) -> Facts:
    request = current()
    statement = Statement(body.text, tuple(body.seen), body.replaces, body.id)
    return Facts.model_validate(
        {"facts": request.services.memory.state(request.access, path_id("run", id), [statement])}
    )


@router.get("/v1/runs/<id>", summary="Read a run, its steps and the memory that reached it", tags=_TAGS)
@needs(Need.READ)
def get_run(
    id: str,
    after: Annotated[int, Query(ge=0, le=limits.STEPS_PER_RUN, description="Steps after this number.")] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.STEPS_PER_PAGE)] = limits.STEPS_PER_PAGE,
) -> Run:
    request = current()
    view = view_for(request.services.database, request.access, path_id("run", id), after, limit)
    return Run.model_validate(view)


@router.get("/v1/runs", summary="List runs, newest first", tags=_TAGS)
@needs(Need.READ)
def list_runs(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    status: RunStatus | None = None,
    kind: RunKind | None = None,
    search: Annotated[
        str | None, Query(max_length=200, description="Text in the task or in an error, or the id's start.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[RunSummary]:
    scope = {"skill": skill, "workflow": workflow, "environment": environment}
    found = page(views.RUNS, cursor, limit, **scope, status=status, kind=kind, search=search)
    return Page[RunSummary].model_validate(found)


@router.get("/v1/scopes", summary="List scopes", tags=["Workspace"])
@needs(Need.READ)
def list_scopes(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[ScopeSummary]:
    found = page(views.SCOPES, cursor, limit, skill=skill, workflow=workflow, environment=environment)
    return Page[ScopeSummary].model_validate(found)


@router.get(
    "/v1/audit", summary="List decisions about memory, erasures and changes of keys", tags=["Workspace"]
)
@needs(Need.READ)
def list_audit(cursor: Cursor = None, limit: Limit = 50) -> Page[AuditEntry]:
    return Page[AuditEntry].model_validate(page(views.AUDIT, cursor, limit))
