"""Turns an engine's statement statistics into the list that `list_statements` returns."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, cast

from . import statements
from .catalogue import Catalogue, Relation, columns_of
from .evidence import Listing, Statement, fit
from .session import Session, mendable
from .tokens import Tokens, mask, spell

_SHOWN = 20
_SHOWN_FOR_A_TABLE = 50
_OTHER_TABLES = 600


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
    return float(figures["mean_ms"] * math.sqrt(figures["calls"]))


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
        shown = known[:_SHOWN]
    columns = columns_of(session, [relation for each in shown for relation in each.tables])
    listing = Listing(
        statements=[_row(each, columns) for each in shown], hidden_statements=hidden, other_tables=[]
    )
    if not wanted:
        left = Counter(relation.id for each in known[_SHOWN:] for relation in each.tables)
        seen = {relation.id for each in shown for relation in each.tables}
        others = [
            each for each in catalogue.relations if left[each.id] or not (each.id in seen or each.parent)
        ]
        listing["other_tables"] = [
            {"table": relation.spelled, "statements_not_shown": left[relation.id]}
            for relation in sorted(others, key=lambda relation: not left[relation.id])[:_OTHER_TABLES]
        ]
    return fit(listing, "other_tables", "statements")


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
