"""Judges one scan of a plan against its table's indexes and statistics."""

import re
from collections.abc import Sequence
from typing import cast

from .bloat import bloat, live_rows
from .composite import wanted_keys
from .costs import reads_much
from .evidence import Condition, Index, Plan, Scan, Statement, Table
from .indexes import column_of, covers, create_index, defeated, is_unique_lookup, key_of, may_apply, serving
from .staleness import why_stale
from .tokens import names, spell
from .verdicts import (
    DEEP_OFFSET,
    DEFEATED_INDEX,
    INCONCLUSIVE,
    MISSING_INDEX,
    NOTHING_WRONG,
    STALE_STATISTICS,
    Verdict,
)

# Past this share of a table, reading all of it is as quick as using an index.
_BROAD = 0.2
_NARROW = 0.05
_CALENDAR = re.compile(r"(?i)::date\b|\b(?:date|date_trunc|date_part|extract|to_char)\(")
_OFFSET_STAYS = "Rows that its OFFSET skips are still read, so page by key if that is large."
_USE_A_RANGE = (
    "That expression depends on the session's time zone, so it cannot be indexed. "
    "Compare {} itself with the start and the end of the period."
)


def is_small(scan: Scan) -> bool:
    pages = scan["table_pages"]
    return (scan["table_rows"] <= 1000 and (pages or 0) < 128) or (pages is not None and pages < 10)


def judge(statement: Statement, plan: Plan, scan: Scan, table: Table) -> list[Verdict]:
    case = _Case(statement, plan, scan, table)
    verdict = case.verdict()
    # Bloat slows a scan of the whole table, and an index scan that wades through dead rows.
    suffers = case.reads_much and (scan["wasteful"] or case.is_alone)
    bloated = bloat(table, case.access) if suffers else None
    if bloated is None:
        return [verdict]
    # Such an index would be wanted after the rewrite too, and is the smaller change.
    is_sure = any(each["column"] == verdict.column and each["test"] != "range" for each in case.conditions)
    if verdict.kind in (MISSING_INDEX, DEFEATED_INDEX) and is_sure and live_rows(table) > 1000:
        return [verdict, bloated]
    return [bloated]


