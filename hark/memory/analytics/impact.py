"""Whether memory helps: compares the runs that had it with those drawn at random to go without."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal
from uuid import UUID

from hark.domain.runs import Scope
from hark.store.database import Database

FEWEST_RUNS = 20
_MEASURES = ("success", "failures", "calls", "dollars")
# Bonferroni: the four intervals hold together with 95% confidence, so that looking at four measures does
# not find an effect where there is none.
_Z = NormalDist().inv_cdf(1 - 0.05 / len(_MEASURES) / 2)

Verdict = Literal["too few runs", "no clear difference", "better with memory", "worse with memory"]


@dataclass(frozen=True)
class Sample:
    runs: int = 0
    mean: float | None = None
    variance: float | None = None


def impact(database: Database, workspace_id: UUID, scope: Scope) -> dict[str, Any]:
    """Only runs drawn at the latest share count: a mix of shares would confuse time with memory."""
    where = {"workspace_id": workspace_id, "scope_id": scope.id}
    groups = {row["held_out"]: row for row in database.all("holdout_groups", **where)}

    def sample(held_out: bool, measure: str) -> Sample:
        row = groups.get(held_out)
        return (
            Sample(*(row[f"{measure}_{part}"] for part in ("runs", "mean", "variance"))) if row else Sample()
        )

    share = database.one("get_holdout", **where)
    return {
        "scope": vars(scope),
        "holdout": share["holdout"] if share else 0.0,
        "fewest_runs": FEWEST_RUNS,
        "know_how": database.only("know_how_savings", **where),
        "measures": [compare(name, sample(False, name), sample(True, name)) for name in _MEASURES],
    }


def compare(measure: str, with_memory: Sample, without: Sample) -> dict[str, Any]:
    """The difference is with memory less without."""
    interval = None
    verdict: Verdict = "too few runs"
    difference = None if with_memory.mean is None or without.mean is None else with_memory.mean - without.mean
    if difference is not None and min(with_memory.runs, without.runs) >= FEWEST_RUNS:
        below, above = (_newcombe if measure == "success" else _welch)(with_memory, without)
        interval = (difference - below, difference + above)
        if interval[0] <= 0 <= interval[1]:
            verdict = "no clear difference"
        else:
            verdict = (
                "better with memory" if (difference > 0) == (measure == "success") else "worse with memory"
            )
    return {
        "name": measure,
        "with_memory": {"runs": with_memory.runs, "mean": with_memory.mean},
        "without_memory": {"runs": without.runs, "mean": without.mean},
        "difference": difference,
        "low": interval and interval[0],
        "high": interval and interval[1],
        "verdict": verdict,
    }


def _newcombe(first: Sample, second: Sample) -> tuple[float, float]:
    """For two rates. Unlike the usual interval, it stays honest near 0% and 100%."""
    (first_below, first_above), (second_below, second_above) = _wilson(first), _wilson(second)
    return math.hypot(first_below, second_above), math.hypot(first_above, second_below)


def _wilson(sample: Sample) -> tuple[float, float]:
    rate, shrink = sample.mean or 0, _Z**2 / sample.runs
    centre = (rate + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
    return rate - (centre - reach), centre + reach - rate


def _welch(first: Sample, second: Sample) -> tuple[float, float]:
    errors = [(sample.variance or 0) / sample.runs for sample in (first, second)]
    if not any(errors):
        return 1e-12, 1e-12  # no spread at all; the margin only absorbs rounding
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (first.runs - 1) + errors[1] ** 2 / (second.runs - 1))
    # Student's t from the normal quantile, by the Cornish-Fisher expansion.
    t = _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
    margin = t * math.sqrt(sum(errors))
    return margin, margin
