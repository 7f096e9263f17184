"""What the tools read on Postgres 16 and later."""

from typing import Any

import psycopg
from psycopg import sql

from . import postgres_queries as queries
from . import statements, traits
from .catalogue import Catalogue, Relation, columns_of
from .evidence import fit
from .listing import Recorded, build_listing, find_recorded
from .postgres_explain import generic_plan
from .postgres_plans import Measured, read_plan, scanned_relations
from .session import Session, mendable
from .tokens import mask, names

_OLDEST = 16
_LISTED_CHARACTERS = 20_000
_PLANNED_CHARACTERS = 1_000_000
_FIGURES = (
    "calls",
    "mean_ms",
    "fastest_ms",
    "total_ms",
    "rows_per_call",
    "pages_per_call",
    "temp_pages_per_call",
)
_HOW_TO_ENABLE = (
    "To enable it, add pg_stat_statements to shared_preload_libraries and restart Postgres, run "
    "CREATE EXTENSION pg_stat_statements in this database, and let the slow query run again."
)


def settings(session: Session) -> list[dict[str, Any]]:
    preloaded = session.execute("SHOW shared_preload_libraries").fetchall()[0]
    named = [{"setting": name, "value": value} for name, value in preloaded.items()]
    return [*named, *session.execute(queries.SETTINGS)]


def listing(session: Session, table: str, statement_id: str) -> dict[str, Any]:
    recorded, hidden = _recorded(session, statement_id, _LISTED_CHARACTERS)
    return build_listing(session, recorded, _catalogue(session), table, hidden)


def _recorded(session: Session, statement_id: str, longest: int) -> tuple[list[Recorded], int]:
    """The statements that this role may read, and how many it may not."""
    query = sql.SQL(queries.STATEMENTS).format(
        schema=sql.Identifier(_extension_schema(session).replace("%", "%%"))
    )
    try:
        rows = session.execute(query, {"id": statement_id, "longest": longest}).fetchall()
    except psycopg.errors.ObjectNotInPrerequisiteState:
        raise mendable(
            f"pg_stat_statements is not loaded on this server. {_HOW_TO_ENABLE}", "55000"
        ) from None
    paths = {row["role"]: row["path"] for row in session.execute(queries.SEARCH_PATHS)}

    def search_path(role: str) -> list[str]:
        path = paths.get(role) or paths.get(None) or '"$user", public'
        return [role if name[0] == "$user" else name[0] for name in names(path)]

    recorded = [
        Recorded(row["id"], row["text"], {name: row[name] for name in _FIGURES}, search_path(row["role"]))
        for row in rows
        if row["id"] and row["text"]
    ]
    return recorded, sum(row["entries"] for row in rows if row["id"] is None)


def _extension_schema(session: Session) -> str:
    if (version := session.info.server_version // 10_000) < _OLDEST:
        raise mendable(
            f"The target is Postgres {version}. Planning a recorded statement without its values needs "
            f"Postgres {_OLDEST} or later: upgrade it, or investigate a copy restored on a newer server.",
            "0A000",
        )
    extension = session.execute(queries.EXTENSION).fetchone()
    if extension is None:
        raise mendable(f"pg_stat_statements is not installed in this database. {_HOW_TO_ENABLE}", "42P01")
    if not extension["recent"]:
        raise mendable(
            "pg_stat_statements is too old. Run ALTER EXTENSION pg_stat_statements UPDATE.", "42703"
        )
    return str(extension["schema"])


def _catalogue(session: Session) -> Catalogue:
    return Catalogue(Relation(**row) for row in session.execute(queries.RELATIONS))


def explain(session: Session, statement_id: str, schema: str) -> dict[str, Any]:
    recorded = find_recorded(_recorded(session, statement_id, _PLANNED_CHARACTERS)[0], statement_id)
    tokens, catalogue = statements.body(recorded.text), _catalogue(session)
    query = statements.as_query(tokens)
    path, notes = catalogue.search_path(statements.table_names(tokens), [schema, *recorded.search_path])
    if statements.kind(tokens) not in ("select", "table", "values"):
        notes.append("A write is planned as the SELECT that finds its rows; triggers are not examined.")
    root = generic_plan(session, query, path)
    relations = [each for name in scanned_relations(root) if (each := catalogue.resolve(name, ()))]
    columns = columns_of(session, relations)
    sizes = {
        row["relation"]: row for row in session.execute(queries.SIZES, [[each.id for each in relations]])
    }
    measured = {
        (each.schema, each.name): Measured(
            each.spelled,
            catalogue.root(each).spelled,
            sizes[each.id]["rows"],
            sizes[each.id]["pages"],
            columns[each.id],
        )
        for each in relations
    }
    plan = read_plan(statement_id, root, measured, notes, list(traits.limited_orders(tokens)))
    written = (name := traits.written_table(tokens)) and catalogue.resolve(name, path)
    plan["written_table"] = written.spelled if written else None
    plan["has_offset"] = traits.has_offset(tokens)
    plan["not_in_rewritten"] = (rewritten := traits.as_not_exists(tokens)) and mask(rewritten, 1000)
    plan["work_mem_kb"] = session.execute(queries.WORK_MEM).fetchall()[0]["kb"]
    return fit(plan, "plan", "conditions", "scans")


def describe(session: Session, name: str) -> dict[str, Any]:
    relation = _catalogue(session).require(name)
    known: dict[str, object] = {"id": relation.id, "schema": relation.schema, "name": relation.name}
    facts = session.execute(queries.TABLE, known).fetchall()[0]
    columns = session.execute(queries.COLUMNS, {**known, "rows": facts["rows"]}).fetchall()
    indexes = [
        {**index, "keys": mask(index["keys"]), "predicate": index["predicate"] and mask(index["predicate"])}
        for index in session.execute(queries.INDEXES, known)
    ]
    if facts.pop("statistics_hidden"):
        has_statistics = bool(facts["last_analyzed"] or facts["counted_rows"])
    else:
        has_statistics = any(column["distinct_values"] is not None for column in columns)
    table = {"table": relation.spelled, **facts, "has_statistics": has_statistics}
    widths = [column.pop("bytes") for column in columns]
    table |= {
        "row_bytes": None if None in widths else round(sum(widths)),
        "indexes": indexes,
        "foreign_keys": session.execute(queries.FOREIGN_KEYS, known).fetchall(),
        "referenced_by": session.execute(queries.REFERENCED_BY, known).fetchall(),
        "columns": columns,
    }
    return fit(table, "columns", "foreign_keys", "referenced_by", "indexes")
