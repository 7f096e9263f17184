"""Whether a table's planner statistics still describe it."""

from .evidence import Table

# Twice autovacuum's default, so that a table which is merely due for its turn is not blamed.
_CHANGED_SHARE = 0.2
_FEWEST_CHANGES = 500


def why_stale(table: Table, rows_read: float = 0, *, misjudged: bool = False) -> str | None:
    """`misjudged`: the planner's estimate is known to be far off, so weaker evidence is enough."""
    counted, changes = table["counted_rows"], table.get("changes_since_analyze", 0)
    if not table["has_statistics"]:
        return "it has never been analysed"
    if changes > max(_FEWEST_CHANGES, _CHANGED_SHARE * counted) and (misjudged or not _counted_twice(table)):
        return f"{changes:,} rows have changed since it was last analysed"
    # The counters are lost in a crash and absent on a replica; the table's size is not.
    if table.get("pages", 0) > 2 * table.get("counted_pages", 0) + 10:
        return f"it has grown from {table.get('counted_pages', 0):,} pages to {table.get('pages', 0):,}"
    if rows_read > 2 * counted + _FEWEST_CHANGES:
        return f"they count {counted:,} rows, and a call reads {rows_read:,.0f}"
    return None


def _counted_twice(table: Table) -> bool:
    """Rows loaded just before an ANALYZE, in its own session, reach the counters after it."""
    changes, unseen = table.get("changes_since_analyze", 0), table.get("live_rows", 0) - table["counted_rows"]
    if table["last_analyzed"] is None or table.get("pages", 0) > 1.1 * table.get("counted_pages", 0):
        return False
    if unseen < -_CHANGED_SHARE * table["counted_rows"]:
        return False
    return changes >= table.get("changes_ever", 0) or unseen >= 0.9 * changes
