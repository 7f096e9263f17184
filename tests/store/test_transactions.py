"""Transactions are run again whole, and their writes are keyed."""

import psycopg
import pytest

from hark.domain.errors import Unavailable
from hark.store.connection import Connection
from hark.store.database import Database
from hark.store.session import Session
from tests.support.clock import Clock


def failing_once(monkeypatch, owner, method, *, when, error, after):
    """The first matching call raises `error`, before it has run or `after`."""
    real, fired = getattr(owner, method), []

    def patched(self, statement, *args, **kwargs):
        if statement != when or fired:
            return real(self, statement, *args, **kwargs)
        fired.append(statement)
        if after:
            real(self, statement, *args, **kwargs)
        raise error

    monkeypatch.setattr(owner, method, patched)
    return fired


@pytest.mark.parametrize(
    ("error", "committed"),
    [(psycopg.errors.SerializationFailure(), False), (psycopg.errors.StatementCompletionUnknown(), True)],
    ids=["40001", "40003"],
)
def test_a_finish_is_written_once_whatever_its_commit_says(agent, monkeypatch, error, committed):
    run = agent.start()
    run.fails("sql", "permission denied for table t", query="SELECT * FROM t")
    fired = failing_once(monkeypatch, Connection, "execute", when="COMMIT", error=error, after=committed)

    experience_id = run.finish()

    assert fired
    assert [(e["id"], e["copies"]) for e in agent.recall(run.read()["task"])["experiences"]] == [
        (experience_id, 1)
    ]
    assert {lesson["supporting_runs"] for lesson in agent.api.get("/v1/lessons")["items"]} == {1}


@pytest.mark.parametrize("statement", ["insert_run", "append_steps"])
def test_a_write_without_a_client_id_is_keyed_too(agent, monkeypatch, statement):
    unknown = psycopg.errors.StatementCompletionUnknown()
    fired = failing_once(monkeypatch, Session, "one", when=statement, error=unknown, after=True)

    agent.start().works("sql")

    assert fired
    assert [run["tool_calls"] for run in agent.api.get("/v1/runs")["items"]] == [1]


def test_a_finish_that_fails_half_way_writes_nothing(agent, monkeypatch):
    run = agent.start()
    run.fails("sql", "permission denied for table t", query="SELECT * FROM t")
    failing_once(
        monkeypatch, Session, "execute", when="store_judgements", error=psycopg.errors.DiskFull(), after=True
    )

    assert agent.api.send("POST", f"/v1/runs/{run.id}/finish", {"outcome": "failed"}).status == 503

    assert run.read()["status"] == "running"
    assert agent.api.get("/v1/experiences")["items"] == agent.api.get("/v1/lessons")["items"] == []
    run.finish("failed")
    assert agent.api.get("/v1/lessons")["items"]


def test_endless_conflicts_end_as_unavailable_within_5_s(store, monkeypatch):
    clock = Clock(monkeypatch)

    def conflicted(session):
        raise psycopg.errors.SerializationFailure

    with Database(store.runtime_url) as database, pytest.raises(Unavailable, match="contended"):
        database.transaction(conflicted)
    assert 4 <= clock.now < 5
