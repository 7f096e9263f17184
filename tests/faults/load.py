"""Seeded agents that retry as a client should, and a ledger of what they were told had been written."""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from hark.discovery import running_servers
from hark.domain.access import Access, Role
from hark.memory.backlog import work_off_all
from hark.store.database import Database
from tests.faults.invariants import broken_rules
from tests.support.clients import SCOPE, Answer

_PATIENCE_SECONDS = 120
_TASKS = ("Count last month's invoices", "Find out why the nightly export is slow", "Rename the billing page")


@dataclass
class Written:
    """One run's acknowledged writes."""

    id: str
    steps: dict = field(default_factory=dict)
    experience_id: str | None = None
    invalidated: bool = False


@dataclass
class Lane:
    """One scope of one workspace. Every table that its agents name carries its mark."""

    workspace_id: UUID
    key: str
    scope: dict
    mark: str
    runs: list = field(default_factory=list)


def two_workspaces(keys):
    """Two scopes in each, under the same names."""
    lanes = []
    for workspace in "ab":
        access = Access(keys.workspace(f"faults-{uuid4()}"))
        key = keys.create(access, role=Role.ADMIN)["key"]
        for environment in "xy":
            scope = SCOPE | {"environment": environment}
            lanes.append(Lane(access.workspace_id, key, scope, f"mark{workspace}{environment}"))
    return lanes


class HttpClient:
    """Of the server in `home`, whose port changes when it is started again."""

    def __init__(self, home, key):
        self.home, self.key = home, key

    def send(self, method, path, body=None):
        if not (servers := running_servers(str(self.home))):
            raise ConnectionRefusedError
        connection = HTTPConnection(urlsplit(servers[0]["url"]).netloc, timeout=_PATIENCE_SECONDS)
        try:
            connection.request(method, path, json.dumps(body), {"Authorization": f"Bearer {self.key}"})
            response = connection.getresponse()
            return Answer(response.status, dict(response.headers), response.read())
        finally:
            connection.close()


class Load:
    """`client_for(key)` gives something with `send`. `after_each` is called on every acknowledgement."""

    def __init__(self, lanes, client_for, after_each=lambda: None):
        self.lanes = lanes
        self.retries = 0
        self._client_for = client_for
        self._after_each = after_each

    def run(self, seed, agents, runs_each):
        def agent(number):
            # The two workspaces draw the same numbers, so their run ids collide.
            lane = self.lanes[number % len(self.lanes)]
            chance = random.Random(f"{seed} {number // len(self.lanes)} {lane.scope}")
            for _ in range(runs_each):
                self.one_run(lane, chance)

        with ThreadPoolExecutor(agents) as pool:
            list(pool.map(agent, range(agents)))

    def one_run(self, lane, chance, invalidating=0.2):
        written = Written(str(UUID(int=chance.getrandbits(128), version=4)))
        task = f"{chance.choice(_TASKS)} for {lane.mark}"
        self._post(lane, "/v1/runs", {"id": written.id, "scope": lane.scope, "task": task})
        lane.runs.append(written)
        path = f"/v1/runs/{written.id}"
        for table, error in _story(lane.mark, chance):
            call = {"tool": "sql", "arguments": {"query": f"SELECT name FROM {table}"}}
            self._post(lane, f"{path}/check", call)
            step_id = f"step-{len(written.steps)}"
            step = {**call, "id": step_id, "ok": not error, "output": error or "3 rows"}
            written.steps[step_id] = self._post(lane, f"{path}/steps", step)["number"]
        written.experience_id = self._post(lane, f"{path}/finish", {"outcome": "succeeded"})["experience_id"]
        if chance.random() < invalidating:
            self._post(lane, f"/v1/experiences/{written.experience_id}/invalidate", {"reason": "Stale"})
            written.invalidated = True

    def _post(self, lane, path, body):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                answer = self._client_for(lane.key).send("POST", path, body)
            except (OSError, HTTPException):
                answer = None
            if answer and answer.status != 503:
                assert answer.status == 200, (path, answer.body)
                assert set(re.findall(r"mark[ab][xy]", answer.body.decode())) <= {lane.mark}
                self._after_each()
                return answer.json
            self.retries += 1
            time.sleep(0.1)
        raise AssertionError(f"{path} was never acknowledged: {answer}")

    def assert_nothing_lost(self, store):
        for lane in self.lanes:
            assert _stored(store, lane) == {run.id: run for run in lane.runs}
        # A finish that was cut off after its commit leaves its changes to upkeep.
        with Database(store.runtime_url, timeout=None) as database:
            work_off_all(database, timedelta(days=1))
        for workspace_id in {lane.workspace_id for lane in self.lanes}:
            broken = broken_rules(store, workspace_id)
            assert not broken, broken


def _story(mark, chance):
    """(table, error) pairs: a denial that sometimes lifts, and a wrong name with its recovery."""
    secret = f"{mark}_{chance.choice(['salaries', 'bonuses'])}"
    denied = None if chance.random() < 0.2 else f"ERROR: permission denied for table {secret}"
    missing = f'ERROR: relation "{mark}_countries" does not exist'
    return [(secret, denied), (f"{mark}_countries", missing), (f"{mark}_country", None)]


def _stored(store, lane):
    rows = store.sql(
        """SELECT r.id::text, x.id::text, x.invalidated_at IS NOT NULL, s.key, s.number
        FROM hark.runs r JOIN hark.scopes c ON (c.workspace_id, c.id) = (r.workspace_id, r.scope_id)
        LEFT JOIN hark.experiences x ON (x.workspace_id, x.run_id) = (r.workspace_id, r.id)
        LEFT JOIN hark.steps s ON (s.workspace_id, s.run_id) = (r.workspace_id, r.id)
        WHERE r.workspace_id = %s AND c.environment = %s""",
        lane.workspace_id,
        lane.scope["environment"],
    )
    runs = {}
    for run_id, experience_id, invalidated, key, number in rows:
        runs.setdefault(run_id, Written(run_id, {}, experience_id, invalidated)).steps[key] = number
    return runs
