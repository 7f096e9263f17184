"""What a workspace's runs add up to: in all, over time, by scope and by tool."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from hark.domain import limits
from hark.domain.access import Access
from hark.memory.analytics.views import scope_of
from hark.store.database import Database
from hark.store.session import Row, Session

# Percentiles read every step, so they are taken over the latest runs alone.
TOOL_RUNS = 2_000
MOST_LISTED = 100

_HOUR, _DAY = 3_600, 86_400
_PERIODS = (1, 5, 15, 60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 30 * _DAY, 365 * _DAY)
_FEWEST_PERIODS, _MOST_PERIODS = 12, 60
_COUNTS = (
    "runs",
    "succeeded",
    "failed",
    "tool_calls",
    "failures",
    "repeated_failures",
    "calls_avoided",
    "priced_runs",
)

Key = TypeVar("Key", bound=Hashable)


def overview(
    database: Database, access: Access, scope: Mapping[str, str | None], since: datetime | None
) -> dict[str, Any]:
    where = {**access.bounds, "since": since, **scope}

    def read(tx: Session) -> tuple[int, list[Row], list[Row]]:
        span = tx.only("overview_span", **where)
        seconds = period_seconds(
            (span["last_at"] - span["first_at"]).total_seconds() if span["last_at"] else 0
        )
        return (
            seconds,
            tx.all("overview_counts", seconds=seconds, **where),
            tx.all("overview_tools", runs=TOOL_RUNS, steps=limits.STEPS_PER_RUN, tools=MOST_LISTED, **where),
        )

    seconds, rows, tools = database.transaction(read, snapshot=True)
    totals = _sum(rows)
    scopes: list[dict[str, Any]] = [
        _sum(group) | {"scope": scope_of(group[0])}
        for _, group in sorted(_grouped(rows, lambda row: tuple(scope_of(row).values())).items())
    ]
    return {
        "totals": totals,
        "period_seconds": seconds,
        "periods": _periods(rows, seconds),
        "scopes": sorted(scopes, key=lambda entry: -entry["runs"])[:MOST_LISTED],
        "tools": [tool | {"success_rate": 1 - tool["failures"] / tool["calls"]} for tool in tools],
        "tool_runs": min(totals["runs"], TOOL_RUNS),
    }


def period_seconds(span_seconds: float) -> int:
    """The shortest round period that draws the span as a readable number of columns."""
    return next((each for each in _PERIODS if span_seconds / each < _MOST_PERIODS - 1), _PERIODS[-1])


def _periods(rows: Sequence[Row], seconds: int) -> list[dict[str, Any]]:
    """From the first run to the last, with the empty periods between them."""
    groups = _grouped(rows, lambda row: int(row["period"]))
    if not groups:
        return []
    last = max(groups)
    first = max(0, last - _MOST_PERIODS, min(*groups, last - _FEWEST_PERIODS + 1))
    return [
        _sum(groups.get(number, [])) | {"start": datetime.fromtimestamp(number * seconds, UTC)}
        for number in range(first, last + 1)
    ]


def _grouped(rows: Sequence[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def _sum(rows: Sequence[Row]) -> dict[str, Any]:
    costs = [row["dollars"] for row in rows if row["dollars"] is not None]
    counts = {name: sum(row[name] for row in rows) for name in _COUNTS}
    return counts | {"dollars": sum(costs) if costs else None}
