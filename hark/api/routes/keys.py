"""The workspace's keys."""

from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, StrictBool, StrictInt

from hark.access.keys import DEFAULT_REQUESTS_PER_MINUTE
from hark.api.context import Need, current, needs, path_id
from hark.api.listing import Cursor, page
from hark.api.schemas.common import Body, Name, Time
from hark.domain.access import Role
from hark.domain.errors import BadInput
from hark.memory.analytics.paging import Listing, time_key

router = Router()
_TAGS = ["Workspace"]
_KEYS = Listing("list_keys", "created_at", time_key, dict)


class KeyRequest(Body):
    name: Name = "key"
    role: Literal["read", "report", "write", "admin"] = "write"
    allow_write: StrictBool = Field(False, description="May start investigations whose tools write.")
    requests_per_minute: StrictInt | None = Field(
        DEFAULT_REQUESTS_PER_MINUTE, ge=1, le=10**9, description="Null for no limit."
    )
    environments: list[Name] | None = Field(None, min_length=1, max_length=100, description="Null is all.")
    expires_at: Time | None = None


class Key(BaseModel):
    id: UUID
    name: str
    hint: str = Field(description="The key's last four characters.")
    role: Role
    allow_write: bool
    requests_per_minute: int | None
    environments: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown only this once.")


class Keys(BaseModel):
    items: list[Key]
    next_cursor: str | None = Field(description="Null unless there are more keys than a reply holds.")


@router.get("/v1/keys", summary="List keys", tags=_TAGS)
@needs(Need.ADMIN)
def list_keys(cursor: Cursor = None) -> Keys:
    return Keys.model_validate(page(_KEYS, cursor, 10_000))


@router.post("/v1/keys", summary="Create a key", tags=_TAGS)
@needs(Need.ADMIN)
def create_key(body: KeyRequest) -> NewKey:
    request = current()
    if body.expires_at and body.expires_at <= datetime.now(UTC):
        raise BadInput("expires_at has passed. Give a time to come.")
    created = request.services.keys.create(
        request.access,
        name=body.name,
        role=Role(body.role),
        allow_write=body.allow_write,
        requests_per_minute=body.requests_per_minute,
        environments=body.environments,
        expires_at=body.expires_at,
    )
    return NewKey.model_validate(created)


@router.post("/v1/keys/<id>/revoke", summary="Revoke a key, at once", tags=_TAGS)
@needs(Need.ADMIN)
def revoke_key(id: str) -> Key:
    request = current()
    return Key.model_validate(request.services.keys.revoke(request.access, path_id("key", id)))
