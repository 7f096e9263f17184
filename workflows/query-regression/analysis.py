"""Judges one scan of a plan against its table's indexes and statistics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .evidence import Condition, Index, Plan, Scan, Statement, Table
from .indexes import covers, defeated, is_unique_lookup, key_of, may_apply, serving
from .staleness import why_stale
from .tokens import spell

MISSING_INDEX = "missing_index"
DEFEATED_INDEX = "expression_defeats_index"
STALE_STATISTICS = "stale_statistics"
NOTHING_WRONG = "nothing_wrong"
INCONCLUSIVE = "inconclusive"
PROBLEMS = (MISSING_INDEX, DEFEATED_INDEX, STALE_STATISTICS)

# Past this share of a table, reading all of it is as quick as using an index.
_BROAD = 0.2
_NARROW = 0.05
_CALENDAR = re.compile(r"(?i)::date\b|\b(?:date|date_trunc|date_part|extract|to_char)\(")
_USE_A_RANGE = (
    "That expression depends on the session's time zone, so it cannot be indexed. "
    "Compare {} itself with the start and the end of the period."
)


@dataclass(frozen=True)
class Verdict:
    kind: str
    table: str
    column: str | None
    # What the plan shows, what the table's description shows, and what to do.
    seen: str
    known: str = ""
    advice: str = ""
    # The plan is sound, yet the recorded calls read most of the table.
    plan_is_newer: bool = False


def is_small(scan: Scan) -> bool:
    pages = scan["table_pages"]
    return (scan["table_rows"] <= 1000 and (pages or 0) < 128) or (pages is not None and pages < 10)


def judge(statement: Statement, plan: Plan, scan: Scan, table: Table) -> Verdict:
    return _Case(statement, plan, scan, table).verdict()


class _Case:
    def __init__(self, statement: Statement, plan: Plan, scan: Scan, table: Table) -> None:
        self.scan, self.table = scan, table
        self.conditions = [each for each in plan["conditions"] if each["scan"] == scan["scan"]]
        self.rows_read = statement.get("rows_read_per_call", 0) if len(plan["scans"]) == 1 else 0
        rows = max(1, scan["table_rows"])
        self.has_offset = len(plan["scans"]) == 1 and bool(re.search(r"(?i)\boffset\s+\$", statement["text"]))
        # What the recorded calls did, as shares of the table. A plan made without values only guesses.
        self.returned = statement["rows_per_call"] / rows if plan["returns_scanned_rows"] else None
        if scan["table_pages"]:
            self.read = statement.get("pages_per_call", 0) / scan["table_pages"]
        else:
            self.read = statement.get("rows_read_per_call", 0) / rows

    def verdict(self) -> Verdict:
        stale = why_stale(self.table, self.rows_read)
        if is_small(self.scan) and self.rows_read <= 1000:
            size = f"only about {self.scan['table_rows']:,} rows, too few for an index to matter"
            return self._verdict(NOTHING_WRONG, None, f"the table has {size}")
        if not self.scan["wasteful"]:
            if self.has_offset and self.read > _BROAD:
                return self._skipping()
            if stale and not is_unique_lookup(self.table, self.scan["index"], self.conditions):
                return self._stale(stale, self.conditions)
            sound = self._verdict(NOTHING_WRONG, self._most_telling(self.conditions), self._access)
            return replace(
                sound,
                plan_is_newer=self.read > 0.5
                and self.scan["estimated_rows"] * 10 < (self.scan["table_pages"] or 0),
            )
        if self.read < 0.3 and (index := self._index_that_values_unlock()):
            if stale:
                return self._stale(stale, self.conditions)
            known = (
                f"the recorded calls read {self.read:.1%} of it, so with real values {index['index']} serves"
            )
            return self._verdict(NOTHING_WRONG, self._most_telling(self.conditions), self._access, known)
        return self._wasteful(stale)

    def _wasteful(self, stale: str | None) -> Verdict:
        served = [each for each in self.conditions if serving(self.table, each, self.conditions)]
        narrow = [each for each in self.conditions if self._is_narrow(each)]
        # A join or an order matters only when the scan has no narrow filter of its own.
        narrow = [each for each in narrow if each["test"] not in ("join", "order")] or narrow
        wanting = self._most_telling([each for each in narrow if each not in served])
        if wanting and not (stale and served and (self._distinct(wanting) or 0) < 1 / _NARROW):
            return self._unindexed(wanting)
        misjudged = self.returned is not None and self.returned < _NARROW < self._estimated_share
        if self.conditions and (stale := stale or why_stale(self.table, misjudged=misjudged)):
            return self._stale(stale, served or self.conditions)
        if unused := self._most_telling(narrow):
            return self._unused(unused)
        if self.scan["filtered"] and not self.conditions and not self._needs_most:
            seen = f"{self._access} with a filter that no plain index answers"
            return self._verdict(INCONCLUSIVE, None, seen)
        seen = f"{self._access} and needs much of it, so an index would not help"
        return self._verdict(NOTHING_WRONG, self._most_telling(self.conditions), seen)

    @property
    def _estimated_share(self) -> float:
        return self.scan["estimated_rows"] / max(1, self.scan["table_rows"])

    @property
    def _needs_most(self) -> bool:
        return (self._estimated_share if self.returned is None else self.returned) > _BROAD

    def _is_narrow(self, condition: Condition) -> bool:
        if condition["test"] in ("join", "order"):
            return condition["estimated_share"] <= _NARROW
        if self.returned is not None:
            return self.returned <= _BROAD
        # Without its bound, a range is always guessed to keep a third.
        is_open_range = condition["test"] == "range" and not serving(self.table, condition, self.conditions)
        return condition["estimated_share"] <= _BROAD / 2 or is_open_range

    def _distinct(self, condition: Condition) -> int | None:
        found = (each for each in self.table["columns"] if each["column"] == condition["column"])
        return next((column["distinct_values"] for column in found), None)

    def _most_telling(self, conditions: Sequence[Condition]) -> Condition | None:
        """An equality on many values narrows most. A range is reckoned as an equality on 20."""

        def narrowing(condition: Condition) -> float:
            distinct = self._distinct(condition) or 200
            if condition["expression"] and defeated(self.table, condition, self.conditions):
                return 2 * distinct
            return {"range": min(distinct, 20), "order": 0}.get(condition["test"], distinct)

        return max(conditions, key=narrowing, default=None)

    def _index_that_values_unlock(self) -> Index | None:
        partial = (each for each in self.table["indexes"] if may_apply(self.table, each, self.conditions))
        whole = (
            serving(self.table, each, self.conditions) for each in self.conditions if each["test"] != "join"
        )
        return next(partial, None) or next(filter(None, whole), None)

    @property
    def _access(self) -> str:
        scan = self.scan
        where = scan["table"] + (f" ({scan['partitions']} of its partitions)" if scan["partitions"] else "")
        if not scan["wasteful"]:
            return f"its plan reads {where} through the index {scan['index']}"
        if scan["index"]:
            return f"its plan reads much of {where} through the index {scan['index']}"
        return f"its plan reads all {scan['table_rows']:,} rows of {where}"

    def _purpose(self, condition: Condition) -> str:
        verb = {"join": "join on", "order": "order by"}.get(condition["test"], "filter on")
        return f"{self._access} to {verb} {key_of(condition)}"

    def _unindexed(self, condition: Condition) -> Verdict:
        column, create = spell(condition["column"]), self._create_index(condition)
        by_range = self._depends_on_time_zone(condition)
        if by_range:
            create = self._create_index({**condition, "expression": None})
        if index := defeated(self.table, condition, self.conditions):
            known = f"the index {index['index']} on ({index['keys']}) cannot serve that expression"
            advice = f"Compare {column} as it is indexed, or index the expression: {create}"
            advice = _USE_A_RANGE.format(column) if by_range else advice
            return self._verdict(DEFEATED_INDEX, condition, self._purpose(condition), known, advice)
        known, advice = f"no index starts with {column}", f"Add one: {create}"
        if by_range:
            advice += f" {_USE_A_RANGE.format(column)}"
        for index in self.table["indexes"]:
            if not covers(index, condition, self.conditions):
                continue
            if not index["valid"]:
                known = f"the index {index['index']} on {column} is invalid, as a failed build leaves it"
                advice = "Rebuild it with REINDEX INDEX CONCURRENTLY."
            else:
                known = f"the index {index['index']} on {column} holds only rows where {index['predicate']}"
        if condition["test"] == "range" and self.returned is None:
            advice += " It helps as far as the range is narrow, which the statistics do not show."
        return self._verdict(MISSING_INDEX, condition, self._purpose(condition), known, advice)

    def _depends_on_time_zone(self, condition: Condition) -> bool:
        """The server refuses to index such an expression."""
        types = {each["column"]: each["type"] for each in self.table["columns"]}
        expression = condition["expression"] or ""
        return (
            types.get(condition["column"], "").endswith(" with time zone")
            and bool(_CALENDAR.search(expression))
            and not re.search(r"(?i)at time zone|timezone\(", expression)
        )

    def _unused(self, condition: Condition) -> Verdict:
        index = serving(self.table, condition, self.conditions)
        name = index["index"] if index else ""
        if condition["test"] == "pattern" and index and index["method"] == "btree":
            known = f"the B-tree {name} can serve only a case-sensitive prefix, and the calls did not use it"
            advice = f"Add an index for patterns: {self._create_index(condition)}"
            return self._verdict(MISSING_INDEX, condition, self._purpose(condition), known, advice)
        known = f"the index {name} could serve it, and the statistics are current"
        advice = (
            "Run EXPLAIN with real values, and check the planner's cost settings and the index's collation."
        )
        return self._verdict(INCONCLUSIVE, condition, self._purpose(condition), known, advice)

    def _skipping(self) -> Verdict:
        seen = f"{self._access}, yet its calls read much of the table, as a large OFFSET would make them"
        advice = "The statistics do not keep the offset. If it is large, continue from the last key instead."
        return self._verdict(INCONCLUSIVE, self._most_telling(self.conditions), seen, advice=advice)

    def _stale(self, reason: str, conditions: Sequence[Condition]) -> Verdict:
        condition = self._most_telling(conditions)
        seen = self._purpose(condition) if condition else self._access
        known = f"the planner's statistics for it are stale: {reason}"
        advice = f"Run ANALYZE {self.scan['table']}, and check why that did not happen by itself."
        return self._verdict(STALE_STATISTICS, condition, seen, known, advice)

    def _create_index(self, condition: Condition) -> str:
        key = f"({key_of(condition)})" if condition["expression"] else key_of(condition)
        method = "USING gin " if condition["test"] in ("pattern", "containment") else ""
        if condition["test"] == "pattern":
            key += " gin_trgm_ops"
        # A partitioned table cannot be indexed concurrently.
        how = "" if self.scan["partitions"] else "CONCURRENTLY "
        sentences = [f"CREATE INDEX {how}ON {self.scan['table']} {method}({key});"]
        if self.scan["partitions"]:
            sentences.append("That blocks writes, unless each partition is first indexed CONCURRENTLY.")
        if re.search(r"\$[\d?]", key):
            sentences.append("Write the statement's own constant in place of each $ parameter.")
        if condition["test"] == "pattern":
            sentences.append("It needs the extension pg_trgm.")
        return " ".join(sentences)

    def _verdict(
        self, kind: str, condition: Condition | None, seen: str, known: str = "", advice: str = ""
    ) -> Verdict:
        return Verdict(
            kind, self.scan["table"], condition["column"] if condition else None, seen, known, advice
        )
