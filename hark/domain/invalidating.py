"""Invalidates a memory by its id alone, as an agent that was given the id need not know its kind."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from hark.domain.errors import BadInput, NotFound
from hark.domain.transport import Transport


def invalidate(api: Transport, memory_id: object, reason: object) -> dict[str, Any]:
    try:
        known_id = UUID(str(memory_id))
    except ValueError:
        raise BadInput("The id of a lesson, an experience or a note is a UUID.") from None
    for kind in ("lesson", "experience", "note"):
        with suppress(NotFound):
            api.request("POST", f"/v1/{kind}s/{known_id}/invalidate", {"reason": reason})
            return {"id": str(known_id), "kind": kind, "state": "invalidated"}
    raise NotFound(f"No lesson, experience or note of this workspace has the id {known_id}.")
