"""Starts a run."""

from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field

from hark.api.context import Need, current, needs
from hark.api.schemas.briefs import Brief
from hark.api.schemas.common import Text, Time
from hark.api.schemas.scopes import TaskRequest
from hark.domain import runs

router = Router()


class StartRequest(TaskRequest):
    id: UUID | None = Field(None, description="Makes a retry return the first answer.")
    revision: Text | None = Field(
        None, description="Of the environment. A new one makes lessons due for a probe."
    )
    skill_digest: Text | None = Field(None, description="Of the agent's instructions, with the same effect.")
    parent_run_id: UUID | None = None
    conversation: Text | None = Field(None, description="Runs with one label share an agent's context.")
    at: Time | None = Field(None, description="When it began, if not now.")

    def origin(self) -> runs.Origin:
        return runs.Origin(self.machine, self.user, self.parent_run_id, self.conversation)


class Started(Brief):
    id: UUID
    held_out: bool = Field(description="The run was drawn to go without memory.")


@router.post("/v1/runs", summary="Start a run and get its brief", tags=["Runs"])
@needs(Need.REPORT, hot=True)
def start_run(body: StartRequest) -> Started:
    request = current()
    started = request.services.memory.start(
        request.access,
        body.scope.value(),
        body.task,
        run_id=body.id,
        revision=body.revision,
        skill_digest=body.skill_digest,
        origin=body.origin(),
        aliases=body.alias_scopes(),
        at=body.at,
    )
    request.services.count("Runs", 1)
    request.services.count("Recalls", len(started["experiences"]))
    return Started.model_validate(started)
