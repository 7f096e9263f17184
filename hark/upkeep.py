"""The chores that the schedule does on Lambda, and a thread does locally."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from hark.domain.access import Access
from hark.domain.errors import Conflict
from hark.hosted.runs.investigations import Investigations
from hark.redaction import redact
from hark.store.database import Database
from hark.store.indexes import build_vector_indexes

logger = logging.getLogger(__name__)

# An expired link says so for a while before it is forgotten.
_EXPIRED_GRACE = timedelta(days=7)
# Well within both the schedule's minute and the function's timeout.
_RELEARN_SECONDS = 40


@dataclass(frozen=True)
class Upkeep:
    investigations: Investigations
    # None where the process has only the runtime role.
    maintenance: Database | None
    abandoned_after: timedelta

    def run(self) -> dict[str, int | None]:
        """How much each chore did. One that fails is logged, counts None, and stops no other."""
        from hark.memory.governance.erasure import erase_late_quotations
        from hark.memory.governance.policies import apply_policies
        from hark.memory.relearning import relearn
        from hark.memory.runs.held_spans import close_quiet_traces

        memory, maintenance = self.investigations.memory, self.maintenance
        chores: dict[str, Callable[[], int]] = {
            "orphans_resumed": self.investigations.resume_orphans,
            "abandoned_runs_closed": self._close_abandoned_runs,
            "quiet_traces_closed": lambda: close_quiet_traces(memory),
            "vectors_filled": lambda: memory.index.fill(memory.database),
            "experiences_invalidated": lambda: apply_policies(memory, memory.database, "invalidate"),
            "rate_windows_deleted": lambda: memory.database.execute("delete_old_rate_windows"),
        }
        if maintenance is not None:
            chores |= {
                "demos_deleted": lambda: maintenance.execute(
                    "delete_expired_workspaces", grace=_EXPIRED_GRACE
                ),
                "runs_erased": lambda: apply_policies(memory, maintenance, "erase"),
                "erasures_rechecked": lambda: erase_late_quotations(maintenance),
                "indexes_built": lambda: build_vector_indexes(maintenance),
            }
        # Last, and for a while only: the next round goes on from there.
        chores["runs_relearned"] = lambda: relearn(memory, seconds=_RELEARN_SECONDS)
        return {name: _attempt(name, chore) for name, chore in chores.items()}

    def _close_abandoned_runs(self) -> int:
        """An agent that crashed never finishes its run, and its failures are worth learning from."""
        memory = self.investigations.memory
        closed = 0
        for run in memory.database.all("abandoned_runs", idle=self.abandoned_after, limit=200):
            with suppress(Conflict):
                memory.finish(Access(run["workspace_id"]), run["id"], "unknown", finished_at=run["last_at"])
                closed += 1
        return closed


def _attempt(name: str, chore: Callable[[], int]) -> int | None:
    try:
        return chore()
    except Exception as error:
        logger.warning("Upkeep failed at %s: %s", name, redact(f"{type(error).__name__}: {error}"))
        return None
