"""Before the run: what a scope remembers that bears on a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from hark.access.keys import require_live_key
from hark.domain.access import Access
from hark.domain.lessons import LessonKind
from hark.domain.runs import Outcome, Scope, Start
from hark.memory.lessons.probes import is_open_to_probe
from hark.memory.lessons.rows import as_time, stored_lesson, with_shared_counts
from hark.memory.recall.briefs import Briefing
from hark.memory.recall.index import RecallIndex, partition_id
from hark.memory.recall.ranking import Experience, ranked
from hark.store.database import Database
from hark.store.session import Row

DEFAULT_LIMIT = 3
# Beyond the limit, so that outcome and age have something to reorder: one task has up to three outcomes.
_SPARE_CANDIDATES = 2


@dataclass(frozen=True)
class Recollection:
    briefing: Briefing
    # None when there was no vector to search with.
    threshold: float | None
    # The nearest experiences that were left out, when they were asked for.
    misses: list[Experience]
    # The scope's own share, or else the largest of its aliases'.
    holdout: float
    scope_exists: bool


def recall(
    database: Database,
    index: RecallIndex,
    access: Access,
    start: Start,
    limit: int = DEFAULT_LIMIT,
    *,
    with_misses: bool = False,
) -> Recollection:
    access.require_environment(start.scope.environment)
    from hark.memory.recall.choosing import Known, choose  # a cold start's first check does without

    scope_ids = [_id_of(scope) for scope in (start.scope, *start.aliases)]
    vector = index.vector(start.task)
    asked: dict[str, Any] = {
        "workspace_id": access.workspace_id,
        "key_id": access.key_id,
        "scope_id": scope_ids[0],
        "scope_ids": scope_ids,
        "machine": start.origin.machine,
        "user": start.origin.user,
        "conversation": start.origin.conversation,
        "run_id": start.run_id,
        "space": index.space,
        "default_threshold": index.embedder.default_threshold if index.embedder else None,
    }
    candidates = limit + _SPARE_CANDIDATES
    if vector is None:
        row = database.only("recall_without_vector", **asked)
    else:
        asked |= {"vector": vector, "with_misses": with_misses}
        own, *others = (
            partition_id(access.workspace_id, scope_id, index.space, user)
            for scope_id in scope_ids
            for user in dict.fromkeys((start.origin.user, None))
        )
        row = index.search(database, "recall", own, candidates, **asked, other_partitions=others)
    require_live_key(row)
    similar = row["experiences"] or []
    for other in row["other_partitions"] or ():
        similar += index.search(database, "more_experiences", other, candidates, **asked)["experiences"] or []

    now = row["now"]
    near = ranked(map(_experience, similar), now)
    passing = [candidate for candidate in near if candidate.similarity >= row["threshold"]][:limit]
    # Briefing against a call that is due for a probe would keep any run from making it.
    lessons = [
        stored.lesson
        for stored in with_shared_counts([stored_lesson(each) for each in row["lessons"] or ()])
        if stored.lesson.claim.kind is LessonKind.RECOVERY
        or stored.lesson.pinned
        or not is_open_to_probe(stored.schedule, start.setting, now)
    ]
    known = Known(
        [*(row["know_how"] or ()), *_taught_by(similar, passing)], lessons, row["notes"] or (), passing
    )
    told = None if start.origin.conversation is None else set(row["told"] or ())
    holdouts = row["holdouts"] or {}
    return Recollection(
        briefing=choose(known, start.task, now, told),
        threshold=None if vector is None else row["threshold"],
        misses=[candidate for candidate in near if candidate not in passing] if with_misses else [],
        holdout=holdouts.get(str(scope_ids[0])) or max(holdouts.values(), default=0.0),
        scope_exists=str(scope_ids[0]) in holdouts,
    )


def _taught_by(similar: Sequence[Row], passing: Sequence[Experience]) -> list[Row]:
    """What like tasks found out, however seldom others have needed it."""
    ids = {experience.id for experience in passing}
    return [each for row in similar if row["id"] in ids for each in row["know_how"] or ()]


@lru_cache(maxsize=4_096)
def _id_of(scope: Scope) -> UUID:
    return scope.id


def _experience(row: Row) -> Experience:
    similarity, outcome, at = min(1.0, row["similarity"]), Outcome(row["outcome"]), as_time(row["created_at"])
    return Experience(row["id"], row["run_id"], similarity, outcome, at, row["copies"], row["content"])
