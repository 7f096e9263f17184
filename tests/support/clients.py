"""Callers of the API, for tests."""

import json
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import uuid4

from hark.api.events import answer_body, url_event
from hark.domain.access import Access, Role

SCOPE = {"skill": "testing", "workflow": "testing", "environment": "staging"}


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    """`send` gives any answer; `get` and `post` give the JSON of a successful one."""

    def __init__(self, api, key, address="127.0.0.1"):
        self.api, self.key, self.address = api, key, address

    @classmethod
    def in_new_workspace(cls, instance, role=Role.ADMIN):
        keys = instance.services.keys
        access = Access(keys.workspace(f"test-{uuid4()}"))
        return cls(instance.api, keys.create(access, role=role, allow_write=True)["key"])

    def with_key(self, key):
        return Client(self.api, key, self.address)

    def send(self, method, path, body=None, headers=None):
        payload = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        stated = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | (headers or {})
        answer = self.api.handle(url_event(method, path, stated.items(), payload, self.address))
        return Answer(answer["statusCode"], answer["headers"], answer_body(answer))

    def get(self, path, **query):
        return self._succeeded(self.send("GET", f"{path}?{urlencode(query)}"))

    def post(self, path, body=None):
        return self._succeeded(self.send("POST", path, body))

    @staticmethod
    def _succeeded(answer):
        assert answer.status in (200, 202), (answer.status, answer.body)
        return answer.json


def runs_in(api):
    """Each in full, oldest first."""
    return [api.get(f"/v1/runs/{run['id']}") for run in reversed(api.get("/v1/runs")["items"])]


class ReportedRun:
    def __init__(self, api, opening):
        self.api, self.opening, self.id = api, opening, opening["id"]

    def check(self, tool, **arguments):
        return self.api.post(f"/v1/runs/{self.id}/check", {"tool": tool, "arguments": arguments})

    def works(self, tool, **arguments):
        return self.step(tool, arguments, ok=True, output="done")

    def fails(self, tool, error, **arguments):
        return self.step(tool, arguments, ok=False, output=error)

    def step(self, tool, arguments, **fields):
        return self.api.post(f"/v1/runs/{self.id}/steps", {"tool": tool, "arguments": arguments, **fields})

    def finish(self, outcome="succeeded", **fields):
        return self.api.post(f"/v1/runs/{self.id}/finish", {"outcome": outcome, **fields})["experience_id"]

    def read(self, **query):
        return self.api.get(f"/v1/runs/{self.id}", **query)


class Agent:
    """Somebody's own agent, reporting its runs."""

    def __init__(self, api, scope=SCOPE):
        self.api, self.scope = api, scope

    def start(self, task="Count last month's invoices", **fields):
        return ReportedRun(self.api, self.api.post("/v1/runs", {"scope": self.scope, "task": task, **fields}))

    def recall(self, task, **fields):
        return self.api.post("/v1/recall", {"scope": self.scope, "task": task, **fields})

    def elsewhere(self, **changes):
        return Agent(self.api, self.scope | changes)
