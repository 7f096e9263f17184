"""Starts hosted runs, works on them, and sees that each one ends."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from hark.domain.access import Access
from hark.domain.errors import Conflict, HarkError, LeaseLost, Paused, SetupError, Unavailable
from hark.domain.investigations import Diagnosis
from hark.domain.planning import Planner
from hark.domain.runs import Lease, Origin
from hark.domain.values import JsonObject
from hark.domain.workflows import Catalog
from hark.hosted.runs import journal, leases
from hark.hosted.runs.advance import HeldRun, advance, finish, record_cancelled_call
from hark.hosted.runs.children import Children
from hark.hosted.runs.jobs import DEMO_FAULT, Dispatch, Job, Shift
from hark.hosted.runs.reports import run_view
from hark.hosted.runs.switch import Switch
from hark.hosted.tools.cancellation import cancellable
from hark.memory.runs.records import run_not_found
from hark.memory.service import Memory
from hark.redaction import redact
from hark.store.session import Session

logger = logging.getLogger(__name__)

# A run that has brought down this many workers would bring down the next.
_MOST_EPOCHS = 30


@dataclass
class Investigations:
    memory: Memory
    catalog: Catalog
    planner: Planner
    switch: Switch
    dispatch: Dispatch
    # Each is given the view of a run that has finished.
    observers: Sequence[Callable[[JsonObject], None]] = ()
    hold: timedelta = timedelta(seconds=30)

    def start(
        self,
        access: Access,
        job: Job,
        task: str,
        *,
        run_id: UUID | None = None,
        target: str | None = None,
        admit: Callable[[Session], None] | None = None,
        origin: Origin | None = None,
    ) -> UUID:
        """Record the run. Then `dispatch` it, or `work` on it."""
        if self.switch.is_paused() and not self.was_started(access, run_id):
            raise Paused(
                "Hark is paused, so no investigation starts. `hark resume` lifts that.", retry_after=60
            )
        workbench = self.catalog.open(job.workflow, job.environment, target)
        with closing(workbench.tools):
            opened = self.memory.start(
                access,
                workbench.scope,
                task,
                run_id=run_id,
                revision=workbench.revision,
                skill_digest=workbench.skill.digest,
                origin=origin,
                job=vars(job),
                admit=admit,
            )
        started: UUID = opened["id"]
        return started

    def work(
        self, workspace_id: UUID, run_id: UUID, *, seconds: float = math.inf, target: str | None = None
    ) -> None:
        """Advance the run until it ends, or hand it on before `seconds` are up.

        Does nothing if the run has finished or another worker holds it, so a job can be delivered twice.
        """
        self.work_in(Shift(seconds), workspace_id, run_id, target)

    def work_in(
        self, shift: Shift, workspace_id: UUID, run_id: UUID, target: str | None, *, for_parent: bool = False
    ) -> None:
        lease = leases.claim(self.memory.database, workspace_id, run_id, self.hold)
        if lease is None:
            return
        with suppress(LeaseLost):
            try:
                finished = self._work_under(lease, shift, target, for_parent)
            except Exception as error:
                # With the database away, the lease lapses and the schedule resumes the run.
                passing = isinstance(error, Unavailable) and not isinstance(error, SetupError)
                if passing or isinstance(error, LeaseLost):
                    raise
                self._give_up(lease, error)
                finished = True
            if finished:
                self._after_ending(lease)
            else:
                leases.release(self.memory.database, lease)
                if not for_parent:
                    self.dispatch(workspace_id, run_id)

    def cancel(self, access: Access, run_id: UUID) -> None:
        """Ends the run at once, with its call and its children. A finished run is left as it is."""
        database = self.memory.database
        run = database.one("get_run", workspace_id=access.workspace_id, run_id=run_id)
        if run is None:
            raise run_not_found(run_id)
        if run["kind"] != "hosted":
            raise Conflict(
                f"Run {run_id} is not an investigation. End it with POST /v1/runs/{run_id}/finish."
            )
        lease = leases.claim(database, access.workspace_id, run_id, self.hold, seize=True)
        if lease is not None:
            record = journal.read(database, lease)
            with suppress(LeaseLost):
                # With no worker, a call that was decided on has not begun.
                if record.pending and (run["leased_until"] or record.pending.intent_recorded):
                    record_cancelled_call(self.memory, lease, record.pending)
                self.memory.finish(access, run_id, "cancelled", dollars=record.dollars, epoch=lease.epoch)
                self._after_ending(lease)

    def resume_orphans(self, limit: int = 20) -> int:
        """Dispatch again the runs whose job was lost or whose worker died, and count them."""
        orphans = self.memory.database.all("orphaned_runs", unclaimed=self.hold, limit=limit)
        for run in orphans:
            self.dispatch(run["workspace_id"], run["id"])
        return len(orphans)

    def was_started(self, access: Access, run_id: UUID | None) -> bool:
        where = {"workspace_id": access.workspace_id, "run_id": run_id}
        return run_id is not None and self.memory.database.one("get_run", **where) is not None

    def _work_under(self, lease: Lease, shift: Shift, target: str | None, for_parent: bool) -> bool:
        row = self.memory.database.only("get_run", workspace_id=lease.workspace_id, run_id=lease.run_id)
        job = Job(**row["job"])
        if job.ancestors and not for_parent:
            # Only a child that has outlived its parent is dispatched.
            self.cancel(Access(lease.workspace_id), lease.run_id)
            raise LeaseLost(f"The parent of run {lease.run_id} has ended.")
        if lease.epoch > _MOST_EPOCHS:
            raise HarkError(f"{_MOST_EPOCHS} workers have taken it up without finishing it.")
        if job.own_target and target is None:
            raise HarkError("The command that held its target has gone. Run that command again.")
        workbench = self.catalog.open(job.workflow, job.environment, target)
        run = HeldRun(self.memory, self.planner, workbench, job, lease, row["task"], Children(self, shift))
        with (
            closing(workbench.tools),
            cancellable() as calls,
            leases.kept_alive(self.memory.database, lease, self.hold, 2 * run.seconds + 60, calls.cancel),
        ):
            if workbench.scope.id != row["scope_id"]:
                raise HarkError("Its environment now names another system than the one that it began on.")
            while not advance(run, shift.left):
                if shift.is_over:
                    return False
        return True

    def _give_up(self, lease: Lease, error: Exception) -> None:
        why = error.message if isinstance(error, HarkError) else f"{type(error).__name__}: {error}"
        logger.warning("Run failed: %s", redact(why), extra={"run_id": str(lease.run_id)})
        where = {"workspace_id": lease.workspace_id, "run_id": lease.run_id}
        if self.memory.database.only("get_run", **where)["job"].get("demo"):
            why = DEMO_FAULT
        record = journal.read(self.memory.database, lease)
        finish(self.memory, lease, record, Diagnosis(f"The run could not go on. {why}", failed=True))

    def _after_ending(self, lease: Lease) -> None:
        where = {"workspace_id": lease.workspace_id, "run_id": lease.run_id}
        for child in self.memory.database.all("running_children", **where):
            self.cancel(Access(lease.workspace_id), child["id"])
        if self.observers:
            view = run_view(self.memory.database, lease.workspace_id, lease.run_id)
            for observer in self.observers:
                observer(view)
