"""Retires the memories that their trials show to do harm."""

from functools import partial

from hark.domain.access import Access
from hark.memory.analytics.impact import trial_of
from hark.memory.analytics.memories import memory_rows
from hark.memory.governance.invalidation import invalidate
from hark.memory.service import Memory


def retire_harmful(memory: Memory) -> int:
    """An invalidation, with the figures as its reason. What a person pinned or restored is left alone."""
    database, retired = memory.database, 0
    for drawn in database.all("memories_drawn_lately"):
        access = Access(drawn["workspace_id"])
        for row in memory_rows(database, access, drawn["ids"]):
            if not row["in_use"] or any(part["pinned"] for part in row["parts"]):
                continue
            harm = trial_of(database, access.workspace_id, row["ids"])["harm"]
            where = {"workspace_id": access.workspace_id, "ids": row["ids"]}
            if harm and not database.one("was_restored", **where, action=f"{row['kind']}_restored"):
                retire = partial(
                    invalidate, access=access, memory_id=row["id"], first_interval=memory.probe_after
                )
                database.transaction(partial(retire, reason=f"Retired by its trial: {harm}"))
                retired += 1
    return retired
