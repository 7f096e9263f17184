"""Before a call and after a failure: the warning, and what worked last time."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from hark import learning
from hark.access.keys import require_live_key
from hark.domain.access import Access
from hark.domain.lessons import Effect, Lesson
from hark.domain.runs import Call, Failure, Setting
from hark.domain.values import JsonObject
from hark.memory.lessons.probes import PROBE_HOLD, is_free, is_open_to_probe
from hark.memory.lessons.rows import StoredLesson, stored_lesson
from hark.memory.recall import wording
from hark.memory.runs.records import run_not_found, run_over
from hark.memory.runs.uses import Use, lesson_use, uses_parameter
from hark.redaction.personal import mask_personal_call
from hark.store.database import Database
from hark.store.session import Row, Session


@dataclass(frozen=True)
class DeadEnd:
    lesson: Lesson
    reason: str
    instead: Sequence[Call]
    # Enough runs agree for a client to deny the call, and the fault is not one that passes.
    may_block: bool


@dataclass(frozen=True)
class Recovery:
    lesson: Lesson
    calls: Sequence[Call]
    held_out: bool

    def to_json(self) -> JsonObject:
        return {
            "lesson_id": str(self.lesson.id),
            "calls": [call.to_json() for call in self.calls],
            "source_run_id": str(self.lesson.source_run_id),
        }

    @property
    def use(self) -> Use:
        effect = Effect.HELD_OUT if self.held_out else Effect.SUGGESTED
        return lesson_use(self.lesson, effect, wording.recovery_text(self.lesson, self.calls))


def check(database: Database, access: Access, run_id: UUID, call: Call, effect: Effect) -> DeadEnd | None:
    """The dead end that covers this call, unless the run is let through to probe it."""
    run, found = _dead_ends(database, access, run_id, call)
    if run["status"] != "running":
        raise run_over(run_id, run["status"])
    if effect is Effect.WITHHELD:
        found = _lasting(found)
    found = _covering(call, found)
    # Where some are due for a probe and others are not, the warning is about one that is not.
    standing = [stored for stored in found if not _all_open_to_probe(run_id, run, [stored])] or found
    if not standing:
        return None

    lesson = standing[0].lesson
    reason = lesson.wording or wording.dead_end_text(lesson)
    if run["held_out"]:
        record_uses(database, access, run_id, [lesson_use(lesson, Effect.HELD_OUT, reason)])
        return None
    if _let_through(database, access, run_id, run, found):
        return None

    claim = lesson.claim
    recovery = find_recovery(database, access, run_id, call, claim.failure, claim.recovery_keys)
    uses = [lesson_use(lesson, effect, reason), *([recovery.use] if recovery else [])]
    record_uses(database, access, run_id, uses)
    return DeadEnd(lesson, reason, recovery.calls if recovery else (), _may_block(standing))


def would_withhold(database: Database, access: Access, run_id: UUID, call: Call) -> bool:
    run, found = _dead_ends(database, access, run_id, call)
    return not _all_open_to_probe(run_id, run, _covering(call, _lasting(found)))


def find_recovery(
    database: Database, access: Access, run_id: UUID, call: Call, failure: Failure, keys: Sequence[str]
) -> Recovery | None:
    if not keys:
        return None
    run, found = _lessons_under(database, "recoveries_for_failure", access, run_id, keys)
    chosen = learning.choose_recovery(call, failure, [stored.lesson for stored in found]) if found else None
    if chosen is None:
        return None
    lesson, calls = chosen
    return Recovery(lesson, tuple(mask_personal_call(each, own=call) for each in calls), run["held_out"])


def record_uses(on: Database | Session, access: Access, run_id: UUID, uses: Sequence[Use]) -> None:
    on.execute("record_uses", workspace_id=access.workspace_id, run_id=run_id, uses=uses_parameter(uses))


def _dead_ends(
    database: Database, access: Access, run_id: UUID, call: Call
) -> tuple[Row, list[StoredLesson]]:
    script = learning.script_keys(call)
    statement = "dead_ends_for_script" if script else "dead_ends_for_call"
    return _lessons_under(database, statement, access, run_id, learning.call_keys(call), **script)


def _lessons_under(
    database: Database, statement: str, access: Access, run_id: UUID, keys: Sequence[str], **script: str
) -> tuple[Row, list[StoredLesson]]:
    rows = database.all(
        statement,
        workspace_id=access.workspace_id,
        key_id=access.key_id,
        run_id=run_id,
        keys=list(dict.fromkeys(keys)),
        **script,
    )
    require_live_key(rows[0])
    if rows[0]["status"] is None:
        raise run_not_found(run_id)
    found = [stored_lesson(row) for row in rows if row["id"] is not None]
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return rows[0], sorted(found, key=lambda stored: places.get(stored.lesson.key, len(keys)))


def _covering(call: Call, found: Sequence[StoredLesson]) -> list[StoredLesson]:
    by_id = {stored.lesson.id: stored for stored in found}
    return [by_id[lesson.id] for lesson in learning.warnings_for(call, [stored.lesson for stored in found])]


def _lasting(found: Sequence[StoredLesson]) -> list[StoredLesson]:
    return [stored for stored in found if not stored.lesson.claim.passing]


def _may_block(found: Sequence[StoredLesson]) -> bool:
    lessons = [stored.lesson for stored in found]
    return not any(lesson.claim.passing for lesson in lessons) and any(
        lesson.supporting_runs >= (2 if lesson.claim.sure else 3) for lesson in lessons
    )


def _all_open_to_probe(run_id: UUID, run: Row, found: Sequence[StoredLesson]) -> bool:
    setting = Setting(run["revision"], run["skill_digest"])
    return all(is_open_to_probe(stored.schedule, setting, run["now"], run_id) for stored in found)


def _let_through(
    database: Database, access: Access, run_id: UUID, run: Row, found: Sequence[StoredLesson]
) -> bool:
    """Take the probe of every lesson against this call, or of none: a partial probe would test nothing."""
    if not _all_open_to_probe(run_id, run, found):
        return False
    lessons = [stored.lesson for stored in found]

    def claim(tx: Session) -> bool:
        ids = [lesson.id for lesson in lessons]
        locked = map(stored_lesson, tx.all("lock_probes", workspace_id=access.workspace_id, ids=ids))
        if sum(is_free(stored.schedule, run["now"], run_id) for stored in locked) < len(ids):
            return False
        tx.execute("claim_probes", workspace_id=access.workspace_id, run_id=run_id, ids=ids, hold=PROBE_HOLD)
        uses = [lesson_use(lesson, Effect.PROBED, wording.dead_end_text(lesson)) for lesson in lessons]
        record_uses(tx, access, run_id, uses)
        return True

    return database.transaction(claim)
