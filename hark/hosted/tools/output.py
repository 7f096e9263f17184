"""Fits a long list into a tool's output."""

import json
from collections.abc import Iterable
from typing import Any

# Redaction can lengthen a value.
_SHARE = 0.9


def fit(name: str, items: Iterable[Any], characters: int, most: int | None = None) -> dict[str, Any]:
    """Whole items only, so that what is kept is still JSON. Reads no further than it keeps."""
    kept: list[Any] = []
    room = characters * _SHARE - 50
    for item in items:
        room -= len(json.dumps(item, default=str, ensure_ascii=False)) + 2
        if len(kept) == most or (room < 0 and kept):
            return {name: kept, "truncated": True}
        kept.append(item)
    return {name: kept}
