"""The four tools. Each asks the server which engine it is, since opening a workflow connects to nothing."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from hark import Adapter

from . import cockroachdb, postgres
from .parameters import SchemaName, StatementFilter, StatementId, TableFilter, TableName
from .session import Session, identity, is_cockroachdb, read_only


def connect(target: str) -> Adapter:
    return Adapter(_tools(target), identity=identity(target))


def connect_demo(target: str) -> Adapter:
    """The demo's database is one environment, whichever port it has today."""
    identity(target)
    return Adapter(_tools(target))


def _engine(session: Session) -> ModuleType:
    return cockroachdb if is_cockroachdb(session) else postgres


def _tools(target: str) -> list[Callable[..., Any]]:
    def check_settings() -> Any:
        """Preflight: read the server settings that govern statement statistics and planning."""
        with read_only(target) as session:
            return {"settings": _engine(session).settings(session)}

    def list_statements(table: TableFilter = "", statement_id: StatementFilter = "") -> Any:
        """List the slowest recorded statements with their ids, tables and timings, and the other tables."""
        with read_only(target) as session:
            return _engine(session).listing(session, table, statement_id)

    def explain_statement(statement_id: StatementId, schema: SchemaName = "") -> Any:
        """Plan a recorded statement without running it: its scans, their conditions and the plan's tree."""
        with read_only(target) as session:
            return _engine(session).explain(session, statement_id, schema)

    def describe_table(table: TableName) -> Any:
        """Read a table's indexes, foreign keys, size, skew and the age of its planner statistics."""
        with read_only(target) as session:
            return _engine(session).describe(session, table)

    return [check_settings, list_statements, explain_statement, describe_table]
