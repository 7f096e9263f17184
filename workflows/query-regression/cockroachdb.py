"""What the tools read on CockroachDB 25.4 and later. Written from its documentation; not run against it."""

import re
from dataclasses import replace
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from psycopg import sql

from hark import ToolError

from . import statements
from .catalogue import Catalogue, Relation, columns_of
from .cockroachdb_plans import Known, read_plan
from .evidence import Index, fit
from .listing import Recorded, build_listing, find_recorded
from .session import APPLICATION, Session, parse, set_search_path
from .tokens import Token, Tokens, find, flatten, read, show, spell
from .traits import has_offset

# The view has a row for each hour, application, plan and transaction that a fingerprint was seen in.
_STATEMENTS = """
SELECT id, max(text) AS text, sum(calls)::INT8 AS calls,
       1000 * sum(calls * seconds) / sum(calls) AS mean_ms, 1000 * sum(calls * seconds) AS total_ms,
       sum(calls * returned) / sum(calls) AS rows_per_call,
       sum(calls * seen) / sum(calls) AS rows_read_per_call
FROM (SELECT encode(fingerprint_id, 'hex') AS id, {text} AS text,
             (statistics->'statistics'->>'cnt')::FLOAT8 AS calls,
             (statistics->'statistics'->'runLat'->>'mean')::FLOAT8 AS seconds,
             (statistics->'statistics'->'numRows'->>'mean')::FLOAT8 AS returned,
             (statistics->'statistics'->'rowsRead'->>'mean')::FLOAT8 AS seen
      FROM crdb_internal.statement_statistics
      WHERE {database} = current_database() AND aggregated_ts > now() - INTERVAL '24 hours'
        AND app_name <> %(application)s AND left(app_name, 1) <> '$') AS hourly
WHERE calls > 0 AND (%(id)s::TEXT = '' OR id = %(id)s::TEXT)
GROUP BY id ORDER BY total_ms DESC LIMIT 5000
"""
_RELATIONS = """
SELECT c.oid::INT8 AS id, n.nspname AS schema, c.relname AS name
FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'v', 'm')
  AND n.nspname NOT IN ('pg_catalog', 'pg_extension', 'information_schema', 'crdb_internal')
"""
_INDEXES = """
SELECT indexname, indexdef FROM pg_catalog.pg_indexes WHERE schemaname = %s AND tablename = %s
ORDER BY indexname
"""
_FIGURES = ("calls", "mean_ms", "total_ms", "rows_per_call", "rows_read_per_call")
_STAND_INS = "CockroachDB plans only with values, so stand-ins were used and the row estimates are rough."


def settings(session: Session) -> list[dict[str, Any]]:
    names = ("sql.metrics.statement_details.enabled", "sql.stats.automatic_collection.enabled")
    rows = [session.execute(f"SHOW CLUSTER SETTING {name}").fetchall()[0] for name in names]
    return [{"setting": name, "value": value} for row in rows for name, value in row.items()]


def listing(session: Session, table: str, statement_id: str) -> dict[str, Any]:
    return build_listing(session, _recorded(session, statement_id), _catalogue(session), table)


def describe(session: Session, name: str) -> dict[str, Any]:
    return fit(_describe(session, _catalogue(session).require(name)), "columns", "indexes")


def _recorded(session: Session, statement_id: str) -> list[Recorded]:
    # From 26.3 the text and the database are columns, and new rows' metadata lacks them.
    view = session.execute("SELECT * FROM crdb_internal.statement_statistics LIMIT 0")
    if {"query", "database"} <= {column.name for column in view.description or ()}:
        query = _STATEMENTS.format(text='"query"', database='"database"')
    else:
        query = _STATEMENTS.format(text="metadata->>'query'", database="metadata->>'db'")
    rows = session.execute(query, {"application": APPLICATION, "id": statement_id})
    return [Recorded(row["id"], row["text"], {name: row[name] or 0 for name in _FIGURES}) for row in rows]


def _catalogue(session: Session) -> Catalogue:
    return Catalogue(Relation(**row) for row in session.execute(_RELATIONS))


