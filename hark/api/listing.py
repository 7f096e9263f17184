"""A listing's query parameters, and one page of it in the caller's workspace."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from hark.api.context import current
from hark.domain import limits
from hark.domain.errors import BadInput
from hark.memory.analytics.paging import Listing
from hark.redaction import clean

Cursor = Annotated[str | None, Query(max_length=200, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Exactly = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Matched exactly.")]


def page(listing: Listing, cursor: str | None, limit: int, **filters: str | bool | None) -> dict[str, Any]:
    for name, value in filters.items():
        if isinstance(value, str) and clean(value) != value:
            raise BadInput(f"{name} holds a control character. Remove it.")
    stated = {
        name: str(value) or None if isinstance(value, str) else value for name, value in filters.items()
    }
    request = current()
    return listing.page(
        request.services.database, cursor, limit, workspace_id=request.access.workspace_id, **stated
    )
