"""The routes that need no key."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from hark import __version__
from hark.api.context import current, needs
from hark.hosted.demos import SHOWCASE_KEY

router = Router()
_TAGS = ["Public"]


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class DemoLimit(BaseModel):
    reason: str
    retry_after: int | None = Field(description="Seconds until it lifts. Null if it will not.")


class DemoOffer(BaseModel):
    workflow: str
    environment: str
    task: str
    related_task: str
    unrelated_task: str
    runs_per_demo: int
    showcase_key: str | None = Field(description="Opens the prepared pair of runs, read-only.")
    limit: DemoLimit | None = Field(description="Why this visitor cannot start a new demo now.")


class Site(BaseModel):
    version: str
    paused: bool
    uses_models: bool
    demo: DemoOffer | None = Field(description="Null when demos are turned off.")


class Demo(BaseModel):
    id: UUID
    key: str = Field(description="The demo's link. It can run the demo workflow, read and invalidate.")
    share_key: str = Field(description="Opens the same demo, read-only.")
    expires_at: datetime


@router.get("/health", summary="Check that Hark and its database answer", tags=_TAGS)
@needs(None)
def health() -> Health:
    current().services.database.only("ping")
    return Health(status="ok", version=__version__)


@router.get("/openapi.json", include_in_schema=False, enable_validation=False)
@needs(None)
def openapi() -> Response[str]:
    from hark.api.openapi import openapi_document

    return Response(200, "application/json", openapi_document())


@router.get("/v1/site", summary="Read what this server offers to visitors", tags=_TAGS)
@needs(None)
def site() -> Site:
    services = current().services
    demos, plan = services.demos, services.demos.plan
    reached = plan and demos.limit_for_newcomer(current().client)
    offer = plan and {
        **vars(plan),
        "runs_per_demo": int(demos.limits.runs_per_demo),
        "showcase_key": SHOWCASE_KEY if demos.has_showcase() else None,
        "limit": reached and {"reason": reached.message, "retry_after": reached.retry_after},
    }
    return Site(
        version=__version__,
        paused=services.investigations.switch.is_paused(),
        uses_models=services.settings.models is not None,
        demo=DemoOffer.model_validate(offer) if offer else None,
    )


@router.post("/v1/demos", summary="Make an anonymous demo workspace", tags=_TAGS)
@needs(None)
def create_demo() -> Demo:
    request = current()
    return Demo.model_validate(request.services.demos.create(request.client))
