"""What the frameworks' examples share: a small database, and a script that stands in for a model."""

import re
import sqlite3

TASKS = ("List the countries", "Which countries do we know?")

database = sqlite3.connect(":memory:", check_same_thread=False)
database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Chad'), ('Peru')")


def sql(query: str) -> str:
    """Run one SQL query."""
    try:
        return str(database.execute(query).fetchall())
    except sqlite3.Error as error:
        return f"Error: {error}"


def next_query(instructions: object, conversation: object) -> str | None:
    """Guesses a table's name, unless it has read the right one. None when it has the answer."""
    if "Peru" in (read := str(conversation)):
        return None
    if re.search(r"\bcountry\b", f"{instructions} {read}"):
        return "SELECT name FROM country"
    return "SELECT name FROM sqlite_master" if "Error" in read else "SELECT name FROM countries"
