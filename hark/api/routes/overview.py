"""The figures of the console's overview."""

from datetime import datetime

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from hark.api.context import Need, current, needs
from hark.api.listing import Days, Exactly, since, stated_filters
from hark.api.schemas.scopes import Scope
from hark.memory.analytics.overview import MOST_LISTED, overview

router = Router()


class Totals(BaseModel):
    runs: int
    succeeded: int
    failed: int
    tool_calls: int
    failures: int
    repeated_failures: int = Field(description="Failures that an earlier run of the scope had met.")
    calls_avoided: int = Field(
        description="Dead ends that a finished run was warned of or spared, and did not try."
    )
    priced_runs: int = Field(description="Runs whose cost is known.")
    dollars: float | None = Field(description="Of the priced runs. Null when there is none.")


class PeriodTotals(Totals):
    start: datetime


class ScopeTotals(Totals):
    scope: Scope


class ToolTotals(BaseModel):
    tool: str
    calls: int
    failures: int
    success_rate: float
    median_ms: float | None
    p95_ms: float | None
    dollars: float | None


class Overview(BaseModel):
    totals: Totals
    period_seconds: int
    periods: list[PeriodTotals] = Field(description="Oldest first, without gaps, up to the latest run.")
    scopes: list[ScopeTotals] = Field(description=f"The {MOST_LISTED} with the most runs.")
    tools: list[ToolTotals] = Field(description=f"The {MOST_LISTED} with the most calls.")
    tool_runs: int = Field(description="How many of the latest runs `tools` covers.")


@router.get("/v1/overview", summary="Sum runs up over time, by scope and by tool", tags=["Workspace"])
@needs(Need.READ)
def get_overview(
    skill: Exactly = None, workflow: Exactly = None, environment: Exactly = None, days: Days = None
) -> Overview:
    request = current()
    scope = stated_filters(skill=skill, workflow=workflow, environment=environment)
    return Overview.model_validate(overview(request.services.database, request.access, scope, since(days)))
