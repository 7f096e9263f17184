"""What a step's answer adds: know-how that its call touched, and the request to say what was learned."""

from collections.abc import Sequence
from uuid import UUID

from hark.domain.access import Access
from hark.domain.lessons import Effect
from hark.memory.runs.uses import uses_parameter
from hark.store.database import Database
from hark.store.session import Row

ASK = (
    "This run has had to find things out. Once you know how the job is done, and before your final answer, "
    "tell the next agent here what would have spared you that: the exact commands, requests or queries that "
    "work, what they need, what names and codes mean, and what misleads. A few short sentences that each "
    "stand alone, with commands in backticks. Leave out this task's own answer, and what you were told "
    "already if it still holds."
)


def remind(database: Database, access: Access, run_id: UUID, appended: Row) -> str | None:
    if not appended["reminders"]:
        return None
    from hark.memory.recall.choosing import know_how_entry

    entries = sorted(map(know_how_entry, appended["reminders"]), key=lambda entry: entry.id)
    effect = Effect.HELD_OUT if appended["held_out"] else Effect.SUGGESTED
    uses = uses_parameter(entry.use(effect) for entry in entries)
    where = {"workspace_id": access.workspace_id, "run_id": run_id}
    database.execute("record_reminders", **where, number=appended["number"], uses=uses)
    return None if appended["held_out"] else _text([entry.text for entry in entries])


def first_reminder(database: Database, access: Access, run_id: UUID, number: int) -> str | None:
    """For a step that is sent again."""
    rows = database.all("reminders_given", workspace_id=access.workspace_id, run_id=run_id, number=number)
    return _text([row["text"] for row in rows]) if rows else None


def _text(entries: Sequence[str]) -> str:
    return "\n- ".join(["From earlier runs here, on what this call touched:", *entries])
