"""Deriving a workspace's memory again from its steps."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from hark import learning
from hark.api.context import Need, current, needs
from hark.memory import relearning

router = Router()
_TAGS = ["Workspace"]
_MOST_SECONDS = 5


class Relearning(BaseModel):
    rules_version: str
    runs_done: int = Field(default=0, description="By this request.")
    runs_left: int = Field(description="Runs whose memory is yet to be derived again. Upkeep sees to them.")


@router.post("/v1/relearn", summary="Derive memory again from the steps", tags=_TAGS)
@needs(Need.ADMIN)
def relearn() -> Relearning:
    request = current()
    memory, workspace_id = request.services.memory, request.access.workspace_id
    relearning.request_relearning(memory.database, workspace_id)
    done = relearning.relearn(memory, workspace_id, seconds=min(_MOST_SECONDS, request.seconds_left / 2))
    return get_relearning().model_copy(update={"runs_done": done})


@router.get("/v1/relearn", summary="See how far relearning has come", tags=_TAGS)
@needs(Need.READ)
def get_relearning() -> Relearning:
    request = current()
    left = relearning.runs_left(request.services.database, request.access.workspace_id)
    return Relearning(rules_version=str(learning.VERSION), runs_left=left)
