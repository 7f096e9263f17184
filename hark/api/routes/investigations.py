"""Hosted runs."""

import time
from dataclasses import asdict
from uuid import UUID

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool

from hark.api.context import Need, Request, current, needs, path_id
from hark.api.schemas.common import Body, Name, Task
from hark.api.schemas.runs import Run
from hark.domain.access import Role
from hark.domain.errors import Forbidden
from hark.hosted import classifying
from hark.hosted.runs.jobs import Job, Writes
from hark.hosted.runs.reports import view_for
from hark.memory.runs.records import get_run

router = Router()
_TAGS = ["Investigations"]
# Kept back from the invocation's time, to write the answer in.
_ANSWER_SECONDS = 3
_LONGEST_WAIT_SECONDS = 900


class InvestigationRequest(Body):
    workflow: Name = Field(description="`auto` chooses one for the task, or answers 409 `unclear_task`.")
    environment: Name | None = Field(None, description="The workflow's first, if left out.")
    task: Task
    id: UUID | None = Field(None, description="Makes a retry return the same run.")
    wait: StrictBool = Field(False, description="Answer 200 with the finished run, if it ends in time.")
    allow_write: StrictBool = Field(False, description="Let tools write. The key must have that right.")
    dry_run: StrictBool = Field(False, description="Record what tools that write would do, and do nothing.")
    run_code: StrictBool = Field(
        False, description="Try a model's patch in a sandbox. Needs `allow_write` on the key."
    )


class WorkflowSummary(BaseModel):
    name: str
    description: str
    environments: list[str]
    example_tasks: list[str]
    tools: dict[str, str]
    problem: str | None = Field(description="Why it cannot be loaded.")
    missing_targets: dict[str, list[str]] = Field(
        description="For each environment that has no target, the settings that would give it one."
    )


class ClassifyRequest(Body):
    task: Task


class Candidate(BaseModel):
    workflow: str
    description: str
    score: float


class Classification(BaseModel):
    workflow: str | None = Field(description="Null when it is unclear.")
    candidates: list[Candidate] = Field(description="Every workflow, the likeliest first.")


class Workflows(BaseModel):
    items: list[WorkflowSummary]


@router.post(
    "/v1/investigations",
    summary="Start an investigation",
    tags=_TAGS,
    responses={
        200: {"description": "The finished run.", "content": {"application/json": {"model": Run}}},
        202: {"description": "The run so far.", "content": {"application/json": {"model": Run}}},
    },
)
@needs(Need.STEER)
def start_investigation(body: InvestigationRequest) -> Response[Run]:
    request = current()
    services, access = request.services, request.access
    investigations = services.investigations
    if body.run_code and (access.in_demo or not access.allow_write):
        raise Forbidden("run_code takes a key with the right to write: `hark keys create --allow-write`.")
    resolved = investigations.catalog.resolve(_workflow(request, body), body.environment)
    job = Job(
        *resolved,
        writes=_writes(request, body),
        run_code=body.run_code,
        environments=access.bounds["environments"],
    )
    if access.role is Role.DEMO:
        run_id = services.demos.start(access, request.client, job, body.task, body.id)
    else:
        run_id = investigations.start(access, job, body.task, run_id=body.id)
    if body.wait:
        run = _finished_in_time(request, run_id)
    else:
        run = _read(request, run_id)
        investigations.dispatch(access.workspace_id, run_id)
    status = 200 if body.wait and run.status != "running" else 202
    return Response(status, "application/json", run, headers={"Location": f"/v1/runs/{run_id}"})


@router.post("/v1/investigations/<id>/cancel", summary="Cancel an investigation", tags=_TAGS)
@needs(Need.STEER)
def cancel_investigation(id: str) -> Run:
    request, run_id = current(), path_id("run", id)
    request.services.investigations.cancel(request.access, run_id)
    return _read(request, run_id)


@router.get("/v1/workflows", summary="List the installed workflows", tags=_TAGS)
@needs(Need.READ)
def list_workflows() -> Workflows:
    request = current()
    summaries = request.services.investigations.catalog.summaries()
    if request.access.in_demo:
        plan = request.services.demos.plan
        summaries = [summary for summary in summaries if plan and summary.name == plan.workflow]
    return Workflows(items=[WorkflowSummary.model_validate(vars(summary)) for summary in summaries])


@router.post("/v1/workflows/classify", summary="Choose the workflow for a task", tags=_TAGS)
@needs(Need.WRITE)
def classify_task(body: ClassifyRequest) -> Classification:
    request = current()
    chosen = classifying.classify(request.services.investigations, request.access, body.task)
    return Classification.model_validate(asdict(chosen))


def _workflow(request: Request, body: InvestigationRequest) -> str:
    investigations, access = request.services.investigations, request.access
    if not classifying.is_auto(body.workflow, investigations.catalog):
        return body.workflow
    if access.in_demo:
        return request.services.demos.plan.workflow if request.services.demos.plan else body.workflow
    # A retry must not be classified anew: memory may have changed since.
    if body.id and investigations.was_started(access, body.id):
        return get_run(request.services.database, access.workspace_id, body.id).scope.workflow
    return classifying.classify(investigations, access, body.task).require()


def _writes(request: Request, body: InvestigationRequest) -> Writes:
    if body.dry_run:
        return "simulate"
    if body.allow_write and not request.access.allow_write:
        raise Forbidden("allow_write takes a key with that right: `hark keys create --allow-write`.")
    return "allow" if body.allow_write else "refuse"


def _read(request: Request, run_id: UUID) -> Run:
    return Run.model_validate(view_for(request.services.database, request.access, run_id))


def _finished_in_time(request: Request, run_id: UUID) -> Run:
    """Work on the run here; if another worker has it, or it is handed over, watch it."""
    seconds = request.seconds_left - _ANSWER_SECONDS
    deadline = time.monotonic() + min(seconds, _LONGEST_WAIT_SECONDS)
    request.services.investigations.work(request.access.workspace_id, run_id, seconds=max(1, seconds))
    while (run := _read(request, run_id)).status == "running" and time.monotonic() < deadline:
        time.sleep(0.25)
    return run
