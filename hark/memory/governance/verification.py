"""Checks every run's hash chain, and sums a workspace up in a digest that can be kept elsewhere."""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from uuid import UUID

from hark.domain.errors import BadInput
from hark.domain.runs import Run, Start
from hark.domain.values import digest
from hark.memory.runs.records import run_from_row, start_digest
from hark.memory.runs.steps import next_link, step_rows
from hark.store.database import Database
from hark.store.session import Row, Session

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_WRITERS_WAIT_SECONDS = 60


@dataclass
class Verification:
    runs: int = 0
    steps: int = 0
    erased_runs: int = 0
    problems: list[str] = field(default_factory=list)
    digest: str = ""


class _Digest:
    """Of every chain as it stood at one moment, so that it still holds when the workspace has grown."""

    def __init__(self, moment: datetime) -> None:
        self.moment = moment
        self._hash = hashlib.sha256()

    @classmethod
    def like(cls, kept: str) -> "_Digest":
        found = re.fullmatch(r"hark1:(\d{1,17}):[0-9a-f]{64}", kept)
        if found is None:
            raise BadInput("That is not a digest from `hark verify`, which looks like hark1:NUMBER:HEX.")
        return cls(_EPOCH + int(found[1]) * _MICROSECOND)

    def add(self, run: Run, steps: Sequence[Row]) -> None:
        if run.recorded_at <= self.moment:
            links = [step["chain"] for step in steps if step["recorded_at"] <= self.moment]
            self._hash.update(f"{run.id} {links[-1] if links else run.start_digest}\n".encode())

    def __str__(self) -> str:
        return f"hark1:{(self.moment - _EPOCH) // _MICROSECOND}:{self._hash.hexdigest()}"


def verify(database: Database, workspace_id: UUID, kept: str | None = None) -> Verification:
    """`kept` is an earlier digest. It exposes what a chain cannot: a run removed, or rewritten whole."""
    moment = _quiet_moment(database)

    def read(tx: Session) -> Verification:
        found = Verification()
        digests = [_Digest(moment), *([_Digest.like(kept)] if kept is not None else [])]
        for row in _runs(tx, workspace_id):
            run = run_from_row(row)
            steps = step_rows(tx, workspace_id, run.id)
            found.runs += 1
            found.steps += len(steps)
            found.erased_runs += run.erased_at is not None
            if run.erased_at and not row["erasure_audited"]:
                found.problems.append(
                    f"Run {run.id}: it is marked as erased, and the audit trail has no erasure."
                )
            found.problems += [f"Run {run.id}: {problem}" for problem in chain_problems(run, steps)]
            for each in digests:
                each.add(run, steps)
        found.digest = str(digests[0])
        if kept is not None and str(digests[1]) != kept:
            when = f"{digests[1].moment:%Y-%m-%d %H:%M:%S} UTC"
            found.problems.append(f"The record as of {when} no longer matches the digest that was kept.")
        return found

    return database.transaction(read, snapshot=True)


def chain_problems(run: Run, steps: Sequence[Row]) -> Iterator[str]:
    erased = run.erased_at is not None
    start = Start(run.id, run.scope, run.task, run.setting, run.origin)
    if not erased and start_digest(start) != run.start_digest:
        yield "its task, scope or revision was altered."

    link, expected = run.start_digest, 1
    for step in steps:
        number = step["number"]
        if number != expected:
            yield _missing(expected, number - 1)
        elif next_link(link, step["digest"]) != step["chain"]:
            yield f"step {number} does not follow from the one before: it was moved or rewritten."
        if step["content"] is None and not erased:
            yield f"the content of step {number} was removed."
        elif step["content"] is not None and not _matches(step):
            yield f"step {number} was altered."
        link, expected = step["chain"], number + 1
    if expected <= run.step_count:
        yield _missing(expected, run.step_count)
    elif link != run.chain or expected != run.step_count + 1:
        yield "its chain does not end where the run says: steps were added or cut off."


def _matches(step: Row) -> bool:
    try:
        content = json.loads(step["content"])
        same = all(content.get(name) == step[name] for name in ("tool", "ok", "duration_ms", "dollars"))
    except (ValueError, AttributeError):
        return False
    return same and digest(content) == str(step["digest"])


def _missing(first: int, last: int) -> str:
    return f"step {first} was removed." if first >= last else f"steps {first} to {last} were removed."


def _runs(tx: Session, workspace_id: UUID) -> Iterator[Row]:
    after_id = None
    while page := tx.all("runs_to_verify", workspace_id=workspace_id, after_id=after_id):
        yield from page
        after_id = page[-1]["id"]


def _quiet_moment(database: Database) -> datetime:
    """Now, once the writes begun before it have ended, so that nothing can turn up behind a digest."""
    moment: datetime = database.only("clock")["now"]
    waiting_for = {row["id"] for row in database.all("writers_in_flight")}
    deadline = time.monotonic() + _WRITERS_WAIT_SECONDS
    while waiting_for and time.monotonic() < deadline:
        time.sleep(0.02)
        waiting_for &= {row["id"] for row in database.all("writers_in_flight")}
    return moment
