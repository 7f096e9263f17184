"""Lessons as they come from the database, whether as a row or nested in one as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from hark.domain.lessons import Claim, Evidence, Lesson
from hark.domain.values import digest
from hark.memory.lessons.probes import Schedule
from hark.store.session import Row


@dataclass(frozen=True)
class StoredLesson:
    lesson: Lesson
    schedule: Schedule


def stored_lesson(row: Row) -> StoredLesson:
    lesson = Lesson(
        id=as_uuid(row["id"]),
        key=row["key"],
        claim=Claim.from_json(row["claim"]),
        source_run_id=as_uuid(row["source_run_id"]),
        supporting_runs=row["supporting_runs"],
        last_seen_at=as_time(row["last_seen_at"]),
        mistake=row["mistake"] or "",
        pinned=row["pinned"],
        wording=row["wording"],
    )
    schedule = Schedule(
        revisions=tuple(row["revisions"]),
        skill_digests=tuple(row["skill_digests"]),
        failed_probes=row["failed_probes"],
        next_probe_at=row["next_probe_at"] and as_time(row["next_probe_at"]),
        probe_run_id=row["probe_run_id"] and as_uuid(row["probe_run_id"]),
        probe_until=row["probe_until"] and as_time(row["probe_until"]),
        runs_to_probe=row["runs_to_probe"],
        runs_held_back=row.get("runs_held_back", 0),
    )
    return StoredLesson(lesson, schedule)


def with_shared_counts(found: Sequence[StoredLesson]) -> Iterator[StoredLesson]:
    """A brief tells of a failure under one of its keys, and so holds a run back for the others too."""
    counted = [other for other in found if other.schedule.runs_held_back]
    for stored in found:
        lesson = stored.lesson
        counts = [
            other.schedule.runs_held_back
            for other in counted
            if other.lesson.claim.failure.fingerprint == lesson.claim.failure.fingerprint
            and other.lesson.last_seen_at >= lesson.last_seen_at
        ]
        yield StoredLesson(lesson, replace(stored.schedule, runs_held_back=max(counts))) if counts else stored


def evidence_by_lesson(rows: Sequence[Row]) -> dict[UUID, list[Evidence]]:
    """From `recent_evidence`. Many runs make the very same claim, which is read once."""
    claims = {text: Claim.from_json(json.loads(text)) for text in {row["claim"] for row in rows} if text}
    found = defaultdict(list)
    for row in rows:
        claim, worked = claims.get(row["claim"]), tuple(map(frozenset, row["worked"] or ()))
        found[row["lesson_id"]].append(
            Evidence(row["run_id"], row["step"], row["at"], claim, worked, row["machine"], row["end_user"])
        )
    return found


def advice_digest(claim: Claim) -> str:
    """What an approval is tied to: the recorded calls, which no change of the rules alters."""
    return digest([call.to_json() for call in (claim.call, *claim.calls)])


def fingerprint_digest(fingerprint: str) -> str:
    return digest(fingerprint)[:24]


def as_uuid(value: UUID | str) -> UUID:
    return value if isinstance(value, UUID) else UUID(value)


def as_time(value: datetime | str) -> datetime:
    return value if isinstance(value, datetime) else datetime.fromisoformat(value)
