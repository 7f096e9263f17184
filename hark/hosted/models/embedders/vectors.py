"""The one shape that every embedder's output is held to."""

import math
from collections.abc import Sequence

from hark.domain.errors import Unavailable
from hark.domain.limits import DIMENSIONS


def unit_vector(values: Sequence[float], space: str) -> list[float]:
    """A zero vector has NaN distance to everything, and Postgres ranks NaN above any threshold."""
    if len(values) != DIMENSIONS:
        raise Unavailable(f"The embedder {space} gave {len(values)} numbers where Hark needs {DIMENSIONS}.")
    length = math.hypot(*values)
    if not 0 < length < math.inf:
        raise Unavailable(f"The embedder {space} gave a vector that is zero or not finite.")
    return [value / length for value in values]
