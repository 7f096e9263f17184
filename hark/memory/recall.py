"""Before the run: what a scope remembers that bears on a task."""

from dataclasses import dataclass
from uuid import UUID

from hark.domain.access import Access
from hark.domain.investigations import Finding
from hark.domain.lessons import LessonKind
from hark.domain.runs import Call, Outcome, Scope
from hark.memory.briefs import Briefing, Note, compose
from hark.memory.index import RecallIndex, shelf_id
from hark.memory.keys import require_live_key
from hark.memory.probes import Setting, is_open_to_probe
from hark.memory.ranking import Experience, ranked
from hark.memory.rows import as_time, stored_lesson
from hark.store.database import Database
from hark.store.session import Row

DEFAULT_LIMIT = 3
# Beyond the limit, so that outcome and age have something to reorder.
_SPARE_CANDIDATES = 5


@dataclass(frozen=True)
class Recollection:
    briefing: Briefing
    # None when there was no vector to search with.
    threshold: float | None
    # The nearest experiences that were left out, when they were asked for.
    misses: list[Experience]
    # None when the scope has no row yet.
    holdout: float | None


def recall(
    database: Database,
    index: RecallIndex,
    access: Access,
    scope: Scope,
    task: str,
    setting: Setting,
    limit: int = DEFAULT_LIMIT,
    *,
    with_misses: bool = False,
) -> Recollection:
    scope_id = scope.id
    vector = index.vector(task)
    shelf = shelf_id(access.workspace_id, scope_id, index.space or "")
    row = database.only(
        "recall_without_vector" if vector is None else "recall",
        workspace_id=access.workspace_id,
        key_id=access.key_id,
        scope_id=scope_id,
        shelf_id=index.shelf_parameter(shelf),
        space=index.space,
        default_threshold=index.embedder.default_threshold if index.embedder else None,
        vector=vector,
        candidates=limit + _SPARE_CANDIDATES,
        with_misses=with_misses,
    )
    require_live_key(row)
    if row["indexed"]:
        index.note_indexed(shelf)

    now = row["now"]
    near = ranked(map(_experience, row["experiences"] or ()), now)
    passing = [experience for experience in near if experience.similarity >= row["threshold"]][:limit]
    # Briefing against a call that is due for a probe would keep any run from making it.
    lessons = [
        stored.lesson
        for stored in map(stored_lesson, row["lessons"] or ())
        if stored.lesson.claim.kind is LessonKind.RECOVERY
        or not is_open_to_probe(stored.schedule, setting, now)
    ]
    notes = [
        Note(UUID(note["id"]), note["text"], note["author"], as_time(note["created_at"]))
        for note in row["notes"] or ()
    ]
    return Recollection(
        briefing=compose(passing, lessons, notes),
        threshold=None if vector is None else row["threshold"],
        misses=[experience for experience in near if experience not in passing] if with_misses else [],
        holdout=row["holdout"],
    )


def _experience(row: Row) -> Experience:
    content = row["content"]
    return Experience(
        id=UUID(row["id"]),
        run_id=UUID(row["run_id"]),
        similarity=min(1.0, row["similarity"]),
        outcome=Outcome(row["outcome"]),
        task=content["task"],
        summary=content["summary"],
        findings=[Finding.from_json(finding) for finding in content["findings"]],
        path=[Call.from_json(call) for call in content["path"]],
        created_at=as_time(row["created_at"]),
        copies=row["copies"],
    )
