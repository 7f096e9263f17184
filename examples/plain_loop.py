"""An agent loop with no framework. Run it: the second run has learned from the first.

python examples/plain_loop.py
"""

import re
import sqlite3

import hark

memory = hark.Memory("analyst", "plain-loop", "example-database")

database = sqlite3.connect(":memory:")
database.executescript("CREATE TABLE country (name text); INSERT INTO country VALUES ('Chad'), ('Peru')")


@hark.tool
def sql(query: str) -> list[tuple[object, ...]]:
    """Run one SQL query."""
    return database.execute(query).fetchall()


def next_query(conversation: list[str]) -> str | None:
    """Stands in for a model, which guesses a table's name unless it has read the right one."""
    if len(conversation) > 1 and "Peru" in conversation[-1]:
        return None
    if re.search(r"\bcountry\b", conversation[-1]):
        return "SELECT name FROM country"
    return "SELECT name FROM sqlite_master" if "Error" in conversation[-1] else "SELECT name FROM countries"


def answer(task: str) -> None:
    with memory.run(task) as run:
        conversation = [f"{run.brief}\n\n{task}"]
        while query := next_query(conversation):
            try:
                conversation.append(str(sql(query)))
            except sqlite3.Error as error:
                conversation.append(hark.explain(error))
        run.summary = conversation[-1]
    print(f"Tool calls: {len(conversation) - 1}. Answer: {run.summary}")


if __name__ == "__main__":
    answer("List the countries")
    answer("Which countries do we know?")