class _Case:
    def __init__(self, statement: Statement, plan: Plan, scan: Scan, table: Table) -> None:
        self.scan, self.table = scan, table
        self.conditions = [each for each in plan["conditions"] if each["scan"] == scan["scan"]]
        self.rows_read = statement.get("rows_read_per_call", 0) if len(plan["scans"]) == 1 else 0
        rows = max(1, scan["table_rows"])
        self.has_offset = plan.get("has_offset", False)
        self.is_alone = len(plan["scans"]) == 1
        self.reads_much = reads_much(statement, len(plan["scans"]))
        self.pages_read = statement.get("pages_per_call", 0)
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
        if self.reads_much and (self.is_alone or self.scan.get("order")):
            if self._skips_rows:
                return self._skipping()
            returns_its_rows = self.returned is not None
            if keys := wanted_keys(self.scan, self.conditions, self.table, self.pages_read, returns_its_rows):
                return self._needs_composite(keys)
        if not self.scan["wasteful"]:
            if stale and not is_unique_lookup(self.table, self.scan["index"], self.conditions):
                return self._stale(stale, self.conditions)
            return self._verdict(NOTHING_WRONG, self._most_telling(self.conditions), self.access)
        if self.read < 0.3 and (index := self._index_that_values_unlock()):
            if stale:
                return self._stale(stale, self.conditions)
            known = (
                f"the recorded calls read {self.read:.1%} of it, so with real values {index['index']} serves"
            )
            return self._verdict(NOTHING_WRONG, self._most_telling(self.conditions), self.access, known)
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
            seen = f"{self.access} with a filter that no plain index answers"
            return self._verdict(INCONCLUSIVE, None, seen)
        seen = f"{self.access} and seems to need much of it"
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
        return column_of(self.table, condition["column"]).get("distinct_values")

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
    def access(self) -> str:
        scan = self.scan
        where = scan["table"] + (f" ({scan['partitions']} of its partitions)" if scan["partitions"] else "")
        if not scan["wasteful"]:
            return f"its plan reads {where} through the index {scan['index']}"
        if scan["index"]:
            return f"its plan reads much of {where} through the index {scan['index']}"
        return f"its plan reads all {scan['table_rows']:,} rows of {where}"

    def _purpose(self, condition: Condition) -> str:
        verb = {"join": "join on", "order": "order by"}.get(condition["test"], "filter on")
        return f"{self.access} to {verb} {key_of(condition)}"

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
        matching = [each for each in self.table["indexes"] if covers(each, condition, self.conditions)]
        if invalid := [each for each in matching if not each["valid"]]:
            known = f"the index {invalid[0]['index']} on {column} is invalid, as a failed build leaves it"
            advice = self._replace_invalid(invalid, create)
        elif matching:
            first = matching[0]
            known = f"the index {first['index']} on {column} holds only rows where {first['predicate']}"
        if self.has_offset:
            advice += f" {_OFFSET_STAYS}"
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

    def _replace_invalid(self, invalid: Sequence[Index], create: str) -> str:
        schema = names(self.scan["table"])[0][0]
        first, *others = (spell(schema, index["index"]) for index in invalid)
        drops = "".join(f" DROP INDEX CONCURRENTLY {name};" for name in others)
        if not invalid[0]["unique"]:
            return (
                f"Unless its build is still running, rebuild it: REINDEX INDEX CONCURRENTLY {first};{drops}"
            )
        keys = invalid[0]["keys"]
        return (
            "It is unique, and duplicates are the usual cause: while "
            "they remain, a rebuild fails and leaves a "
            f"second invalid index. Unless its build is still running, replace it with a plain one: {create} "
            f"DROP INDEX CONCURRENTLY {first};{drops} If the values must "
            "be unique, first remove those that this "
            f"finds: SELECT {keys}, count(*) FROM {self.scan['table']} GROUP BY {keys} HAVING count(*) > 1;"
        )

    def _needs_composite(self, keys: Sequence[str]) -> Verdict:
        column = names(keys[0])[0][0]
        both = "the filter and the order" if self.scan.get("order") else "its conditions"
        known = f"no index serves {both} together"
        if (rarest := column_of(self.table, column).get("rarest_share")) and rarest < _NARROW:
            known += f", and the rarest value of {keys[0]} is in only {rarest:.2%} of the rows"
        create = create_index(self.scan["table"], ", ".join(keys), partitioned=bool(self.scan["partitions"]))
        advice = f"Add one: {create} {_OFFSET_STAYS * self.has_offset}".strip()
        seen = f"{self.access}, and most of what the calls read is thrown away"
        return Verdict(MISSING_INDEX, self.scan["table"], column, seen, known, advice, keys=keys)

    @property
    def _skips_rows(self) -> bool:
        """An index gives the rows in order, and no filter is rare enough to explain the reading."""
        if not self.has_offset or not self.scan["index"] or self.scan["wasteful"]:
            return False
        # A sort reads every row whatever the offset.
        if any(each["test"] == "order" for each in self.conditions):
            return False
        if self.scan["filtered"] and not self.conditions:
            return False
        used = {
            **self.table,
            "indexes": [i for i in self.table["indexes"] if i["index"] == self.scan["index"]],
        }
        return all(
            serving(cast(Table, used), each, self.conditions)
            or each["test"] == "join"
            or (column_of(self.table, each["column"]).get("rarest_share") or 0) > _NARROW
            for each in self.conditions
        )

    def _skipping(self) -> Verdict:
        order = self.scan.get("order") or ["the sort key"]
        columns = ", ".join(key.split(" DESC")[0].split(" NULLS")[0] for key in order)
        seen = f"{self.access}, and reads every row that its OFFSET skips"
        advice = (
            f"Continue from the last row shown instead: drop the OFFSET, and add the condition "
            f"({columns}) {'<' if ' DESC' in order[0] else '>'} (its "
            "values in that row). End the order with a "
            "unique column, so that ties lose no row."
        )
        return self._verdict(DEEP_OFFSET, None, seen, advice=advice)

    def _stale(self, reason: str, conditions: Sequence[Condition]) -> Verdict:
        condition = self._most_telling(conditions)
        seen = self._purpose(condition) if condition else self.access
        known = f"the planner's statistics for it are stale: {reason}"
        advice = f"Run ANALYZE {self.scan['table']}, and check why that did not happen by itself."
        return self._verdict(STALE_STATISTICS, condition, seen, known, advice)

    def _create_index(self, condition: Condition) -> str:
        key = f"({key_of(condition)})" if condition["expression"] else key_of(condition)
        method = "gin" if condition["test"] in ("pattern", "containment") else ""
        if condition["test"] == "pattern":
            key += " gin_trgm_ops"
        sentences = [create_index(self.scan["table"], key, method, partitioned=bool(self.scan["partitions"]))]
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
