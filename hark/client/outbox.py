"""Carries an agent's requests to Hark within a time limit, and keeps what could not be delivered.

Every request has an id, so any process may send any entry of the spool, even twice at once, and it arrives
once. Nobody waits for a lock: to keep a run in order, a sender delivers what is ahead of its own entry.
"""

import os
import time

from hark.client.destination import Destination
from hark.client.spool import KINDS, LONGEST_SECONDS, Entry, Spool
from hark.domain.errors import BadInput, Conflict, HarkError, NotFound, TooLarge, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

TIMEOUT_SECONDS = 2.0
# After a timeout nothing is asked for this long, so that a slow server delays one call and not each.
REST_SECONDS = 10
LONGEST_REST_SECONDS = 60
# Anything sooner is dated by the server, whose clock all machines share.
_LATE_SECONDS = 5

# The path of each kind of entry, and a field by which Hark's answer is known from a stranger's.
_ROUTES = {
    "start": ("/v1/runs", "brief"),
    "step": ("/v1/runs/{}/steps", "fingerprint"),
    "fact": ("/v1/runs/{}/facts", "facts"),
    "finish": ("/v1/runs/{}/finish", "experience_id"),
    "note": ("/v1/notes", "id"),
}
# Sending the same again would change nothing.
FINAL = (BadInput, Conflict, NotFound, TooLarge)


def timeout_setting() -> float:
    try:
        seconds = float(os.environ.get("HARK_TIMEOUT_SECONDS", ""))
    except ValueError:
        return TIMEOUT_SECONDS
    return seconds if 0 < seconds <= 3600 else TIMEOUT_SECONDS


