"""The migrations that this code knows, and whether a database has them."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psycopg

from hark.domain.errors import SetupError
from hark.store.connection import Connection
from hark.store.statements import Engine, without_comments

_ONLY_FOR = re.compile(r"^-- engine: (\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class Migration:
    version: int
    path: Path

    def statements(self, engine: Engine) -> list[str]:
        """A statement after `-- engine: postgres` or `-- engine: cockroach` is for that engine alone."""
        pieces = [""]
        for line in self.path.read_text(encoding="utf-8").splitlines():
            pieces[-1] += line + "\n"
            if line.endswith(";") and not line.lstrip().startswith("--"):
                pieces.append("")
        return [
            without_comments(piece)
            for piece in pieces[:-1]
            if (only_for := _ONLY_FOR.search(piece)) is None or Engine(only_for[1]) is engine
        ]


@cache
def migrations() -> tuple[Migration, ...]:
    paths = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
    return tuple(Migration(int(path.name.partition("_")[0]), path) for path in paths)


def pending_migrations(connection: Connection) -> list[Migration]:
    try:
        applied = {row["version"] for row in connection.execute("SELECT version FROM hark.migrations")}
    except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName):
        applied = set()
    newest = migrations()[-1].version
    if max(applied, default=0) > newest:
        raise SetupError(
            f"The database has schema version {max(applied)}, and this Hark knows versions up to {newest}. "
            "Upgrade Hark. Nothing was changed.",
            code="schema_too_new",
        )
    return [migration for migration in migrations() if migration.version not in applied]


def require_current_schema(connection: Connection) -> None:
    if pending_migrations(connection):
        raise SetupError(
            "The database lacks some of Hark's tables. Run `hark migrate` with a role that may create them.",
            code="schema_too_old",
        )
