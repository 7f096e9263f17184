"""Copies a memory to another scope. The copy stands on the origin's evidence, and then on its own too."""

from datetime import timedelta
from uuid import UUID

from hark.access.audit import record_audit
from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict
from hark.domain.lessons import Claim
from hark.domain.runs import Scope
from hark.domain.values import derived_id
from hark.learning import knowhow
from hark.memory.analytics.memories import find_memory
from hark.memory.governance.review import open_to_decision
from hark.memory.governance.withdrawal import judge_lessons
from hark.memory.knowhow.standings import judge_know_how, know_how_id
from hark.memory.lessons.rows import advice_digest
from hark.memory.runs.records import ensure_scope, get_run
from hark.memory.runs.steps import step_from_row, step_rows
from hark.store.session import Row, Session, json_list


def promote(
    tx: Session, access: Access, memory_id: UUID, scope: Scope, reason: str | None, first_interval: timedelta
) -> UUID:
    """Gives the copy's id. Promoting it again changes nothing."""
    memory = open_to_decision(tx, access, memory_id)
    if origin := next(filter(None, (part["promoted_from"] for part in memory["parts"])), None):
        memory = open_to_decision(tx, access, UUID(origin))
    if memory["scope_id"] == scope.id:
        raise BadInput("The memory comes from that scope. Name another environment.")
    if not memory["in_use"]:
        raise Conflict(
            f"This {memory['kind']} is {memory['state']}. Only one that is in use can be promoted."
        )
    ensure_scope(tx, access.workspace_id, scope)
    if memory["kind"] == "lesson":
        copy_id = _copy_lessons(tx, access, memory, scope, first_interval)
    elif memory["kind"] == "note":
        copy_id = derived_id("promoted", memory["id"], scope.id)
        tx.execute(
            "promote_note",
            workspace_id=access.workspace_id,
            id=copy_id,
            scope_id=scope.id,
            origin_id=memory["id"],
        )
    else:
        copy_id = _copy_know_how(tx, access, memory, scope)
    copy = find_memory(tx, access, copy_id)
    if not copy["in_use"]:
        raise Conflict(
            f"In {scope.environment} this {copy['kind']} is {copy['state']}: see {copy['id']} there."
        )
    record_audit(tx, access, f"{copy['kind']}_promoted", copy["id"], reason)
    return UUID(str(copy["id"]))


def _copy_lessons(tx: Session, access: Access, memory: Row, scope: Scope, first_interval: timedelta) -> UUID:
    where = {"workspace_id": access.workspace_id, "scope_id": scope.id}
    lessons = [part for part in memory["parts"] if part["state"] == "active"]
    ids = []
    for lesson in lessons:
        key, claim = lesson["key"], Claim.from_json(lesson["claim"])
        candidate = {"key": key, "claim": lesson["claim"], "digest": lesson["fingerprint_digest"]}
        tx.execute(
            "open_candidates",
            **where,
            run_id=UUID(lesson["source_run_id"]),
            candidates=json_list([candidate]),
        )
        decided = {name: lesson[name] for name in ("wording", "pinned")}
        ids.append(tx.only("promote_lesson", **where, **decided, key=key, origin_id=UUID(lesson["id"]))["id"])
        if claim.held:
            tx.execute("add_approval", **where, advice_digest=advice_digest(claim))
    there = where | {"source_run_id": UUID(lessons[0]["source_run_id"])}
    judge_lessons(tx, access, there, [lesson["key"] for lesson in lessons], first_interval)
    return UUID(str(ids[0]))


def _copy_know_how(tx: Session, access: Access, memory: Row, scope: Scope) -> UUID:
    [origin] = memory["parts"]
    copy_id = know_how_id(scope.id, _key_of(tx, access, memory))
    where = {"workspace_id": access.workspace_id}
    opened = json_list([{"id": copy_id, "kind": memory["kind"]}])
    tx.execute("open_know_how", **where, scope_id=scope.id, user=origin["end_user"], opened=opened)
    # Whoever promotes a fact has read it.
    approved = origin["approved"] + origin["awaiting"] * (memory["kind"] == "fact")
    decided = {"approved": approved, "wording": origin["wording"], "pinned": origin["pinned"]}
    tx.execute("promote_know_how", **where, **decided, id=copy_id, origin_id=memory["id"])
    judge_know_how(tx, access.workspace_id, [copy_id])
    return copy_id


def _key_of(tx: Session, access: Access, memory: Row) -> str:
    """The key under which the other scope's own runs will speak of it."""
    [origin] = memory["parts"]
    if memory["kind"] == "fact":
        return knowhow.fact_key(origin["full_text"], origin["end_user"])
    run = get_run(tx, access.workspace_id, UUID(origin["source_run_id"]))
    record = knowhow.Record(run.task, [step_from_row(row) for row in step_rows(tx, run.workspace_id, run.id)])
    for found in knowhow.recipe_testimony(record, run.origin.user):
        if know_how_id(run.scope_id, found.key) == memory["id"]:
            return found.key
    raise Conflict("This recipe comes from earlier rules. Promote it once `hark relearn` has run.")
