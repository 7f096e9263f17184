"""The chores that the schedule does on Lambda, and a thread does locally."""

import logging
import time
from collections.abc import Callable, Mapping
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
# Together within both the schedule's minute and the function's timeout.
_ROUND_SECONDS = 45
_LEAST_RELEARN_SECONDS = 5

Chore = Callable[[], int]


@dataclass(frozen=True)
class Upkeep:
    investigations: Investigations
    # None where the process has only the runtime role.
    maintenance: Database | None
    abandoned_after: timedelta

    def run(self) -> dict[str, int | None]:
        """How much each chore did. One that fails is logged, counts None, and stops no other."""
        from hark.memory.backlog import work_off_all
        from hark.memory.governance.erasure import erase_late_quotations, erase_what_is_due
        from hark.memory.governance.policies import apply_policies
        from hark.memory.governance.retirement import retire_harmful
        from hark.memory.relearning import relearn
        from hark.memory.runs.held_spans import close_quiet_traces
        from hark.memory.runs.late_steps import learn_from_late_steps

        memory, maintenance = self.investigations.memory, self.maintenance
        deadline = time.monotonic() + _ROUND_SECONDS
        first: dict[str, Chore] = {
            "orphans_resumed": self.investigations.resume_orphans,
            "quiet_traces_closed": lambda: close_quiet_traces(memory),
            "memories_retired": lambda: retire_harmful(memory),
            "rate_windows_deleted": lambda: memory.database.execute("delete_old_rate_windows"),
        }
        batched: dict[str, Chore] = {
            "backlog_applied": lambda: work_off_all(memory.database, memory.probe_after),
            "abandoned_runs_closed": self._close_abandoned_runs,
            "grown_runs_learned": lambda: learn_from_late_steps(memory),
            "vectors_filled": lambda: memory.index.fill(memory.database),
            "experiences_invalidated": lambda: apply_policies(memory, memory.database, "invalidate"),
        }
        last: dict[str, Chore] = {}
        if maintenance is not None:
            first["demos_deleted"] = lambda: maintenance.execute(
                "delete_expired_workspaces", grace=_EXPIRED_GRACE
            )
            batched["erasures_requested"] = lambda: erase_what_is_due(maintenance, memory.probe_after)
            batched["runs_erased"] = lambda: apply_policies(memory, maintenance, "erase")
            last["erasures_rechecked"] = lambda: erase_late_quotations(maintenance)
            last["indexes_built"] = lambda: build_vector_indexes(maintenance)
        # For what is left of the round: the next one goes on from there.
        last["runs_relearned"] = lambda: relearn(
            memory, seconds=max(_LEAST_RELEARN_SECONDS, deadline - time.monotonic())
        )
        return _once(first) | _in_turns(batched, deadline) | _once(last)

    def _close_abandoned_runs(self) -> int:
        """An agent that crashed never finishes its run, and its failures are worth learning from."""
        memory = self.investigations.memory
        closed = 0
        for run in memory.database.all("abandoned_runs", idle=self.abandoned_after, limit=200):
            with suppress(Conflict):
                memory.finish(Access(run["workspace_id"]), run["id"], "unknown", finished_at=run["last_at"])
                closed += 1
        return closed


def _once(chores: Mapping[str, Chore]) -> dict[str, int | None]:
    return {name: _attempt(name, chore) for name, chore in chores.items()}


def _in_turns(chores: Mapping[str, Chore], deadline: float) -> dict[str, int | None]:
    """Each does a batch at a time, until it finds nothing to do or the time is up."""
    latest = done = _once(chores)
    while any(latest.values()) and time.monotonic() < deadline:
        latest = _once({name: chores[name] for name, count in latest.items() if count})
        done = done | {name: None if n is None else n + (done[name] or 0) for name, n in latest.items()}
    return done


def _attempt(name: str, chore: Chore) -> int | None:
    try:
        return chore()
    except Exception as error:
        logger.warning("Upkeep failed at %s: %s", name, redact(f"{type(error).__name__}: {error}"))
        return None
