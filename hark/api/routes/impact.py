"""Holding memory back from some runs, to measure what it is worth."""

from datetime import datetime
from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from hark.api.context import Need, current, needs
from hark.api.schemas.common import Body
from hark.api.schemas.governing import Measure
from hark.api.schemas.scopes import Scope
from hark.domain import limits, runs
from hark.memory.analytics.impact import impact

router = Router()
_TAGS = ["Impact"]

Part = Annotated[str, Query(min_length=1, max_length=limits.NAME_CHARACTERS)]


class Holdout(Body):
    scope: Scope
    share: float = Field(ge=0, le=1, strict=True, description="Of runs that get no memory. 0 ends it.")


class KnowHowSavings(BaseModel):
    """An estimate that needs no holdout."""

    runs: int = Field(description="Runs that were told a recipe or a fact, and then used it with success.")
    recipes: int
    facts: int
    calls_saved: int = Field(
        description="What finding those out once took, less what the runs still searched."
    )


class Impact(BaseModel):
    scope: Scope
    holdout: float
    since: datetime | None = Field(description="When the share was set, and this comparison began.")
    fewest_runs: int = Field(description="In each group, for a verdict.")
    measures: list[Measure]
    know_how: KnowHowSavings


@router.post("/v1/holdout", summary="Hold memory back from a random share of a scope's runs", tags=_TAGS)
@needs(Need.WRITE)
def set_holdout(body: Holdout) -> Holdout:
    request = current()
    request.services.memory.set_holdout(request.access, body.scope.value(), body.share)
    return body


@router.get("/v1/impact", summary="Compare a scope's runs with and without memory", tags=_TAGS)
@needs(Need.READ)
def get_impact(skill: Part, workflow: Part, environment: Part) -> Impact:
    request = current()
    request.access.require_environment(environment)
    scope = runs.Scope(skill, workflow, environment)
    return Impact.model_validate(impact(request.services.database, request.access.workspace_id, scope))
