"""What a run would be told, without starting one."""

from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool, StrictInt

from hark.api.context import Need, current, needs
from hark.api.schemas.briefs import Brief
from hark.api.schemas.scopes import TaskRequest
from hark.memory.recall.search import DEFAULT_LIMIT

router = Router()


class RecallRequest(TaskRequest):
    limit: StrictInt = Field(DEFAULT_LIMIT, ge=1, le=100, description="The most experiences to return.")
    explain: StrictBool = Field(False, description="Also list the nearest experiences that were left out.")


class Miss(BaseModel):
    id: UUID
    source_run_id: UUID
    similarity: float
    task: str
    why: str


class Recalled(Brief):
    misses: list[Miss]


@router.post("/v1/recall", summary="Get a brief and record nothing", tags=["Runs"])
@needs(Need.READ, hot=True)
def recall(body: RecallRequest) -> Recalled:
    request = current()
    found = request.services.memory.recall(
        request.access,
        body.scope.value(),
        body.task,
        body.limit,
        origin=body.origin(),
        aliases=body.alias_scopes(),
        with_misses=body.explain,
    )
    request.services.count("Recalls", len(found.briefing.answer["experiences"]))
    threshold = found.threshold or 0
    misses = [
        Miss(
            id=UUID(miss.id),
            source_run_id=UUID(miss.run_id),
            similarity=round(miss.similarity, 4),
            task=miss.content["task"],
            why=f"Below the threshold of {threshold:.2f}."
            if miss.similarity < threshold
            else f"Similar enough, but {body.limit} others rank higher.",
        )
        for miss in found.misses
    ]
    return Recalled(**found.briefing.answer, threshold=found.threshold, misses=misses)
