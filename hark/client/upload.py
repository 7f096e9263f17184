"""Sends recorded runs to `POST /v1/imports`, many to a request."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import sleep
from typing import Any

from hark.domain import limits
from hark.domain.errors import OverLimit, Unavailable
from hark.domain.recordings import RUNS_PER_IMPORT, RecordedRun
from hark.domain.transport import Transport
from hark.domain.values import JsonObject
from hark.formats.importers.payloads import run_fields, step_fields, within_step_limit

_BATCH_BYTES = limits.BODY_BYTES - 1000
# Keeps a request to a few seconds.
_BATCH_STEPS = 500
_BATCH_RUNS = RUNS_PER_IMPORT // 2
_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 60


@dataclass
class Counts:
    """What was new, and the runs that were there already."""

    runs: int = 0
    steps: int = 0
    failures: int = 0
    known_runs: int = 0


@dataclass(frozen=True)
class _Part:
    """What one request holds of a run."""

    run: RecordedRun
    fields: JsonObject
    size: int


class Upload:
    """`keep_scope`: a run that hooks or traces recorded in another scope is completed where it is."""

    def __init__(
        self, transport: Transport, counts: Counts, on_problem: Callable[[str], None], *, keep_scope: bool
    ) -> None:
        self._transport = transport
        self._on_problem = on_problem
        self._keep_scope = keep_scope
        self._batch: list[_Part] = []
        self._counts = counts

    def add(self, whole: RecordedRun) -> None:
        for run in within_step_limit(whole):
            parts = list(self._parts(run))
            if len(parts) > 1 or not _fits([*self._batch, *parts]):
                self.flush()
            if len(parts) > 1:
                self._send_alone(parts, parts[0].fields["id"])
            else:
                self._batch += parts

    def flush(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        for part, result in zip(batch, self._post([part.fields for part in batch]), strict=True):
            if result["status"] == "id_taken":
                self._send_alone([part], result["use_id"])
            else:
                self._note(part.run, result)

    def _send_alone(self, parts: list[_Part], run_id: str) -> None:
        """When the id turns out to be another run's, start again under the one that the server names."""
        results: list[JsonObject] = []
        while len(results) < len(parts):
            [result] = self._post([{**parts[len(results)].fields, "id": run_id}])
            results.append(result)
            if result["status"] == "id_taken":
                run_id, results = result["use_id"], []
            elif result["status"] in ("refused", "closed"):
                break
        changed = (result for result in reversed(results) if result["status"] != "unchanged")
        self._note(parts[0].run, next(changed, results[-1]))

    def _note(self, run: RecordedRun, result: JsonObject) -> None:
        if result["message"]:
            self._on_problem(f"{run.source}: run {run.name or run.id}: {result['message']}")
        if result["status"] in ("unchanged", "closed"):
            self._counts.known_runs += 1

    def _parts(self, run: RecordedRun) -> Iterator[_Part]:
        header = {**run_fields(run), "keep_scope": run.partial and self._keep_scope}
        header_size = size = len(json.dumps(header)) + 100
        steps: list[JsonObject] = []
        offset = 0
        for step in map(step_fields, run.steps):
            step_size = len(json.dumps(step)) + 2
            if steps and (size + step_size > _BATCH_BYTES or len(steps) == _BATCH_STEPS):
                yield _Part(run, {**header, "steps": steps, "offset": offset, "more": True}, size)
                offset, steps, size = offset + len(steps), [], header_size
            steps.append(step)
            size += step_size
        yield _Part(run, {**header, "steps": steps, "offset": offset}, size)

    def _post(self, runs: list[JsonObject]) -> list[JsonObject]:
        answer = self._request({"runs": runs})
        self._counts.runs += answer["runs"]
        self._counts.steps += answer["steps"]
        self._counts.failures += answer["failures"]
        return list(answer["results"])

    def _request(self, body: JsonObject) -> Any:
        """Sending again is safe. Only a server that says when to come back is waited for."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._transport.request("POST", "/v1/imports", body)
            except (OverLimit, Unavailable) as error:
                wait = error.retry_after
                if wait is None or wait > _LONGEST_WAIT_SECONDS or error.code == "paused":
                    raise
                sleep(wait)
        return self._transport.request("POST", "/v1/imports", body)


def _fits(batch: list[_Part]) -> bool:
    return (
        len(batch) <= _BATCH_RUNS
        and sum(part.size for part in batch) <= _BATCH_BYTES
        and sum(len(part.fields["steps"]) for part in batch) <= _BATCH_STEPS
    )
