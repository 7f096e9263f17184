"""Takes a memory out of use at once. It stays readable."""

from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field

from hark.api.context import current, path_id
from hark.api.routes.memories import get_experience, get_lesson, get_note
from hark.api.schemas.common import Body, WholeCharacters
from hark.api.schemas.memories import ExperienceDetail, LessonDetail, NoteDetail

router = Router()
_TAGS = ["Memory"]


class InvalidateRequest(Body):
    reason: Annotated[str, Field(min_length=1, max_length=2_000, pattern=r"\S"), WholeCharacters]


@router.post(
    "/v1/experiences/<id>/invalidate", summary="Invalidate an experience and its run's evidence", tags=_TAGS
)
def invalidate_experience(id: str, body: InvalidateRequest) -> ExperienceDetail:
    request = current()
    request.services.memory.invalidate_experience(request.access, path_id("experience", id), body.reason)
    return get_experience(id)


@router.post("/v1/lessons/<id>/invalidate", summary="Invalidate a lesson", tags=_TAGS)
def invalidate_lesson(id: str, body: InvalidateRequest) -> LessonDetail:
    request = current()
    request.services.memory.invalidate_lesson(request.access, path_id("lesson", id), body.reason)
    return get_lesson(id)


@router.post("/v1/notes/<id>/invalidate", summary="Invalidate a note", tags=_TAGS)
def invalidate_note(id: str, body: InvalidateRequest) -> NoteDetail:
    request = current()
    request.services.memory.invalidate_note(request.access, path_id("note", id), body.reason)
    return get_note(id)
