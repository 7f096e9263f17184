"""A SQL statement, given to a tool or to a database's command-line client."""

import posixpath
import re
from functools import cached_property

from hark.domain.runs import Call
from hark.learning.calls import statements
from hark.learning.calls.arguments import vocabulary
from hark.learning.calls.commands import Command
from hark.learning.calls.reading import Activity, Reading
from hark.learning.calls.statements import LOOKS_LIKE_SQL, Statement

_CLIENTS = vocabulary("psql mysql mariadb sqlite3 duckdb cockroach sqlcmd clickhouse-client snowsql trino bq")
# Options that say how to print the answer, or that the statement comes next.
_INCIDENTAL = re.compile(
    r"-[ABNXbceqstx]+$|--?(?:batch|box|column|command|csv|execute|header|json|no-align|quiet|table|tuples-only)$"
)


class SqlCall(Reading):
    @cached_property
    def statement(self) -> Statement | None:
        """None when the text cannot be split into tokens."""
        return statements.parse(self.text)

    @property
    def activity(self) -> Activity:
        if self.statement is None:
            return Activity.RUNS
        return (
            Activity.LOOKS if self.statement.verb == "select" or self.statement.is_lookup else Activity.WRITES
        )


def sql_argument(call: Call) -> str | None:
    for name, value in call.arguments.items():
        if isinstance(value, str) and LOOKS_LIKE_SQL.match(value):
            is_named = re.search(r"(?i)sql|query|statement|stmt|command|^q$", name[:100])
            if is_named or (len(call.arguments) == 1 and value.startswith("SELECT")):
                return name
    return None


def query_of(command: Command) -> SqlCall | None:
    """The one statement that a command hands to a client, as a call of its own."""
    given = (command.program, *command.arguments)
    if _CLIENTS.isdisjoint(map(posixpath.basename, given)) or command.activity is Activity.LOOKS:
        return None
    found = [text for text in (*command.arguments, command.stdin) if LOOKS_LIKE_SQL.match(text)]
    if len(found) != 1:
        return None
    # Everything else in the command decides the database and the role.
    rest = (word for word in given if word != found[0] and not _INCIDENTAL.match(word))
    connection = "\0".join((command.directory, *command.variables, *rest)).replace(" ", "\0")[:300]
    return SqlCall(Call("shell", {"query": found[0], "connection": connection}), "query")
