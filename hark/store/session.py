"""Runs named statements on one connection."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any
from uuid import UUID

import psycopg
from psycopg.types.json import Jsonb

from hark.store.connection import Connection
from hark.store.statements import Engine, statement

Row = dict[str, Any]


@dataclass(frozen=True)
class Inlined:
    """A value written into the statement's text, so that a prepared plan can rely on it."""

    value: UUID | int


def json_list(items: Iterable[object]) -> Jsonb:
    """A parameter that arrives as a JSON array; a plain list would arrive as an SQL array."""
    return Jsonb(list(items))


class Session:
    """A `dict` is sent as JSONB, a `list` as an array, and a `pgvector.Vector` needs a `::vector` cast."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @property
    def engine(self) -> Engine:
        return self.connection.engine

    def all(self, name: str, /, **parameters: object) -> list[Row]:
        cursor = self._run(name, parameters)
        rows = cursor.fetchall()
        if cursor.pgresult is not None:
            cursor.pgresult.clear()  # the cursor is kept, and would keep the answer
        return rows

    def one(self, name: str, /, **parameters: object) -> Row | None:
        return next(iter(self.all(name, **parameters)), None)

    def only(self, name: str, /, **parameters: object) -> Row:
        """For a statement that always gives exactly one row."""
        [row] = self.all(name, **parameters)
        return row

    def execute(self, name: str, /, **parameters: object) -> int:
        """The number of rows written."""
        return self._run(name, parameters).rowcount

    def _run(self, name: str, parameters: Mapping[str, object]) -> psycopg.Cursor[Row]:
        connection = self.connection
        sql = connection.qualified(statement_text(self.engine, name, parameters))
        if connection.keeps_plans and _has_optional_filter(sql):
            return psycopg.ClientCursor(connection).execute(sql, parameters)
        # A cursor that runs its statement again keeps its converters, which saves a tenth of the time.
        if name not in connection.kept_cursors:
            connection.kept_cursors[name] = psycopg.RawCursor(connection)
        numbered, names = _numbered(sql)
        return connection.kept_cursors[name].execute(numbered, [parameters[each] for each in names])


@lru_cache(maxsize=1_024)
def _has_optional_filter(sql: str) -> bool:
    """No one plan suits such a statement, so it is sent with its values."""
    return re.search(r"%\((?!key_id)\w+\)s::[\w\[\]]+ IS NULL\s+OR", sql) is not None


@lru_cache(maxsize=1_024)
def _numbered(sql: str) -> tuple[bytes, list[str]]:
    """With $1 for the first name, and so on. The driver would work this out each time for a long text."""
    names = list(dict.fromkeys(re.findall(r"%\((\w+)\)s", sql)))
    return (sql % {name: f"${place}" for place, name in enumerate(names, 1)}).encode(), names


def statement_text(engine: Engine, name: str, parameters: Mapping[str, object]) -> str:
    inlined = [(key, value.value) for key, value in parameters.items() if type(value) is Inlined]
    if engine is Engine.COCKROACH:
        # Its generic plans cannot push a LIMIT that is a parameter into a scan, or a vector search.
        inlined += [(key, value) for key in _limits(name) if type(value := parameters[key]) is int]
    return _with_values(engine, name, *inlined) if inlined else statement(engine, name)


@cache
def _limits(name: str) -> list[str]:
    return re.findall(r"\bLIMIT %\((\w+)\)s", statement(Engine.COCKROACH, name))


@lru_cache(maxsize=1_024)
def _with_values(engine: Engine, name: str, *values: tuple[str, UUID | int]) -> str:
    sql = statement(engine, name)
    for key, value in values:
        sql = sql.replace(f"%({key})s", str(value) if isinstance(value, int) else f"'{value}'")
    return sql
