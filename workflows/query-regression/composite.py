"""A scan that needs one index for its filter and its order together."""

from collections.abc import Sequence

from .evidence import Condition, Scan, Table
from .indexes import column_of, first_keys, is_unique_lookup, may_apply, serving
from .tokens import names, spell

# Of a column with fewer values, one more equality may narrow nothing.
_MANY_VALUES = 20


def wanted_keys(
    scan: Scan, conditions: Sequence[Condition], table: Table, pages_read: float, returns_its_rows: bool
) -> list[str]:
    """Equalities first, then the order or a range. Empty when that index exists, or may not help."""
    if scan.get("has_or") or any(each["expression"] for each in conditions):
        return []
    if is_unique_lookup(table, scan["index"], conditions):
        return []
    equalities = {each["column"]: each for each in conditions if each["test"] == "equality"}

    def values(column: str) -> int:
        return column_of(table, column).get("distinct_values") or 0

    equal = sorted(equalities, key=values, reverse=True)
    order = [key for key in scan.get("order", ()) if names(key)[0][0] not in equal]
    ranges = [
        each["column"] for each in conditions if each["test"] == "range" and each["column"] not in equal
    ]
    last = order or [spell(column) for column in ranges[:1]]
    if not equal or len(equal) + len(last) < 2:
        return []
    if not order and (not scan["index"] or not (returns_its_rows or values(equal[-1]) >= _MANY_VALUES)):
        return []
    then = [names(key)[0][0] for key in last]
    for index in table["indexes"]:
        keys = first_keys(index)
        has_them = set(keys[: len(equal)]) == set(equal) and keys[len(equal) :][: len(then)] == then
        # An invalid or a partial one is a different matter.
        if has_them or may_apply(table, index, conditions):
            return []
    for column, condition in equalities.items():
        # If not even the commonest value explains the reading, the calls had another plan.
        most_rows = (column_of(table, column).get("commonest_share") or 1 / max(1, values(column))) * table[
            "rows"
        ]
        index_used = serving(table, condition, conditions)
        if index_used and index_used["index"] == scan["index"] and 2 * most_rows < pages_read:
            return []
    return [*map(spell, equal), *last]
