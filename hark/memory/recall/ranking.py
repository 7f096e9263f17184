"""Orders similar experiences."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from hark.domain.runs import Outcome
from hark.domain.values import JsonObject

# The boosts break near-ties. Together they cannot outweigh 0.06 of similarity, and they never lift an
# experience over the threshold.
_OUTCOME_BOOST = {Outcome.SUCCEEDED: 0.04, Outcome.UNKNOWN: 0.02, Outcome.FAILED: 0.0}
_FRESH_BOOST = 0.02
_HALF_LIFE_DAYS = 30


class Experience(NamedTuple):
    """As the database gave it. Every recall makes several, so nothing is converted that need not be."""

    id: str
    run_id: str
    similarity: float
    outcome: Outcome
    created_at: datetime
    # How many near-identical experiences this one, the newest, stands for.
    copies: int
    # Its task, summary, findings and path.
    content: JsonObject


def score(experience: Experience, now: datetime) -> float:
    days = max(0, (now - experience.created_at).days)
    freshness: float = 0.5 ** (days / _HALF_LIFE_DAYS)
    return experience.similarity + _OUTCOME_BOOST[experience.outcome] + _FRESH_BOOST * freshness


def ranked(experiences: Iterable[Experience], now: datetime) -> list[Experience]:
    return sorted(experiences, key=lambda item: (score(item, now), item.created_at), reverse=True)
