"""Keyset paging: a cursor holds the sort key of the last row."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from hark.domain.errors import BadInput
from hark.memory.analytics.sizes import within_reply
from hark.store.database import Database
from hark.store.session import Row


@dataclass(frozen=True)
class Listing:
    statement: str
    # The column that it is sorted by, before the id.
    sorted_by: str
    parse_key: Callable[[str], object]
    view: Callable[[Row], dict[str, Any]]

    def page(self, database: Database, cursor: str | None, limit: int, **filters: object) -> dict[str, Any]:
        after, after_id = self._decode(cursor) if cursor else (None, None)
        rows = database.all(self.statement, after=after, after_id=after_id, limit=limit + 1, **filters)
        items = within_reply(map(self.view, rows[:limit]))
        last = rows[len(items) - 1] if len(rows) > len(items) else None
        next_cursor = last and base64.urlsafe_b64encode(f"{last[self.sorted_by]}|{last['id']}".encode())
        return {
            "items": items,
            "next_cursor": next_cursor.decode().rstrip("=") if next_cursor else None,
        }

    def _decode(self, cursor: str) -> tuple[object, UUID]:
        try:
            key, row_id = base64.urlsafe_b64decode(cursor + "==").decode().split("|")
            return self.parse_key(key), UUID(row_id)
        except (ValueError, OverflowError):
            raise BadInput(
                "cursor is not one that this listing gave. Send its next_cursor as it is."
            ) from None


def time_key(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def count_key(text: str) -> int:
    if len(text) > 18:
        raise ValueError(text)
    return int(text)
