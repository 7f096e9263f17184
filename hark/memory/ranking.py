"""Orders similar experiences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar
from uuid import UUID

from hark.domain.runs import Outcome
from hark.domain.values import JsonObject

# The boosts break near-ties. Together they cannot outweigh 0.06 of similarity, and they never lift an
# experience over the threshold.
_OUTCOME_BOOST = {Outcome.SUCCEEDED: 0.04, Outcome.UNKNOWN: 0.02, Outcome.FAILED: 0.0}
_FRESH_BOOST = 0.02
_HALF_LIFE_DAYS = 30


@dataclass(frozen=True)
class Experience:
    id: UUID
    run_id: UUID
    similarity: float
    outcome: Outcome
    task: str
    summary: str | None
    findings: Sequence[JsonObject]
    path: Sequence[JsonObject]
    created_at: datetime
    # How many near-identical experiences this one, the newest, stands for.
    copies: int = 1
    # The end of the path, as `wording.described` puts it.
    described: Sequence[str] = ()


class Rankable(Protocol):
    @property
    def similarity(self) -> float: ...
    @property
    def outcome(self) -> Outcome: ...
    @property
    def created_at(self) -> datetime: ...


R = TypeVar("R", bound=Rankable)


def score(experience: Rankable, now: datetime) -> float:
    days = max(0, (now - experience.created_at).days)
    freshness: float = 0.5 ** (days / _HALF_LIFE_DAYS)
    return experience.similarity + _OUTCOME_BOOST[experience.outcome] + _FRESH_BOOST * freshness


def ranked(experiences: Iterable[R], now: datetime) -> list[R]:
    return sorted(experiences, key=lambda item: (score(item, now), item.created_at), reverse=True)
