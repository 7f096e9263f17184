"""Reading and invalidating lessons, experiences and notes, and adding a note."""

from typing import Literal
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field

from hark.api.context import Need, current, needs, path_id
from hark.api.listing import Cursor, Exactly, Limit, page
from hark.api.schemas.common import Body, Name, Reason, Wording
from hark.api.schemas.memories import Experience, ExperienceDetail, Lesson, LessonDetail, Note, NoteDetail
from hark.api.schemas.pages import Page
from hark.api.schemas.scopes import Scope
from hark.domain.lessons import LessonKind, LessonState
from hark.formats import inputs
from hark.memory.analytics import views
from hark.memory.governance import invalidation

router = Router()
_TAGS = ["Memory"]

State = Literal["active", "invalidated"]


class InvalidateRequest(Body):
    reason: Reason


class NoteRequest(Body):
    scope: Scope
    text: Wording
    author: Name = "someone"
    id: UUID | None = Field(None, description="Makes a retry return the first answer.")


@router.get("/v1/lessons", summary="List lessons, most costly first", tags=_TAGS)
@needs(Need.READ)
def list_lessons(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    state: LessonState | None = None,
    kind: LessonKind | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Lesson]:
    scope = {"skill": skill, "workflow": workflow, "environment": environment}
    return Page[Lesson].model_validate(page(views.LESSONS, cursor, limit, **scope, state=state, kind=kind))


@router.get(
    "/v1/lessons/<id>", summary="Read a lesson, its evidence and the runs that it reached", tags=_TAGS
)
@needs(Need.READ)
def get_lesson(id: str) -> LessonDetail:
    request = current()
    found = views.lesson_detail(request.services.database, request.access.workspace_id, path_id("lesson", id))
    return LessonDetail.model_validate(found)


@router.get("/v1/experiences", summary="List experiences, newest first", tags=_TAGS)
@needs(Need.READ)
def list_experiences(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    state: State | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Experience]:
    scope = {"skill": skill, "workflow": workflow, "environment": environment}
    found = page(views.EXPERIENCES, cursor, limit, **scope, invalidated=state and state == "invalidated")
    return Page[Experience].model_validate(found)


@router.get("/v1/experiences/<id>", summary="Read an experience and the runs that it reached", tags=_TAGS)
@needs(Need.READ)
def get_experience(id: str) -> ExperienceDetail:
    request = current()
    experience_id = path_id("experience", id)
    found = views.experience_detail(request.services.database, request.access.workspace_id, experience_id)
    return ExperienceDetail.model_validate(found)


@router.get("/v1/notes", summary="List notes, newest first", tags=_TAGS)
@needs(Need.READ)
def list_notes(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    state: State | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Note]:
    scope = {"skill": skill, "workflow": workflow, "environment": environment}
    found = page(views.NOTES, cursor, limit, **scope, invalidated=state and state == "invalidated")
    return Page[Note].model_validate(found)


@router.get("/v1/notes/<id>", summary="Read a note and the runs that it reached", tags=_TAGS)
@needs(Need.READ)
def get_note(id: str) -> NoteDetail:
    request = current()
    found = views.note_detail(request.services.database, request.access.workspace_id, path_id("note", id))
    return NoteDetail.model_validate(found)


@router.post("/v1/notes", summary="Add a note, which is recalled as its author's statement", tags=_TAGS)
@needs(Need.WRITE)
def add_note(body: NoteRequest) -> NoteDetail:
    request = current()
    note_id = request.services.memory.add_note(
        request.access, body.scope.value(), body.text, body.author, body.id
    )
    return get_note(str(note_id))


@router.post(
    "/v1/experiences/<id>/invalidate", summary="Invalidate an experience and its run's evidence", tags=_TAGS
)
@needs(Need.STEER)
def invalidate_experience(id: str, body: InvalidateRequest) -> ExperienceDetail:
    request = current()
    request.services.memory.invalidate_experience(request.access, path_id("experience", id), body.reason)
    return get_experience(id)


@router.post(
    "/v1/lessons/<id>/invalidate", summary="Invalidate a memory's warning, or its recovery", tags=_TAGS
)
@needs(Need.STEER)
def invalidate_lesson(id: str, body: InvalidateRequest) -> LessonDetail:
    request, lesson_id, reason = current(), path_id("lesson", id), inputs.safe_text(body.reason)
    request.services.database.transaction(
        lambda tx: invalidation.invalidate_lesson(tx, request.access, lesson_id, reason)
    )
    return get_lesson(id)


@router.post("/v1/notes/<id>/invalidate", summary="Invalidate a note", tags=_TAGS)
@needs(Need.STEER)
def invalidate_note(id: str, body: InvalidateRequest) -> NoteDetail:
    request, note_id, reason = current(), get_note(id).id, inputs.safe_text(body.reason)
    interval = request.services.memory.probe_after
    request.services.database.transaction(
        lambda tx: invalidation.invalidate(tx, request.access, note_id, reason, interval)
    )
    return get_note(id)
