"""The SQL that a database's command-line client is given."""

import posixpath
import re
from typing import NamedTuple

from hark.learning.calls.arguments import vocabulary
from hark.learning.calls.statements import LOOKS_LIKE_SQL
from hark.learning.shell import Command

_CLIENTS = vocabulary("psql mysql mariadb sqlite3 duckdb cockroach sqlcmd clickhouse-client snowsql trino bq")
# Options that say how to print the answer, or that the statement comes next.
_INCIDENTAL = re.compile(
    r"-[ABNXbceqstx]+$|--?(?:batch|box|column|command|csv|execute|header|json|no-align|quiet|table|tuples-only)$"
)


class Query(NamedTuple):
    text: str
    # Everything else in the command, which decides the database and the role.
    connection: str


def query_of(command: Command) -> Query | None:
    words = (command.program, *command.arguments)
    clients = _CLIENTS.intersection(map(posixpath.basename, words))
    if not clients or command.only_looks:
        return None
    # psql succeeds whatever fails in its standard input, unless it is told to stop.
    reports_errors = "psql" not in clients or any("ON_ERROR_STOP" in word for word in words)
    given = (*command.arguments, command.stdin if reports_errors else "")
    statements = [text for text in given if LOOKS_LIKE_SQL.match(text)]
    if len(statements) != 1:
        return None
    rest = (word for word in words if word != statements[0] and not _INCIDENTAL.match(word))
    return Query(statements[0], " ".join((command.directory, *command.settings, *rest)))
