"""Turns an engine's statement statistics into the list that `list_statements` returns."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, cast

from . import statements
from .catalogue import Catalogue, Name, Relation, columns_of
from .evidence import Listing, OtherTables, Statement, fit
from .session import Session, mendable
from .tokens import Tokens, mask, names, spell

_SHOWN = 20
# Beyond those: a lookup in a loop costs little on the server, and much in round trips.
_MOST_CALLED = 5
FEWEST_LOOKUPS = 50
_SHOWN_FOR_A_TABLE = 50
_NAMES_TO_A_ROW = 50
_STALL_MS = 100


@dataclass(frozen=True)
class Recorded:
    id: str
    text: str
    # `calls`, `mean_ms` and the other figures of a `Statement`.
    figures: Mapping[str, float]
    search_path: Sequence[str] = ("public",)


@dataclass(frozen=True)
class _Read:
    recorded: Recorded
    tokens: Tokens
    tables: Sequence[Relation]


def weight(figures: Mapping[str, Any]) -> float:
    """Between mean and total time, so that neither a one-off job nor a quick, busy lookup comes first."""
    return float(steady_ms(figures) * math.sqrt(figures["calls"]))


def steady_ms(figures: Mapping[str, Any]) -> float:
    """The mean, less what one stall of a busy server may have added to a few calls."""
    mean = figures["mean_ms"]
    return float(max(figures.get("fastest_ms", mean), mean - _STALL_MS / max(1, figures["calls"])))


def find_recorded(found: Sequence[Recorded], statement_id: str) -> Recorded:
    if not found:
        raise mendable(
            f"Statement {statement_id} is not in the statistics now. Take an id from list_statements.",
            "02000",
        )
    return found[0]


def build_listing(
    session: Session, recorded: Iterable[Recorded], catalogue: Catalogue, table: str, hidden: int = 0
) -> dict[str, Any]:
    """A statement that touches no table of the user's is left out, and Hark's own are all of that kind."""
    wanted = catalogue.require(table) if table else None
    heaviest_first = sorted(recorded, key=lambda each: -weight(each.figures))
    known = [read for each in heaviest_first if (read := _read(each, catalogue)).tables]
    if wanted:
        shown = _varied([each for each in known if wanted in each.tables])[:_SHOWN_FOR_A_TABLE]
    else:
        by_calls = sorted(known[_SHOWN:], key=lambda each: -each.recorded.figures["calls"])
        busy = [each for each in by_calls[:_MOST_CALLED] if each.recorded.figures["calls"] >= FEWEST_LOOKUPS]
        shown, left = [*known[:_SHOWN], *busy], by_calls[len(busy) :]
    columns = columns_of(session, [relation for each in shown for relation in each.tables])
    listing = Listing(
        statements=[_row(each, columns) for each in shown], hidden_statements=hidden, other_tables=[]
    )
    if not wanted:
        listing["other_tables"] = list(_others(catalogue, shown, left))
    return fit(listing, "other_tables", "statements")


def other_tables(listing: Listing) -> dict[Name, bool]:
    """Each further table, and whether it has statements that the list does not show."""
    return {
        (row["schema"], *name): row["have_statements_not_shown"]
        for row in listing["other_tables"]
        for name in names(row["tables"])
    }


def _others(catalogue: Catalogue, shown: Sequence[_Read], left: Sequence[_Read]) -> Iterator[OtherTables]:
    busy = {relation.id for each in left for relation in each.tables}
    seen = {relation.id for each in shown for relation in each.tables}
    groups: dict[tuple[bool, str], list[str]] = {}
    for relation in sorted(catalogue.relations, key=lambda relation: relation.id not in busy):
        if relation.id in busy or not (relation.id in seen or relation.parent):
            groups.setdefault((relation.id in busy, relation.schema), []).append(spell(relation.name))
    for (has_more, schema), tables in groups.items():
        for start in range(0, len(tables), _NAMES_TO_A_ROW):
            row = ", ".join(tables[start : start + _NAMES_TO_A_ROW])
            yield OtherTables(schema=schema, have_statements_not_shown=has_more, tables=row)


def _read(recorded: Recorded, catalogue: Catalogue) -> _Read:
    tokens = statements.body(recorded.text)
    named = statements.table_names(tokens) if statements.kind(tokens) else ()
    found = (catalogue.resolve(name, recorded.search_path) for name in named)
    return _Read(recorded, tokens, catalogue.behind(relation for relation in found if relation))


def _varied(heaviest_first: Sequence[_Read]) -> list[_Read]:
    """One statement of each shape before a second of any, since IN lists make hundreds of one shape."""
    shapes: dict[tuple[str, ...], list[_Read]] = {}
    for each in heaviest_first:
        shapes.setdefault(tuple(statements.filter_names(each.tokens)), []).append(each)
    return [each for rank in zip_longest(*shapes.values()) for each in rank if each]


def _row(read: _Read, columns: Mapping[int, Mapping[str, str]]) -> Statement:
    real = {column for relation in read.tables for column in columns.get(relation.id, ())}
    filters = [name for name in statements.filter_names(read.tokens) if name in real]
    row = {
        "statement_id": read.recorded.id,
        "kind": statements.kind(read.tokens),
        "tables": ", ".join(relation.spelled for relation in read.tables[:20]),
        "filter_columns": ", ".join(map(spell, filters[:20])),
        **{name: round(figure, 3) for name, figure in read.recorded.figures.items()},
        "text": mask(read.recorded.text),
    }
    return cast(Statement, row)
