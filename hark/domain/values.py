"""JSON values, and the digests and identifiers made from them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any
from uuid import UUID

JsonObject = Mapping[str, Any]
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def canonical(value: object) -> str:
    """One spelling for each JSON value. Stored digests depend on it, so it never changes."""
    return _CANONICAL.encode(value)


def digest(*parts: object) -> str:
    return hashlib.sha256(canonical(parts).encode()).hexdigest()


def derived_id(*parts: object) -> UUID:
    """The same parts give the same id, which is what makes a repeated write harmless."""
    return UUID(hex=digest(*parts)[:32], version=4)