def explain(session: Session, statement_id: str, schema: str) -> dict[str, Any]:
    recorded = find_recorded(_recorded(session, statement_id), statement_id)
    tokens, catalogue = statements.body(recorded.text), _catalogue(session)
    query = statements.as_query(_with_placeholders(tokens))
    path, notes = catalogue.search_path(statements.table_names(tokens), [schema, *recorded.search_path])
    set_search_path(session, path)
    text, _ = statements.parameterised(query, {})
    values = [_stand_in(session, oid, number) for number, oid in enumerate(parse(session, text), 1)]
    filled = " ".join(
        values[int(each.text[1:]) - 1] if each.kind == "parameter" else each.text
        for each in flatten(read(text))
    )
    lines = [row["info"] for row in session.execute(f"EXPLAIN {filled}".encode())]
    set_search_path(session, [])
    named = {name[-1]: name for name in statements.table_names(tokens)}

    def look_up(name: str) -> Known:
        bare = name.strip('"')
        relation = catalogue.resolve(named.get(bare, (bare,)), path)
        if relation is None:
            return Known(spell(bare), 0, {})
        table = _describe(session, relation)
        # With no statistics, what a call reads is the only sign of the table's size.
        rows = table["rows"] or round(recorded.figures["rows_read_per_call"])
        return Known(relation.spelled, rows, {each["column"]: each["type"] for each in table["columns"]})

    plan = read_plan(statement_id, lines, look_up, [*notes, _STAND_INS])
    plan["has_offset"] = has_offset(tokens)
    return fit(plan, "plan", "conditions", "scans")


def _with_placeholders(tokens: Tokens) -> list[Token]:
    """A fingerprint has `_` for a value, `__more__` for the rest of a list, and $1 for every placeholder."""
    kept: list[Token] = []
    for token in tokens:
        if re.fullmatch(r"__more\w*__", token.word) or [each.word for each in token.items] == ["__more__"]:
            del kept[-1:]
        elif token.word == "_" or token.kind == "parameter":
            kept.append(Token("string", "''"))
        else:
            kept.append(replace(token, items=tuple(_with_placeholders(token.items))))
    # A historical read cannot run inside a transaction.
    for at in range(len(kept)):
        if [each.word for each in kept[at : at + 4]] == ["as", "of", "system", "time"]:
            return kept[:at] + kept[find(kept, "where", "group", "order", "limit", start=at) :]
    return kept


def _stand_in(session: Session, oid: int, number: int) -> str:
    """A value of the type. Later ones are larger, so that two bounds never make an empty range."""
    info = session.adapters.types.get(oid)
    if info is None:
        raise ToolError(
            "The statement has a value of a user-defined type, for which there is no stand-in.",
            kind="invalid",
        )
    day = date(2000, 1, 1) + timedelta(days=number)
    values = {
        "bool": "true",
        "uuid": str(UUID(int=number)),
        "interval": f"{number} hours",
        "inet": f"192.0.2.{number % 256}",
        "time": f"{number % 24}:00",
        **dict.fromkeys(("date", "timestamp", "timestamptz"), day.isoformat()),
    }
    value = values.get(info.name, str(number))
    return f"'{{{value}}}'::{info.name}[]" if oid == info.array_oid else f"'{value}'::{info.name}"


def _describe(session: Session, relation: Relation) -> dict[str, Any]:
    name = sql.Identifier(relation.schema, relation.name)
    # Without WITH HISTOGRAM or USING JSON, this holds counts and no sampled value.
    collected = session.execute(sql.SQL("SHOW STATISTICS FOR TABLE {}").format(name)).fetchall()
    whole = sorted(
        (row for row in collected if not row.get("partial_predicate")), key=lambda row: row["created"]
    )
    distinct = {tuple(row["column_names"]): row["distinct_count"] for row in whole}
    rows = whole[-1]["row_count"] if whole else 0
    return {
        "table": relation.spelled,
        "rows": rows,
        "counted_rows": rows,
        "last_analyzed": whole[-1]["created"].isoformat() if whole else None,
        "has_statistics": bool(whole),
        "indexes": _indexes(session, relation),
        "columns": [
            {"column": column, "type": kind, "distinct_values": distinct.get((column,))}
            for column, kind in columns_of(session, [relation])[relation.id].items()
        ],
    }


def _indexes(session: Session, relation: Relation) -> list[Index]:
    indexes = []
    for row in session.execute(_INDEXES, [relation.schema, relation.name]):
        # CREATE [UNIQUE] INDEX name ON table USING method (key ASC, ...) [STORING (...)] [WHERE ...]
        tokens = read(row["indexdef"])
        using, where = find(tokens, "using"), find(tokens, "where")
        keys = [token for token in tokens[using + 2].items if token.word not in ("asc", "desc")]
        indexes.append(
            Index(
                index=row["indexname"],
                method={"inverted": "gin", "prefix": "btree"}.get(
                    tokens[using + 1].word, tokens[using + 1].word
                ),
                keys=show(keys),
                predicate=show(tokens[where + 1 :]) or None,
                unique=tokens[1].word == "unique",
                valid="visible" not in [token.word for token in tokens[using:]],
            )
        )
    return indexes
