"""Checks every run's hash chain, and sums a workspace up in a digest that can be kept elsewhere."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from hark.domain.errors import BadInput
from hark.domain.runs import Run, Start
from hark.domain.values import JsonObject, digest
from hark.memory.runs.records import run_from_row, start_digest
from hark.memory.runs.steps import next_link, step_rows
from hark.store.database import Database
from hark.store.session import Row, Session

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_WRITERS_WAIT_SECONDS = 60
_PROBLEMS_PER_PAGE = 1_000


@dataclass
class Verification:
    runs: int = 0
    steps: int = 0
    erased_runs: int = 0
    problems: list[str] = field(default_factory=list)
    digest: str = ""


def verify(database: Database, workspace_id: UUID, kept: str | None = None) -> Verification:
    """`kept` is an earlier digest. It exposes what a chain cannot: a run removed, or rewritten whole."""
    return gathered(lambda cursor: verify_page(database, workspace_id, kept, cursor), kept)


def gathered(page_at: Callable[[str | None], JsonObject], kept: str | None) -> Verification:
    """A digest is of every chain as it stood at one moment, so it holds as the workspace grows."""
    found, hashes, cursor = Verification(), (hashlib.sha256(), hashlib.sha256()), None
    while True:
        page = page_at(cursor)
        found.runs += page["runs"]
        found.steps += page["steps"]
        found.erased_runs += page["erased_runs"]
        found.problems += page["problems"]
        for each, links in zip(hashes, page["links"], strict=False):
            each.update(links.encode())
        if (cursor := page["next_cursor"]) is None:
            break
    found.digest = f"hark1:{page['moment']}:{hashes[0].hexdigest()}"
    if kept is not None and not kept.endswith(hashes[1].hexdigest()):
        when = f"{_moment_of(kept):%Y-%m-%d %H:%M:%S} UTC"
        found.problems.append(f"The record as of {when} no longer matches the digest that was kept.")
    return found


def verify_page(
    database: Database,
    workspace_id: UUID,
    kept: str | None,
    cursor: str | None,
    seconds: float = _WRITERS_WAIT_SECONDS,
) -> dict[str, Any]:
    """As many runs as the time allows, and one at least."""
    earlier = [] if kept is None else [_moment_of(kept)]
    moment, after_id = _place(cursor) if cursor else (_quiet_moment(database, seconds), None)
    moments, microseconds = [moment, *earlier], (moment - _EPOCH) // _MICROSECOND

    def read(tx: Session) -> dict[str, Any]:
        found, links, next_cursor = Verification(), ["" for _ in moments], None
        deadline = time.monotonic() + seconds
        for row in tx.all("runs_to_verify", workspace_id=workspace_id, after_id=after_id):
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
            links = [text + _last_link(run, steps, at) for text, at in zip(links, moments, strict=True)]
            next_cursor = f"{microseconds}:{run.id}"
            if time.monotonic() > deadline or len(found.problems) > _PROBLEMS_PER_PAGE:
                break
        return vars(found) | {"moment": microseconds, "links": links, "next_cursor": next_cursor}

    return database.transaction(read, snapshot=True)


def _last_link(run: Run, steps: Sequence[Row], moment: datetime) -> str:
    links = [step["chain"] for step in steps if step["recorded_at"] <= moment]
    return f"{run.id} {links[-1] if links else run.start_digest}\n" if run.recorded_at <= moment else ""


def _moment_of(kept: str) -> datetime:
    found = re.fullmatch(r"hark1:(\d{1,17}):[0-9a-f]{64}", kept)
    if found is None:
        raise BadInput("That is not a digest from `hark verify`, which looks like hark1:NUMBER:HEX.")
    return _EPOCH + int(found[1]) * _MICROSECOND


def _place(cursor: str) -> tuple[datetime, UUID]:
    try:
        microseconds, run_id = cursor.split(":")
        return _EPOCH + int(microseconds) * _MICROSECOND, UUID(run_id)
    except (ValueError, OverflowError):
        raise BadInput("cursor is not one that this route gave. Send its next_cursor as it is.") from None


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


def _quiet_moment(database: Database, seconds: float) -> datetime:
    """Now, once the writes begun before it have ended, so that nothing can turn up behind a digest."""
    moment: datetime = database.only("clock")["now"]
    waiting_for = {row["id"] for row in database.all("writers_in_flight")}
    deadline = time.monotonic() + seconds
    while waiting_for and time.monotonic() < deadline:
        time.sleep(0.02)
        waiting_for &= {row["id"] for row in database.all("writers_in_flight")}
    return moment
