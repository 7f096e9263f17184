"""Whether memory helps: compares the runs that had it with those drawn at random to go without."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, variance
from typing import Any, Literal
from uuid import UUID

from hark.domain.runs import Scope
from hark.store.database import Database
from hark.store.session import Session

FEWEST_RUNS = 20
_MEASURES = ("success", "failures", "calls", "dollars")
# Bonferroni: the four intervals hold together with 95% confidence, so that looking at four measures does
# not find an effect where there is none.
_Z = NormalDist().inv_cdf(1 - 0.05 / len(_MEASURES) / 2)
# Upkeep looks at every memory's trial again and again, so one look takes far stronger evidence.
_TRIAL_Z = NormalDist().inv_cdf(1 - 0.0005 / 2)

Conclusion = Literal["too few runs", "no clear difference", "better with memory", "worse with memory"]


@dataclass(frozen=True)
class Sample:
    runs: int = 0
    mean: float | None = None
    variance: float | None = None


def impact(database: Database, workspace_id: UUID, scope: Scope) -> dict[str, Any]:
    """Only the runs since the share was set count: a mix of shares would confuse time with memory."""
    where = {"workspace_id": workspace_id, "scope_id": scope.id}
    share = database.one("get_holdout", **where) or {"holdout": 0.0, "holdout_since": None}
    rows = database.all("holdout_groups", **where, since=share["holdout_since"])
    groups = {row["held_out"]: row for row in rows}

    def sample(held_out: bool, measure: str) -> Sample:
        row = groups.get(held_out)
        return (
            Sample(*(row[f"{measure}_{part}"] for part in ("runs", "mean", "variance"))) if row else Sample()
        )

    return {
        "scope": vars(scope),
        "holdout": share["holdout"],
        "since": share["holdout_since"],
        "fewest_runs": FEWEST_RUNS,
        "know_how": database.only("know_how_savings", **where),
        "measures": [compare(name, sample(False, name), sample(True, name)) for name in _MEASURES],
    }


def trial_of(on: Database | Session, workspace_id: UUID, ids: Sequence[UUID]) -> dict[str, Any]:
    """Of one memory. Success decides; where it shows no difference, the number of calls does."""
    runs = on.all("drawn_runs", workspace_id=workspace_id, ids=list(ids))

    def sample(held_out: bool, measure: str) -> Sample:
        values = [run[measure] for run in runs if run["held_out"] == held_out and run[measure] is not None]
        return (
            Sample(len(values), fmean(values), variance(values) if values[1:] else None)
            if values
            else Sample()
        )

    success, failures, calls = (
        compare(name, sample(False, name), sample(True, name), _TRIAL_Z) for name in _MEASURES[:3]
    )
    decisive = success if success["verdict"].endswith("memory") else calls
    harm = None
    if decisive["verdict"] == "worse with memory":
        with_it, without = (
            (f"{group['mean']:.0%} succeeded" if decisive is success else f"{group['mean']:.1f} calls a run")
            + f" in {group['runs']:,} runs"
            for group in (decisive["with_memory"], decisive["without_memory"])
        )
        harm = f"{with_it} with it, {without} without."
    return {"verdict": decisive["verdict"], "measures": [success, failures, calls], "harm": harm}


def compare(measure: str, with_memory: Sample, without: Sample, z: float = _Z) -> dict[str, Any]:
    """The difference is with memory less without."""
    interval = None
    verdict: Conclusion = "too few runs"
    difference = None if with_memory.mean is None or without.mean is None else with_memory.mean - without.mean
    if difference is not None and min(with_memory.runs, without.runs) >= FEWEST_RUNS:
        below, above = (_newcombe if measure == "success" else _welch)(with_memory, without, z)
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


def _newcombe(first: Sample, second: Sample, z: float) -> tuple[float, float]:
    """For two rates. Unlike the usual interval, it stays honest near 0% and 100%."""
    (first_below, first_above), (second_below, second_above) = _wilson(first, z), _wilson(second, z)
    return math.hypot(first_below, second_above), math.hypot(first_above, second_below)


def _wilson(sample: Sample, z: float) -> tuple[float, float]:
    rate, shrink = sample.mean or 0, z**2 / sample.runs
    centre = (rate + shrink / 2) / (1 + shrink)
    reach = math.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
    return rate - (centre - reach), centre + reach - rate


def _welch(first: Sample, second: Sample, z: float) -> tuple[float, float]:
    errors = [(sample.variance or 0) / sample.runs for sample in (first, second)]
    if not any(errors):
        return 1e-12, 1e-12  # no spread at all; the margin only absorbs rounding
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (first.runs - 1) + errors[1] ** 2 / (second.runs - 1))
    # Student's t from the normal quantile, by the Cornish-Fisher expansion.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    margin = t * math.sqrt(sum(errors))
    return margin, margin