class Outbox:
    """Gives None in place of an answer that did not come, and tells `on_trouble` why."""

    def __init__(
        self, destination: Destination, timeout: float, on_trouble: "Callable[[HarkError], None]"
    ) -> None:
        self.destination = destination
        self.timeout = timeout
        self.resting_until = 0.0
        # How many requests have arrived.
        self.delivered = 0
        self._spool = Spool(destination.home)
        self._on_trouble = on_trouble

    def send(self, run_id: str, kind: str, body: "Json") -> "Json | None":
        deadline = time.monotonic() + self.timeout
        with self._spool.adding(self.destination.name, run_id, kind, body) as own:
            entries = self._spool.trim()
            if self._is_resting():
                return None
            try:
                # A step that another process is sending ran beside this one. A finish comes after them all.
                self._deliver_backlog(entries, run_id, deadline, own, overtake=kind == "step")
                return self._deliver(own, body, deadline)
            except HarkError as error:
                self._note(error)
                return None

    def ask(
        self, path: str, body: "Json", field: str, run_id: str = "", *, may_be_slow: bool = False
    ) -> "Json | None":
        """A question whose answer is of use only now. The run's earlier steps, which bear on it, go first.

        `may_be_slow`: a healthy server can run out of time on this one, so that is no reason to rest.
        """
        if self._is_resting():
            return None
        deadline = time.monotonic() + self.timeout
        try:
            if run_id:
                self._deliver_backlog(self._spool.entries(), run_id, deadline, overtake=True)
            return self._post(path, body, field, deadline)
        except HarkError as error:
            if may_be_slow and error.code == "timeout":
                self._on_trouble(error)
            elif error.code != "run_finished":
                self._note(error)
            return None

    def waiting(self) -> list[Entry]:
        """What was left behind for this destination."""
        oldest = time.time_ns() - LONGEST_SECONDS * 10**9
        entries = self._spool.entries()
        if entries and entries[0].written_ns < oldest:
            entries = self._spool.trim()
        return [entry for entry in entries if entry.destination == self.destination.name]

    def catch_up(self, seconds: float, *, when_resting: bool = False) -> None:
        """Deliver what waits, oldest run first. No request begins after `seconds`."""
        if self._is_resting() and not when_resting:
            return
        end = time.monotonic() + seconds
        runs: dict[str, list[Entry]] = {}
        for entry in self.waiting():
            runs.setdefault(entry.run_id, []).append(entry)
        for entries in runs.values():
            try:
                for entry in _in_order(entries):
                    if time.monotonic() > end:
                        return
                    if self._spool.is_under_way(entry):
                        break
                    self._deliver(entry, self._spool.body(entry), time.monotonic() + self.timeout)
            except HarkError as error:
                self._note(error)
                # One run that Hark stumbles over must not hold up the others.
                if error.code != "internal":
                    return

    def _deliver_backlog(
        self, entries: list[Entry], run_id: str, deadline: float, own: Entry | None = None, *, overtake: bool
    ) -> None:
        mine = (e for e in entries if e.run_id == run_id and e.destination == self.destination.name)
        for entry in _in_order(list(mine)):
            if own and _place(entry) >= _place(own):
                return
            if not (overtake and entry.kind == "step" and self._spool.is_under_way(entry)):
                self._deliver(entry, self._spool.body(entry), deadline)

    def _deliver(self, entry: Entry, body: "Json | None", deadline: float) -> "Json | None":
        answer = None
        try:
            if body is not None:
                answer = self._post_entry(entry, _dated(entry, body), deadline)
                self.delivered += 1
        except FINAL as error:
            self._on_trouble(type(error)(f"Hark refused a {entry.kind}, which is dropped: {error.message}"))
        self._spool.remove(entry)
        return answer

    def _post_entry(self, entry: Entry, body: "Json", deadline: float) -> "Json":
        path, field = _ROUTES[entry.kind]
        try:
            return self._post(path.format(entry.run_id), body, field, deadline)
        except Conflict as error:
            if error.code != "run_finished":
                raise
        answer = self._post("/v1/imports", {"runs": [_addendum(entry, body)]}, "results", deadline)
        return {"results": answer["results"]}

    def _post(self, path: str, body: "Json", field: str, deadline: float) -> "Json":
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            raise Unavailable(f"Hark has not caught up within {self.timeout:g} s.", code="timeout")
        answer = self.destination.request("POST", path, body, timeout=seconds)
        if not isinstance(answer, dict) or field not in answer:
            raise Unavailable("The server's answer is not one of Hark's. Check HARK_URL.")
        self.resting_until = 0.0
        return answer

    def _is_resting(self) -> bool:
        return 0 < self.resting_until - time.time() <= LONGEST_REST_SECONDS

    def _note(self, error: HarkError) -> None:
        seconds = REST_SECONDS if error.code == "timeout" else error.retry_after
        if seconds:
            self.resting_until = time.time() + min(seconds, LONGEST_REST_SECONDS)
        self._on_trouble(error)


def _place(entry: Entry) -> tuple[int, str]:
    return KINDS.index(entry.kind), entry.name


def _in_order(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=_place)


def _dated(entry: Entry, body: "Json") -> "Json":
    """What arrives late says when it happened, so that an old failure cannot outweigh newer successes."""
    if (
        entry.kind not in ("start", "step", "finish")
        or time.time_ns() - entry.written_ns < _LATE_SECONDS * 10**9
    ):
        return body
    from datetime import UTC, datetime

    return {"at": datetime.fromtimestamp(entry.written_ns / 1e9, UTC).isoformat()} | body


def _addendum(entry: Entry, body: "Json") -> "Json":
    """An import that completes a finished run: a subagent outlived its prompt, or Hark closed an idle run."""
    # The stored run keeps its own scope and task.
    run = {
        "id": entry.run_id,
        "scope": dict.fromkeys(("skill", "workflow", "environment"), "default"),
        "task": "(no task recorded)",
        "partial": True,
        "keep_scope": True,
    }
    if entry.kind == "step":
        return run | {"steps": [body]}
    if entry.kind == "fact":
        return run | {"steps": [], "learned": [body["text"]], "seen": body.get("seen", [])}
    return run | {"steps": [], "outcome": body["outcome"], "summary": body.get("summary")}
