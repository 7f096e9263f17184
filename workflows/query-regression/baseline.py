"""What recalled runs saw of a statement, and what has changed since."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from hark import Lead

from .costs import cost_in_words, counted
from .evidence import Plan, Scan, Statement, Table

_AVERAGES = ("mean_ms", "rows_per_call", "pages_per_call", "temp_pages_per_call", "rows_read_per_call")


@dataclass(frozen=True)
class Baseline:
    now: Statement
    # As the earlier run listed it, planned it and described its tables.
    then: Statement
    plan: Plan | None
    tables: Sequence[Table]

    @property
    def new_calls(self) -> int:
        return self.now["calls"] - (0 if self.was_reset else self.then["calls"])

    @property
    def was_reset(self) -> bool:
        now, then = self.now, self.then
        if now["calls"] == then["calls"]:
            return now["total_ms"] != then["total_ms"]
        return now["calls"] < then["calls"] or now["total_ms"] < then["total_ms"]

    @property
    def recent(self) -> Statement:
        """The calls made since, if there are any. The statistics are cumulative, and hide a change."""
        if self.was_reset or not self.new_calls:
            return self.now
        now, then = cast(dict[str, Any], self.now), cast(dict[str, Any], self.then)
        since = {
            name: max(0, now[name] * now["calls"] - then[name] * then["calls"]) / self.new_calls
            for name in _AVERAGES
            if name in now and name in then
        }
        mean = (now["total_ms"] - then["total_ms"]) / self.new_calls
        return cast(Statement, {**now, **since, "mean_ms": mean, "calls": self.new_calls})

    def plan_changes(self, plan: Plan) -> list[str]:
        before = {scan["table"]: scan for scan in reversed(self.plan["scans"])} if self.plan else {}
        after = {scan["table"]: scan for scan in reversed(plan["scans"])}
        return [
            f"it read {table} {_way(before[table])}, and now reads it {_way(scan)}"
            for table, scan in after.items()
            if table in before and _way(before[table]) != _way(scan)
        ]

    def in_words(self, plan: Plan | None, tables: Sequence[Table]) -> str:
        if self.new_calls:
            calls = f"{counted(self.new_calls, 'call')} averaged {cost_in_words(self.recent)}"
            sentences = [f"Since an earlier run saw it, {calls}, against {cost_in_words(self.then)} before."]
        else:
            sentences = ["No call has been recorded since an earlier run saw it."]
        if plan and self.plan:
            changes = "; ".join(self.plan_changes(plan))
            sentences.append(f"Its plan has changed: {changes}." if changes else "Its plan is the same.")
        for then, now in ((a, b) for a in self.tables for b in tables if a["table"] == b["table"]):
            had, has = (
                {each["index"] for each in table["indexes"] if each["valid"]} for table in (then, now)
            )
            sentences += [f"The index {name} is gone." for name in sorted(had - has)]
            sentences += [f"The index {name} is new." for name in sorted(has - had)]
            if now["rows"] >= 2 * then["rows"] + 1000:
                sentences.append(f"{now['table']} has grown from {then['rows']:,} rows to {now['rows']:,}.")
        return " ".join(sentences)


def baseline_of(statement: Statement, leads: Sequence[Lead]) -> Baseline | None:
    """The latest sighting that further calls have followed, or else the latest."""
    own = statement["statement_id"]
    found = [
        Baseline(
            statement,
            row,
            next((plan for plan in _outputs(lead, "explain_statement") if plan["statement_id"] == own), None),
            list(_outputs(lead, "describe_table")),
        )
        for lead in leads
        for listing in _outputs(lead, "list_statements")
        for row in listing["statements"]
        if row["statement_id"] == own
    ]
    return max(
        found, key=lambda each: (each.new_calls > 0, each.then["calls"], bool(each.plan)), default=None
    )


def _outputs(lead: Lead, tool: str) -> Iterator[Any]:
    needs = {"list_statements": "statements", "explain_statement": "scans", "describe_table": "indexes"}[tool]
    outputs = (seen.data for call, seen in lead.observations if call.tool == tool and seen.ok)
    return (data for data in outputs if isinstance(data, dict) and needs in data)


def _way(scan: Scan) -> str:
    return f"through the index {scan['index']}" if scan["index"] else "whole"
