"""Approving, rewording and pinning a memory, and requiring that every fact be approved."""

from datetime import timedelta
from functools import partial
from uuid import UUID

from hark.access.audit import record_audit
from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict
from hark.domain.lessons import Claim
from hark.memory.analytics.memories import find_memory, version_of
from hark.memory.governance.withdrawal import judge_lessons
from hark.memory.knowhow.standings import judge_know_how
from hark.memory.lessons.rows import advice_digest
from hark.store.database import Database
from hark.store.session import Row, Session

_FACTS_AT_ONCE = 200


def approve(
    tx: Session,
    access: Access,
    memory_id: UUID,
    reason: str | None,
    first_interval: timedelta,
    *,
    wording: str | None = None,
    version: str | None = None,
) -> None:
    """Lets what is held reach runs as it now reads, and overrules a dispute.

    With `wording`, runs get those words in its place. A lesson's held calls then stay held.
    """
    memory = open_to_decision(tx, access, memory_id)
    kind, where = memory["kind"], {"workspace_id": access.workspace_id}
    if kind == "note":
        raise BadInput("A note needs no approval. To change one, add another and invalidate this one.")
    if kind != "lesson":
        tx.execute("lock_know_how", **where, ids=memory["ids"])
        memory = find_memory(tx, access, memory["id"])
    if version not in (None, version_of(memory)):
        raise Conflict(f"This {kind} has changed since you read it. Read it again before you approve it.")
    if kind != "lesson":
        tx.execute("approve_know_how", **where, id=memory["id"], wording=wording)
        judge_know_how(tx, access.workspace_id, memory["ids"])
    elif wording:
        tx.execute("reword_lessons", **where, ids=memory["ids"], wording=wording)
    elif not _release_lessons(tx, access, memory, first_interval):
        return
    action = f"{kind}_{'reworded' if wording else 'approved'}"
    record_audit(tx, access, action, memory["id"], reason, repeatable=True)


def pin(tx: Session, access: Access, memory_id: UUID, reason: str | None, *, pinned: bool) -> None:
    """A pinned memory leads every brief while it is believed. Evidence can still retire it."""
    memory = open_to_decision(tx, access, memory_id)
    if pinned != any(part["pinned"] for part in memory["parts"]):
        statement = {"lesson": "pin_lessons", "note": "pin_notes"}.get(memory["kind"], "pin_know_how")
        tx.execute(statement, workspace_id=access.workspace_id, ids=memory["ids"], pinned=pinned)
        action = f"{memory['kind']}_{'pinned' if pinned else 'unpinned'}"
        record_audit(tx, access, action, memory["id"], reason, repeatable=True)


def require_fact_approval(database: Database, access: Access, *, required: bool) -> None:
    """It covers the facts that are there already. Repeat it if it is cut short."""

    def decide(tx: Session) -> None:
        if tx.only("get_workspace", workspace_id=access.workspace_id)["facts_need_approval"] != required:
            tx.execute("require_fact_approval", workspace_id=access.workspace_id, required=required)
            action = "fact_approval_" + ("required" if required else "waived")
            record_audit(tx, access, action, access.workspace_id, repeatable=True)

    database.transaction(decide)
    ids = [
        row["id"]
        for row in database.all("facts_to_judge_again", workspace_id=access.workspace_id, required=required)
    ]
    for start in range(0, len(ids), _FACTS_AT_ONCE):
        batch = ids[start : start + _FACTS_AT_ONCE]
        database.transaction(partial(judge_know_how, workspace_id=access.workspace_id, ids=batch))


def open_to_decision(tx: Session, access: Access, memory_id: UUID) -> Row:
    memory = find_memory(tx, access, memory_id)
    if memory["kind"] == "experience":
        raise BadInput("An experience can only be invalidated or restored.")
    if memory["state"] == "invalidated":
        raise Conflict(f"This {memory['kind']} was invalidated. Restore it first.")
    return memory


def _release_lessons(tx: Session, access: Access, memory: Row, first_interval: timedelta) -> bool:
    where = {"workspace_id": access.workspace_id, "scope_id": memory["scope_id"]}
    held = [part for part in memory["parts"] if part["state"] == "held"]
    for part in held:
        tx.execute("add_approval", **where, advice_digest=advice_digest(Claim.from_json(part["claim"])))
    if held:
        lesson = where | {"source_run_id": UUID(held[0]["source_run_id"])}
        judge_lessons(tx, access, lesson, [part["key"] for part in held], first_interval)
    return bool(held)
