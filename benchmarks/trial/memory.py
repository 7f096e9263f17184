"""Reports a ticket to Hark over HTTP, as a coding agent's hook would."""

from typing import Any
from uuid import uuid4

from benchmarks.trial.place import Json, Result
from benchmarks.trial.tickets import Ticket
from hark.client.destination import Destination
from hark.formats import advice
from hark.formats.sanitize import call_body, sanitized_task, step_body
from hark.formats.terms import terms_seen

# A first start installs Postgres and a model.
_START_SECONDS = 600
_REQUEST_SECONDS = 120


class HarkRun:
    """A run in the ticket's own scope, so that no ticket learns from another unless it is replayed there."""

    def __init__(self, ticket: Ticket, run_id: str = "") -> None:
        self.id = run_id
        self._ticket = ticket
        self._server = Destination(ticket.hark_url, ticket.hark_key, _REQUEST_SECONDS)
        self._server.start(_START_SECONDS)

    def start(self, task: str) -> str:
        """Returns the brief."""
        name = f"{self._ticket.place}-{self._ticket.id}"
        body = {
            "scope": {"skill": "coding-agent", "workflow": "coding", "environment": name},
            "task": sanitized_task(task),
            "machine": name,
            "conversation": uuid4().hex,
        }
        started = self._server.request("POST", "/v1/runs", body)
        self.id = started["id"]
        return str(started["brief"])

    def report(self, tool: str, arguments: Json, result: Result, warned: list[str]) -> tuple[list[str], str]:
        """Returns the advice on a call, and Hark's request for facts, if it makes one.

        A hook that does not block lets the call go ahead, and its warning arrives with the result.
        """
        contents, told = self._ticket.contents, []
        lesson = self._post("check", call_body(tool, arguments, contents=contents, cwd=result.cwd))["lesson"]
        if lesson and lesson["id"] not in warned:
            warned.append(lesson["id"])
            told.append(advice.warning_text(lesson))
        details: Json = {"contents": contents, "exit_code": result.exit_code, "cwd": result.cwd}
        step = self._post(
            "steps", step_body(uuid4().hex, tool, arguments, result.ok, result.output, **details)
        )
        if step["recovery"]:
            told.append(advice.recovery_text(step["recovery"]))
        if step.get("reminder"):
            told.append(step["reminder"])
        return told, step.get("ask") or ""

    def state(self, text: str, earlier: list[Json]) -> None:
        outputs = [event["result"]["output"] for event in earlier if "result" in event]
        self._post("facts", {"text": sanitized_task(text), "seen": terms_seen(text, outputs)})

    def finish(self) -> None:
        # A hook does not know whether the answer was right.
        self._post("finish", {"outcome": "unknown"})

    def replay(self, source: Ticket, *, facts: bool) -> None:
        self.start(source.task)
        for position, event in enumerate(source.events):
            if "tool" in event:
                self.report(event["tool"], event["arguments"], Result(**event["result"]), [])
            elif facts:
                self.state(event["learned"], source.events[:position])
        self.finish()

    def _post(self, route: str, body: Json) -> Any:
        return self._server.request("POST", f"/v1/runs/{self.id}/{route}", body)
