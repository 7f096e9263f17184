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
from hark.store.statements import Engine, statements

Row = dict[str, Any]

# A cursor that runs its statement again keeps its converters, which saves a tenth of a request's time.
# It also keeps its last answer, so only these, whose answers are small, get one.
_HOT = frozenset(
    {"recall", "recall_by_index", "dead_ends_for_call", "recoveries_for_failure", "append_steps"}
)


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
        return self._run(name, parameters).fetchall()

    def one(self, name: str, /, **parameters: object) -> Row | None:
        return self._run(name, parameters).fetchone()

    def only(self, name: str, /, **parameters: object) -> Row:
        """For a statement that always gives exactly one row."""
        [row] = self._run(name, parameters).fetchall()
        return row

    def execute(self, name: str, /, **parameters: object) -> int:
        """The number of rows written."""
        return self._run(name, parameters).rowcount

    def _run(self, name: str, parameters: Mapping[str, object]) -> psycopg.Cursor[Row]:
        sql = self.connection.qualified(statement_text(self.engine, name, parameters))
        if name not in _HOT:
            return self.connection.execute(sql, parameters)
        cursors = self.connection.kept_cursors
        if name not in cursors:
            cursors[name] = self.connection.cursor()
        return cursors[name].execute(sql, parameters)


def statement_text(engine: Engine, name: str, parameters: Mapping[str, object]) -> str:
    inlined = [(key, value.value) for key, value in parameters.items() if type(value) is Inlined]
    if engine is Engine.COCKROACH:
        # Its generic plans cannot push a LIMIT that is a parameter into a scan, or a vector search.
        inlined += [(key, value) for key in _limits(name) if type(value := parameters[key]) is int]
    return _with_values(engine, name, *inlined) if inlined else statements(engine)[name]


@cache
def _limits(name: str) -> list[str]:
    return re.findall(r"\bLIMIT %\((\w+)\)s", statements(Engine.COCKROACH)[name])


@lru_cache(maxsize=1_024)
def _with_values(engine: Engine, name: str, *values: tuple[str, UUID | int]) -> str:
    sql = statements(engine)[name]
    for key, value in values:
        sql = sql.replace(f"%({key})s", str(value) if isinstance(value, int) else f"'{value}'")
    return sql
