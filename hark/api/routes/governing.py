"""Memories as people see them, and what people decide about them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field, StrictBool

from hark.api.context import Need, current, needs, path_id
from hark.api.listing import Cursor, Days, Exactly, Limit, since, stated_filters
from hark.api.schemas.common import Body, Reason, Wording
from hark.api.schemas.governing import Erased, Invalidated, Memory, MemoryDetail, MemoryKind, MemoryState
from hark.api.schemas.pages import Page
from hark.api.schemas.scopes import Scope
from hark.domain.errors import BadInput
from hark.formats import inputs
from hark.memory.analytics import memories
from hark.memory.governance import erasure, invalidation, promotion, restoration, review
from hark.store.session import Session

router = Router()
_TAGS = ["Memory"]
T = TypeVar("T")


class Decision(Body):
    reason: Reason | None = Field(None, description="Kept in the audit trail.")

    @property
    def why(self) -> str | None:
        return self.reason and inputs.safe_text(self.reason)


class Restoration(Body):
    reason: Reason


class Invalidation(Restoration):
    dry_run: StrictBool = Field(False, description="Say what would go, and change nothing.")


class Approval(Decision):
    text: Wording | None = Field(None, description="Your own words, which runs get in its place.")
    version: str | None = Field(
        None, description="As you read it. If it has changed since, the answer is 409."
    )


class Pin(Decision):
    pinned: StrictBool = True


class Promotion(Decision):
    scope: Scope


class _Rehearsed(Exception):
    """Carries a dry run's answer out of the transaction that it undoes."""


@router.get("/v1/memories", summary="List lessons, recipes, facts and notes, most costly first", tags=_TAGS)
@needs(Need.READ)
def list_memories(
    skill: Exactly = None,
    workflow: Exactly = None,
    environment: Exactly = None,
    kind: MemoryKind | None = None,
    state: MemoryState | Literal["in_use", "to_review"] | None = None,
    search: Annotated[str | None, Query(max_length=200, description="Text in it, or its id's start.")] = None,
    days: Days = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Memory]:
    request = current()
    filters = stated_filters(
        skill=skill, workflow=workflow, environment=environment, state=state, search=search
    )
    found = memories.page_of_memories(
        request.services.database, request.access, cursor, limit, kind, **filters, since=since(days)
    )
    return Page[Memory].model_validate(found)


@router.get("/v1/memories/<id>", summary="Read a memory, its evidence and what it did for runs", tags=_TAGS)
@needs(Need.READ)
def get_memory(id: str) -> MemoryDetail:
    request, memory_id = current(), path_id("memory", id)
    return MemoryDetail.model_validate(
        request.services.database.transaction(
            lambda tx: memories.memory_detail(tx, request.access, memory_id), snapshot=True
        )
    )


@router.post("/v1/memories/<id>/invalidate", summary="Take a memory out of use, whole", tags=_TAGS)
@needs(Need.STEER)
def invalidate_memory(id: str, body: Invalidation) -> Invalidated:
    request, memory_id = current(), path_id("memory", id)
    access, interval = request.access, request.services.memory.probe_after

    def invalidate(tx: Session) -> dict[str, Any]:
        before = memories.memory_detail(tx, access, memory_id) if body.dry_run else None
        fallen = invalidation.invalidate(tx, access, memory_id, inputs.safe_text(body.reason), interval)
        also = {"also": memories.memory_views(tx, access, fallen[:200])}
        if before:
            raise _Rehearsed(before | also)
        return memories.memory_detail(tx, access, memory_id) | also

    try:
        return Invalidated.model_validate(_write(invalidate))
    except _Rehearsed as rehearsal:
        return Invalidated.model_validate(rehearsal.args[0])


@router.post("/v1/memories/<id>/restore", summary="Undo an invalidation", tags=_TAGS)
@needs(Need.ADMIN, scoped=True)
def restore_memory(id: str, body: Restoration) -> MemoryDetail:
    request = current()
    restoration.restore(
        request.services.memory, request.access, path_id("memory", id), inputs.safe_text(body.reason)
    )
    return get_memory(id)


@router.post("/v1/memories/<id>/approve", summary="Approve a memory, or reword it", tags=_TAGS)
@needs(Need.ADMIN, scoped=True)
def approve_memory(id: str, body: Approval) -> MemoryDetail:
    request, memory_id = current(), path_id("memory", id)
    interval = request.services.memory.probe_after
    # Indented, so that no line of it can pass for an entry of a brief.
    wording = body.text and "\n  ".join(inputs.safe_text(body.text).strip().splitlines())
    _write(
        lambda tx: review.approve(
            tx, request.access, memory_id, body.why, interval, wording=wording, version=body.version
        )
    )
    return get_memory(id)


@router.post("/v1/memories/<id>/pin", summary="Keep a memory in every brief, or stop", tags=_TAGS)
@needs(Need.ADMIN, scoped=True)
def pin_memory(id: str, body: Pin) -> MemoryDetail:
    access, memory_id = current().access, path_id("memory", id)
    _write(lambda tx: review.pin(tx, access, memory_id, body.why, pinned=body.pinned))
    return get_memory(id)


@router.post(
    "/v1/memories/<id>/promote", summary="Copy a memory to another scope; gives the copy", tags=_TAGS
)
@needs(Need.ADMIN, scoped=True)
def promote_memory(id: str, body: Promotion) -> MemoryDetail:
    request, memory_id = current(), path_id("memory", id)
    scope, interval = inputs.safe_scope(body.scope.value()), request.services.memory.probe_after
    request.access.require_environment(scope.environment)
    copy_id: UUID = _write(
        lambda tx: promotion.promote(tx, request.access, memory_id, scope, body.why, interval)
    )
    return get_memory(str(copy_id))


@router.post("/v1/memories/<id>/erase", summary="Erase a note for good", tags=_TAGS)
@needs(Need.ADMIN)
def erase_memory(id: str, body: Decision) -> Erased:
    request = current()
    services, access = request.services, request.access
    note = memories.find_memory(services.database, access, path_id("memory", id))
    if note["kind"] != "note":
        raise BadInput(f"This {note['kind']} goes when its runs are erased. Only a note is erased by itself.")
    done = erasure.erase_soon(services.memory, services.maintenance, access, "note", note["id"], body.why)
    return Erased(id=note["id"], erased=done)


def _write(work: Callable[[Session], T]) -> T:
    return current().services.database.transaction(work)
