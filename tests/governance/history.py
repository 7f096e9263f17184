"""A small workspace in which one run's words have spread as far as they can."""

from types import SimpleNamespace
from uuid import uuid4

from tests.support.clients import SCOPE


def make_history(agent, mark=None):
    mark = mark or "zq" + "".join(letter for letter in uuid4().hex + uuid4().hex if letter.isalpha())[:8]
    failing = {"query": "SELECT name FROM countries"}
    missing = 'ERROR: relation "countries" does not exist'

    source = agent.start(f"List the countries for {mark}", revision=f"r-{mark}")
    source.fails("sql", missing, query=f"SELECT name FROM countries -- {mark}")
    source.works("sql", query=f"SELECT name FROM country_{mark}")
    source.fails("read", f"permission denied for file {mark}.txt", path=f"{mark}.txt")
    source.step("count", {"ratio": 1e20, "é": [1.0]}, ok=True, output=mark, duration_ms=3, dollars=0.25)
    experience_id = source.finish(summary=f"They are in country_{mark}")

    reached = agent.start("List the countries")
    reached.check("sql", **failing)
    reached.check("read", path=f"{mark}.txt")
    recovery = reached.fails("sql", missing, **failing)["recovery"]
    reached.finish("failed")
    agent.api.post("/v1/notes", {"scope": SCOPE, "text": "Ask the data team first"})

    assert mark in reached.opening["brief"] and mark in str(recovery)
    return SimpleNamespace(
        mark=mark, source=source, reached=reached, experience_id=experience_id, failing=failing
    )
