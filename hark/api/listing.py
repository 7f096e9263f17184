"""One page of a listing, in the caller's workspace."""

from typing import Any

from hark.api.context import current
from hark.domain.errors import BadInput
from hark.memory.analytics.paging import Listing
from hark.redaction import clean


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
