"""Causes that lie in the whole statement, and not in how one table is searched."""

import math
from collections.abc import Iterator

from .costs import counted, reads_much, takes_long
from .evidence import Plan, Statement, Table
from .indexes import create_index
from .tokens import names
from .verdicts import INCONCLUSIVE, NOT_IN, SPILL, UNINDEXED_FOREIGN_KEY, Verdict

_PAGES_TO_A_MB = 128
_FEWEST_SPILLED_PAGES = 16
_FEWEST_REFERRING_PAGES = 32
# Rows take several times more room in memory than in a temporary file.
_MEMORY_PER_SPILLED = 4
_MOST_WORK_MEM_MB = 1024
_MEASURE = "EXPLAIN (ANALYZE, BUFFERS) with real values"


def not_in(plan: Plan, table: str) -> Verdict | None:
    if not (plan.get("repeats_subquery") and (rewritten := plan.get("not_in_rewritten"))):
        return None
    seen = (
        "its plan cannot hash the NOT IN subquery, so it goes through that subquery's rows again for each row"
    )
    advice = (
        f"Replace the NOT IN condition with: {rewritten}; The result "
        "differs only for NULLs: NOT IN keeps no row "
        "whose own value is NULL, and none at all if the subquery has one."
    )
    return Verdict(NOT_IN, table, None, seen, advice=advice)


def unindexed_foreign_keys(statement: Statement, plan: Plan, table: Table) -> Iterator[Verdict]:
    """Only those whose tables the recorded calls have the pages to have read."""
    searched = sum(scan["table_pages"] or 0 for scan in plan["scans"] if scan["wasteful"])
    beyond = statement.get("pages_per_call", 0) - searched
    for key in table.get("referenced_by", ()):
        expected = key["pages"] * min(1, statement["rows_per_call"])
        if key["indexed"] or expected < _FEWEST_REFERRING_PAGES or beyond < expected / 2:
            continue
        seen = f"finding its rows in {table['table']} accounts for little of that"
        known = (
            f"the table {key['table']} refers to {key['references']} (ON "
            f"DELETE {key['on_delete']}) with no index on "
            f"({key['columns']}), so each row that goes costs a search of its {key['pages']:,} pages"
        )
        advice = f"Add one: {create_index(key['table'], key['columns'], partitioned=key['partitioned'])}"
        yield Verdict(UNINDEXED_FOREIGN_KEY, key["table"], names(key["columns"])[0][0], seen, known, advice)


def spill(statement: Statement, plan: Plan, table: str) -> Verdict | None:
    pages = statement.get("temp_pages_per_call", 0)
    if pages < _FEWEST_SPILLED_PAGES:
        return None
    megabytes, now = pages / _PAGES_TO_A_MB, plan.get("work_mem_kb", 4096) / 1024
    enough = 2 ** math.ceil(math.log2(_MEMORY_PER_SPILLED * megabytes + now))
    work = " and ".join(plan.get("memory_users", ())) or "intermediate result"
    seen = f"its plan's {work} must fit in work_mem, which is {now:g} MB for this role"
    advice = "Select fewer rows or columns, or index the sort key so that no sort is needed."
    if enough <= _MOST_WORK_MEM_MB:
        advice = (
            "In its transaction, first run: SET LOCAL work_mem = "
            f"'{enough}MB'; Do not raise it for the whole "
            f"server, since every sort of every session may take that much. Or s{advice[1:]}"
        )
    listed = f"a call writes {megabytes:,.1f} MB of temporary files"
    return Verdict(SPILL, table, None, seen, advice=advice, listed=listed)


def unexplained_cost(statement: Statement, plan: Plan, sound: Verdict, table: Table | None) -> Verdict | None:
    """What stands in for an all-clear when the recorded calls were not cheap."""
    triggers = table.get("triggers") if table and plan.get("written_table") else None
    if not reads_much(statement, len(plan["scans"])):
        if not takes_long(statement):
            return None
        if statement["rows_per_call"] >= 1000:
            listed = f"that is long, and it returns {counted(statement['rows_per_call'], 'row')} a call"
            advice = f"Check that the caller needs them all. Next, {_MEASURE} shows where the time goes."
        else:
            listed = "that is long for what it reads, so the time goes to waiting or computing"
            advice = (
                "Look at lock waits while it is slow (the "
                "lock-contention workflow), then at triggers and the "
                f"functions that it calls. {_MEASURE} times those."
            )
    elif any(scan["wasteful"] and scan["table_rows"] > 1000 for scan in plan["scans"]):
        listed = "that is much reading for so few rows"
        advice = (
            f"Next, run {_MEASURE}. If it discards most rows that it reads, index the filter. If it needs "
            "them all, keep a summary or cache the result."
        )
    else:
        listed = "that is much reading for so few rows, and the plan does not show why"
        advice = (
            f"Next, run {_MEASURE}. They may get another plan, as a very common value does, or one whose "
            "type differs from the column's. Or the plan is newer than the calls: then ask again after more."
        )
    if triggers:
        advice += f" The table has triggers, whose work is counted here: {triggers}."
    if plan.get("not_in_rewritten"):
        advice += " Its NOT IN reads the whole subquery each call, which NOT EXISTS need not."
    if plan.get("has_offset"):
        advice += " A large OFFSET would do this too."
    return Verdict(
        INCONCLUSIVE, sound.table, sound.column, sound.seen, "", advice, listed, (), sound.described_at
    )
