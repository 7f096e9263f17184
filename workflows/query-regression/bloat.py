"""Whether a table takes far more pages than its live rows need."""

import math

from .evidence import Table
from .verdicts import BLOAT, Verdict

_USABLE_BYTES = 8168
# A row's header and its pointer.
_ROW_OVERHEAD = 28
_FEWEST_PAGES = 128
_TIMES_TOO_LARGE = 3


def live_rows(table: Table) -> int:
    """The planner's count is scaled by the table's size, so dead rows inflate it."""
    live, dead, counted = table.get("live_rows", 0), table.get("dead_rows", 0), table["counted_rows"]
    if dead <= live:
        return table["rows"]
    # A delete just before an ANALYZE, in its own session, is taken off the count a second time.
    pages = table.get("pages", 0)
    do_not_add_up = (not live and counted < 0.9 * dead) or live + dead < 0.7 * pages * _rows_to_a_page(table)
    return (
        counted
        if do_not_add_up and pages <= 1.1 * table.get("counted_pages", 0)
        else min(live, table["rows"])
    )


def _rows_to_a_page(table: Table) -> float:
    room = _USABLE_BYTES * table.get("fillfactor", 100) / 100
    return max(1, room // ((table.get("row_bytes") or 0) + _ROW_OVERHEAD))


def pages_needed(table: Table) -> int | None:
    rows = live_rows(table)
    if not (table["has_statistics"] or table["last_analyzed"]) or (rows and not table.get("row_bytes")):
        return None
    return max(1, math.ceil(rows / _rows_to_a_page(table)))


def bloat(table: Table, seen: str) -> Verdict | None:
    pages, needed = table.get("pages", 0), pages_needed(table)
    if needed is None or pages < max(_FEWEST_PAGES, _TIMES_TOO_LARGE * needed):
        return None
    name = table["table"]
    known = f"the table takes {pages:,} pages, and its {live_rows(table):,} live rows need about {needed:,}"
    advice = (
        f"Rewrite it: VACUUM (FULL, ANALYZE) {name}; That locks the "
        "table until it ends, which pg_repack avoids. "
        "A plain vacuum does not shrink it. To keep it small, check that autovacuum reaches it, and that no "
        "old transaction or replication slot holds dead rows back."
    )
    return Verdict(BLOAT, name, None, seen, known, advice)
