"""N+1: a lookup that is made once for each row of another statement."""

from collections.abc import Iterable

from .costs import counted
from .evidence import Statement, Table
from .listing import FEWEST_LOOKUPS
from .mentions import key
from .tokens import names, spell
from .verdicts import N_PLUS_ONE, Verdict

_FEWEST_ROWS = 5
# How far the lookups may be from the rows in number: between related tables, and between any two.
_NEAR, _EXACT = 0.5, 0.02


def find_pair(
    statement: Statement, others: Iterable[Statement], table: Table | None
) -> tuple[Statement, Statement] | None:
    """The list and its lookup, of which this statement is one. `table` is its own, if it was described."""
    pairs = []
    for other in others:
        allowed = _NEAR if table and _are_related(table, statement, other) else _EXACT
        for pair in ((statement, other), (other, statement)):
            if (gap := _gap(*pair)) is not None and gap <= allowed:
                pairs.append((gap, pair))
    return min(pairs, key=lambda each: each[0])[1] if pairs else None


def _gap(listing: Statement, lookup: Statement) -> float | None:
    if listing["kind"] != "select" or lookup["kind"] == "insert" or not lookup["filter_columns"]:
        return None
    if listing["rows_per_call"] < _FEWEST_ROWS or lookup["calls"] < FEWEST_LOOKUPS:
        return None
    return abs(lookup["calls"] / (listing["calls"] * listing["rows_per_call"]) - 1)


def _are_related(table: Table, own: Statement, other: Statement) -> bool:
    """By a foreign key, or by a column that is named as one."""
    theirs = names(other["tables"])
    linked = [each["references"] for each in table.get("foreign_keys", ())]
    linked += [each["table"] for each in table.get("referenced_by", ())]
    columns = {key(each["column"]) for each in table["columns"]}
    their_filters = {key(name[-1]) for name in names(other["filter_columns"])}
    return (
        any(names(name)[0] in theirs for name in linked)
        or any(_named_for(name[-1], columns) for name in theirs)
        or any(_named_for(name[-1], their_filters) for name in names(own["tables"]))
    )


def _named_for(table: str, columns: set[str]) -> bool:
    return any(column.endswith("id") and key(column[:-2]) == key(table) for column in columns)


def n_plus_one(listing: Statement, lookup: Statement, seen: str) -> Verdict:
    table, column = spell(*names(lookup["tables"])[0]), names(lookup["filter_columns"])[0][-1]
    each = lookup["calls"] / listing["calls"]
    listed = (
        f"a lookup in {table} ran {lookup['calls']:,} times, which is {each:,.0f} for each of the "
        f"{counted(listing['calls'], 'call')} that return {listing['rows_per_call']:,.0f} rows of "
        f"{listing['tables']}. The counts suggest one lookup for each row, and each is a round trip"
    )
    advice = (
        "Make them in one statement, with a join or with "
        f"{spell(column)} = ANY($1). In an ORM, that is eager "
        "loading. The application's log of one request will confirm it."
    )
    return Verdict(N_PLUS_ONE, table, column, seen, advice=advice, listed=listed)
