"""Answers an agent that is about to make a call."""

from typing import Literal
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from hark.api.context import Need, current, needs, path_id
from hark.api.schemas.common import Call, CallRequest, Missing

router = Router()


class DeadEnd(BaseModel):
    id: UUID
    reason: str
    instead: list[Call]
    sure: bool = Field(description="A denied or missing subject, or the same failure in three runs or more.")
    passing: bool = Field(
        description="The fault comes and goes, as a stopped service does. Never block on it."
    )
    may_block: bool = Field(description="Several runs agree, and the fault does not pass. Else only warn.")
    missing: Missing | None = Field(description="What was not there. Look for it before you block.")


class Verdict(BaseModel):
    verdict: Literal["go", "avoid"]
    lesson: DeadEnd | None


@router.post("/v1/runs/<id>/check", summary="Ask before a call", tags=["Runs"])
@needs(Need.REPORT, hot=True)
def check_call(id: str, body: CallRequest) -> Verdict:
    request = current()
    dead_end = request.services.memory.check(request.access, path_id("run", id), body.call())
    if dead_end is None:
        return Verdict(verdict="go", lesson=None)
    request.services.count("Warnings", 1)
    lesson, claim = dead_end.lesson, dead_end.lesson.claim
    return Verdict(
        verdict="avoid",
        lesson=DeadEnd(
            id=lesson.id,
            reason=dead_end.reason,
            instead=[Call(**call.to_json()) for call in dead_end.instead],
            sure=not claim.passing and (claim.sure or lesson.supporting_runs >= 3),
            passing=claim.passing,
            may_block=dead_end.may_block,
            missing=Missing(**claim.missing._asdict()) if claim.missing else None,
        ),
    )
