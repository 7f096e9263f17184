"""Takes runs that happened elsewhere, many at a time."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, StrictBool, StrictInt

from hark.api.context import current
from hark.api.routes.calls import StepRequest
from hark.api.schemas.common import Body, Scope, Task, Text
from hark.domain import limits
from hark.domain.recordings import RUNS_PER_IMPORT, RecordedRun, RecordedStep
from hark.domain.runs import FailureKind, Outcome
from hark.memory.runs.ingest import Part, Status, ingest

router = Router()


def _since_1970(moment: datetime) -> datetime:
    if moment < datetime.fromtimestamp(0, UTC):
        raise ValueError("should be in 1970 or later")
    return moment


Time = Annotated[AwareDatetime, AfterValidator(_since_1970)]


class ImportedStep(StepRequest):
    id: Text | None = Field(
        None, description="Steps with one id are one step. Default: its place and content."
    )
    at: Time | None = None
    kind: FailureKind | None = Field(None, description="Default: read from the code and the text.")
    inferred: StrictBool = Field(
        False, description="The source had no error flag; `ok` was read from the text."
    )

    def value(self) -> RecordedStep:
        result = replace(self.result(), kind=self.kind, inferred=self.inferred)
        return RecordedStep(self.call(), result, self.id, self.at, self.dollars)


class ImportedRun(Body):
    id: UUID
    scope: Scope
    task: Task
    steps: list[ImportedStep] = Field(max_length=limits.STEPS_PER_RUN)
    outcome: Outcome = Outcome.UNKNOWN
    summary: Text | None = None
    revision: Text | None = None
    started_at: Time | None = None
    ended_at: Time | None = None
    offset: StrictInt = Field(0, ge=0, le=limits.STEPS_PER_RUN, description="Steps sent in earlier parts.")
    more: StrictBool = Field(False, description="Another part of this run follows.")
    partial: StrictBool = Field(
        False,
        description="The run may have steps from elsewhere, so steps are matched by id and not by place.",
    )
    keep_scope: StrictBool = Field(False, description="Add to the run of this id even in another scope.")
    unique_step_ids: StrictBool = Field(
        False,
        description="No other call has one of these ids. A stored run that holds one is completed in "
        "place of this one, and no step is stored twice. Implies `partial`.",
    )

    def value(self) -> Part:
        run = RecordedRun(
            id=self.id,
            source="request",
            scope=self.scope.value(),
            task=self.task,
            outcome=self.outcome,
            steps=[step.value() for step in self.steps],
            summary=self.summary,
            revision=self.revision,
            started_at=self.started_at,
            ended_at=self.ended_at,
            partial=self.partial or self.unique_step_ids,
        )
        return Part(run, self.offset, self.more, self.keep_scope, self.unique_step_ids)


class ImportRequest(Body):
    runs: list[ImportedRun] = Field(max_length=RUNS_PER_IMPORT)


class ImportResult(BaseModel):
    status: Status = Field(description="`closed`: the run was invalidated or erased, or is an investigation.")
    use_id: UUID | None = Field(
        description="With `id_taken`: send the run again, from its start, under this."
    )
    message: str | None = Field(description="With `refused`: why.")


class Imported(BaseModel):
    """Counts of what was new, and a result for each run, in order."""

    runs: int
    steps: int
    failures: int
    results: list[ImportResult]


@router.post("/v1/imports", summary="Import finished runs and learn from them", tags=["Runs"])
def import_runs(body: ImportRequest) -> Imported:
    request = current()
    receipts = ingest(request.services.memory, request.access, [run.value() for run in body.runs])
    steps = [step for receipt in receipts for step in receipt.steps]
    return Imported(
        runs=sum(receipt.status == "created" for receipt in receipts),
        steps=len(steps),
        failures=sum(not step.result.ok for step in steps),
        results=[ImportResult(status=r.status, use_id=r.use_id, message=r.message) for r in receipts],
    )
