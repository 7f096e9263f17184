"""`hark serve` in a process of its own, with the local embedder: one agent, and then many in one scope."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from benchmarks.speed.corpus import SMALL_ROWS, TOPICS, path_of, table_of
from benchmarks.speed.loading import OUTPUT, dead_end
from benchmarks.speed.stores import Store
from benchmarks.speed.timing import Timings, interleaved
from hark.discovery import running_servers
from hark.domain.runs import Scope
from hark.hosted.models.embedders import open_embedder

AGENTS = 32
_START_SECONDS = 120
# Any lock that would stop another agent from writing to a table.
_WIDE_LOCKS = """
SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
WHERE a.datname = current_database() AND a.application_name = 'hark' AND l.locktype = 'relation'
  AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
"""
_COUNTS = """
WITH runs AS (SELECT * FROM hark.runs WHERE scope_id = %(scope)s)
SELECT (SELECT count(*) FROM runs WHERE status = 'succeeded'),
       (SELECT sum(step_count)::bigint FROM runs),
       (SELECT count(*) FROM hark.steps s JOIN runs r ON r.workspace_id = s.workspace_id AND r.id = s.run_id),
       (SELECT sum(copies)::bigint FROM hark.recall_index i JOIN hark.shelves s ON s.id = i.shelf_id
        WHERE s.scope_id = %(scope)s),
       (SELECT min(supporting_runs) FROM hark.lessons WHERE scope_id = %(scope)s AND state = 'active')
"""


class Refused(Exception):
    pass


class Agent:
    """One kept-alive connection."""

    def __init__(self, url: str, key: str, scope: Scope) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=120)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._scope = vars(scope)

    def close(self) -> None:
        self._connection.close()

    def post(self, path: str, body: dict[str, Any]) -> Any:
        self._connection.request("POST", f"/v1/{path}", json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise Refused(f"{response.status} {answer['error']}")
        return answer

    def recall(self, task: str) -> Any:
        return self.post("recall", {"scope": self._scope, "task": task, "limit": 5})

    def start(self, task: str) -> str:
        return str(self.post("runs", {"scope": self._scope, "task": task})["id"])

    def check(self, run_id: str, topic: int) -> Any:
        return self.post(f"runs/{run_id}/check", path_of(topic)[2].to_json())

    def step(self, run_id: str, topic: int) -> Any:
        return self.post(f"runs/{run_id}/steps", path_of(topic)[2].to_json() | {"ok": True, "output": OUTPUT})

    def whole_run(self, task: str, topic: int) -> None:
        """Seven requests and three steps. The first step fails as it does in every other run."""
        run_id = self.start(task)
        call, result = dead_end(0)
        self.post(f"runs/{run_id}/steps", call.to_json() | {"ok": False, "output": result.output})
        for other in (topic, topic + 1):
            self.check(run_id, other)
            self.step(run_id, other)
        self.post(f"runs/{run_id}/finish", {"outcome": "succeeded", "summary": "Found the late rows."})


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    store: Store

    def agent(self, scope: Scope) -> "closing[Agent]":
        return closing(Agent(self.url, self.key, scope))


@contextmanager
def serving(store: Store, key: str, home: Path) -> Iterator[Server]:
    open_embedder("local", lambda _: None).prepare(lambda _: None)
    # Default settings, except the patience that a test on a busy machine asks for.
    environ = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HARK_", "OTEL_")) or name == "HARK_DATABASE_TIMEOUT_SECONDS"
    }
    environ |= {
        "HARK_HOME": str(home),
        "HARK_DATABASE_URL": store.runtime_url,
        "HARK_MAINTENANCE_DATABASE_URL": store.owner_url,
    }
    with running_server(environ) as url:
        yield Server(url, key, store)


@contextmanager
def running_server(environ: Mapping[str, str], *options: str) -> Iterator[str]:
    command = [sys.executable, "-m", "hark", "serve", "--port", "0", *options]
    with subprocess.Popen(
        command, env=environ, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not (found := running_servers(environ["HARK_HOME"])):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("`hark serve` did not start. Run it by hand to see why.")
                time.sleep(0.1)
            yield found[0]["url"]
        finally:
            process.terminate()


def one_agent(server: Server, rounds: int) -> dict[str, dict[str, float]]:
    """In a small scope that it has filled itself. No task repeats, so each one is embedded."""
    with server.agent(new_scope()) as agent:
        for number in range(SMALL_ROWS):
            agent.whole_run(task_of("Count", number), number)
        run_id = agent.start(task_of("Count", 0))
        timings = interleaved(
            {
                "recall": lambda number: agent.recall(task_of("Add up", number)),
                "check": lambda number: agent.check(run_id, number),
                "step": lambda number: agent.step(run_id, number),
                "run of seven requests": lambda number: agent.whole_run(task_of("Explain", number), number),
            },
            rounds,
        )
    if not all(answer["experiences"] for answer in timings["recall"].answers):
        raise RuntimeError("A recall over HTTP found no experience, so the embedder is not at work.")
    return {name: timed.figures() for name, timed in timings.items()}


def many_agents(server: Server, runs_each: int) -> dict[str, Any]:
    """The worst case for one scope: every run has one task and one failure, so all vote on the same rows."""
    scope, timings = new_scope(), Timings()
    errors: list[str] = []

    def work() -> None:
        with server.agent(scope) as agent:
            for number in range(runs_each):
                began = time.perf_counter()
                try:
                    agent.whole_run(task_of("Count", 0), number)
                except (Refused, OSError) as error:
                    errors.append(str(error))
                timings.milliseconds.append(1000 * (time.perf_counter() - began))

    # As the runtime role, which may see its own sessions.
    with (
        psycopg.connect(server.store.runtime_url, autocommit=True) as watcher,
        ThreadPoolExecutor(AGENTS) as pool,
    ):
        began = time.perf_counter()
        agents = [pool.submit(work) for _ in range(AGENTS)]
        wide_locks = []
        while wait(agents, timeout=0.05).not_done:
            wide_locks.append(watcher.execute(_WIDE_LOCKS).fetchall()[0][0])
        seconds = time.perf_counter() - began
        for agent in agents:
            agent.result()
        [counted] = watcher.execute(_COUNTS, {"scope": scope.id})
    runs = AGENTS * runs_each
    expected = {
        "runs": runs,
        "step_count": 3 * runs,
        "steps": 3 * runs,
        "copies": runs,
        "supporting_runs": runs,
    }
    return {
        "agents": AGENTS,
        "requests_per_second": round(7 * runs / seconds),
        "run": timings.figures(),
        "errors": Counter(errors),
        "counts": dict(zip(expected, counted, strict=True)),
        "lost_counts": sum(
            abs(due - (had or 0)) for due, had in zip(expected.values(), counted, strict=True)
        ),
        "lock_samples": len(wide_locks),
        "global_locks": sum(wide_locks),
    }


def new_scope() -> Scope:
    return Scope("reporting", "served", uuid4().hex[:12])


def task_of(verb: str, number: int) -> str:
    return f"{verb} last month's late {table_of(number % TOPICS)} by region for case {number}"
