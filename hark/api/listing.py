"""A listing's query parameters, and one page of it in the caller's workspace."""

from datetime import UTC, datetime, timedelta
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

Days = Annotated[int | None, Query(ge=1, le=3_650, description="Of the last so many days. Default: all.")]


def page(listing: Listing, cursor: str | None, limit: int, **filters: str | bool | None) -> dict[str, Any]:
    request = current()
    return listing.page(
        request.services.database, cursor, limit, **request.access.bounds, **stated_filters(**filters)
    )


def stated_filters(**filters: str | bool | None) -> dict[str, Any]:
    """An empty one is none."""
    for name, value in filters.items():
        if isinstance(value, str) and clean(value) != value:
            raise BadInput(f"{name} holds a control character. Remove it.")
    return {name: str(value) or None if isinstance(value, str) else value for name, value in filters.items()}


def since(days: int | None) -> datetime | None:
    return datetime.now(UTC) - timedelta(days=days) if days else None
