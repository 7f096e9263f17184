"""Takes runs that happened elsewhere, many at a time."""

from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool, StrictInt

from hark.api.context import Need, current, needs
from hark.api.routes.steps import StepRequest
from hark.api.schemas.common import Body, Learned, Seen, Text, Time
from hark.api.schemas.scopes import TaskRequest
from hark.domain import limits
from hark.domain.recordings import RUNS_PER_IMPORT, RecordedRun, RecordedStep
from hark.domain.runs import Origin, Outcome
from hark.memory.runs.ingest import Status, ingest
from hark.memory.runs.parts import Part

router = Router()


class ImportedRun(TaskRequest):
    id: UUID
    steps: list[StepRequest] = Field(
        max_length=limits.STEPS_PER_RUN, description="A step without an id is known by its place and content."
    )
    parent_run_id: UUID | None = None
    conversation: Text | None = None
    outcome: Outcome = Outcome.UNKNOWN
    summary: Text | None = None
    learned: list[Learned] = Field([], max_length=limits.FACTS_PER_RUN)
    seen: Seen = Field([])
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
            steps=[RecordedStep(s.call(), s.result(), s.id, s.at, s.dollars) for s in self.steps],
            summary=self.summary,
            learned=self.learned,
            seen=self.seen,
            revision=self.revision,
            started_at=self.started_at,
            ended_at=self.ended_at,
            partial=self.partial or self.unique_step_ids,
            origin=Origin(self.machine, self.user, self.parent_run_id, self.conversation),
            aliases=self.alias_scopes(),
        )
        return Part(run, self.offset, self.more, self.keep_scope, self.unique_step_ids)


class ImportRequest(Body):
    runs: list[ImportedRun] = Field(max_length=RUNS_PER_IMPORT)


class ImportResult(BaseModel):
    status: Status = Field(description="`closed`: the run was invalidated or erased, or is an investigation.")
    use_id: UUID | None = Field(
        description="With `id_taken`: send the run again, from its start, under this."
    )
    message: str | None = Field(description="Why it was refused, or why what it learned was.")


class Imported(BaseModel):
    """Counts of what was new, and a result for each run, in order."""

    runs: int
    steps: int
    failures: int
    results: list[ImportResult]


@router.post("/v1/imports", summary="Import finished runs and learn from them", tags=["Runs"])
@needs(Need.REPORT)
def import_runs(body: ImportRequest) -> Imported:
    request = current()
    receipts = ingest(request.services.memory, request.access, [run.value() for run in body.runs])
    return Imported(
        runs=sum(receipt.status == "created" for receipt in receipts),
        steps=sum(len(receipt.steps) for receipt in receipts),
        failures=sum(receipt.failures for receipt in receipts),
        results=[ImportResult(status=r.status, use_id=r.use_id, message=r.message) for r in receipts],
    )
