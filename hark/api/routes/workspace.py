"""What the caller's key opens."""

from datetime import datetime
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool

from hark.api.context import Need, current, needs
from hark.api.schemas.common import Body
from hark.domain.access import Role
from hark.hosted.demos import share_key
from hark.memory.governance.review import require_fact_approval

router = Router()


class Allowance(BaseModel):
    runs_left: int
    runs_per_demo: int
    reason: str | None = Field(description="Why none is left.")
    retry_after: int | None = Field(description="Seconds until one is. Null if none will be.")


class Workspace(BaseModel):
    id: UUID
    name: str
    is_demo: bool
    expires_at: datetime | None
    key_id: UUID | None
    role: Role
    allow_write: bool
    environments: list[str] | None = Field(description="Those that the key opens. Null is all.")
    facts_need_approval: bool
    paused: bool
    allowance: Allowance | None = Field(None, description="For a demo link.")
    share_key: str | None = Field(None, description="For a demo link: opens the same demo, read-only.")


class WorkspaceSettings(Body):
    facts_need_approval: StrictBool = Field(description="No fact reaches a run until a person approves it.")


@router.get("/v1/workspace", summary="Read the workspace and the rights of this key", tags=["Workspace"])
@needs(Need.READ)
def get_workspace() -> Workspace:
    request = current()
    services, access = request.services, request.access
    found = services.database.only("get_workspace", workspace_id=access.workspace_id)
    found |= vars(access) | {"paused": services.investigations.switch.is_paused()}
    if access.role is Role.DEMO and request.key:
        found |= {
            "allowance": services.demos.allowance(access, request.client),
            "share_key": share_key(request.key),
        }
    return Workspace.model_validate(found)


@router.post("/v1/workspace", summary="Require approval of every fact, or stop", tags=["Workspace"])
@needs(Need.ADMIN)
def set_workspace(body: WorkspaceSettings) -> Workspace:
    request = current()
    require_fact_approval(request.services.database, request.access, required=body.facts_need_approval)
    return get_workspace()
