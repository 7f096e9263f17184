"""Runs named statements on one connection."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import psycopg
from psycopg.types.json import Jsonb

from hark.store.connection import Connection
from hark.store.statements import Engine, statements

Row = dict[str, Any]


@dataclass(frozen=True)
class Inlined:
    """An id written into the statement's text, so that the planner can match it to a partial index."""

    value: UUID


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
        sql = statements(self.engine)[name]
        for key, value in parameters.items():
            if isinstance(value, Inlined):
                sql = sql.replace(f"%({key})s", f"'{value.value.hex}'")
        return self.connection.execute(sql, parameters)
