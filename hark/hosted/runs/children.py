"""A call that hands a task to another workflow.

The child is a run of its own, and its parent's worker advances it. So a tree needs one worker, however few
there are, and a target is passed on without being stored. The child's id follows from the parent's step,
which is how a parent that was killed finds it again.
"""

import json
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from uuid import UUID, uuid5

from hark.domain.errors import Forbidden, HarkError, LeaseLost
from hark.domain.runs import FailureKind, Lease, Origin, Result, Run
from hark.domain.workflows import Delegate
from hark.hosted.runs import journal
from hark.hosted.runs.advance import HeldRun
from hark.hosted.runs.jobs import Shift
from hark.hosted.runs.journal import Pending
from hark.hosted.tools.output import fit
from hark.memory.runs.records import get_run
from hark.redaction import shorten
from hark.store.session import Session

if TYPE_CHECKING:
    from hark.hosted.runs.investigations import Investigations

# The parent keeps some of its time, to answer in.
_SHARE_OF_TIME = 0.9
_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Children:
    investigations: "Investigations"
    shift: Shift

    def __call__(self, parent: HeldRun, pending: Pending, seconds: float) -> Result | None:
        """The child's answer, or None while it has not finished."""
        delegate = parent.workbench.delegates[pending.call.tool]
        child_id = uuid5(parent.id, pending.step_id)
        workspace_id, database = parent.lease.workspace_id, parent.memory.database
        if not self.investigations.was_started(parent.access, child_id):
            try:
                self._start(parent, delegate, child_id, pending.call.arguments["task"], seconds)
            except LeaseLost:
                raise
            except HarkError as error:
                return _failure(f"{delegate.workflow} could not start. {error.message}")
        self.investigations.work_in(self.shift, workspace_id, child_id, delegate.target, for_parent=True)
        child = get_run(database, workspace_id, child_id)
        if child.status == "running":
            # It may still be leased to a worker that died with the parent's.
            time.sleep(_POLL_SECONDS)
            return None
        worked = journal.read(database, Lease(workspace_id, child_id, child.epoch)).seconds_used
        lasted = ((child.finished_at or child.now) - child.started_at).total_seconds()
        answer = _answer(child, delegate, parent.workbench.limits.output_characters)
        return replace(answer, duration_ms=round(max(0, min(worked, lasted)) * 1000, 2))

    def _start(self, parent: HeldRun, delegate: Delegate, child_id: UUID, task: str, seconds: float) -> None:
        def admit(tx: Session) -> None:
            # It locks the parent's row, so a cancellation either refuses this child or finds it.
            if not tx.execute("extend_lease", **vars(parent.lease), hold=self.investigations.hold):
                raise LeaseLost(f"Run {parent.id} has finished, or another worker has taken it over.")

        workflow, environment = self.investigations.catalog.resolve(delegate.workflow, delegate.environment)
        if parent.job.environments is not None and environment not in parent.job.environments:
            raise Forbidden(f"The key that started this run does not open the environment {environment}.")
        job = replace(
            parent.job,
            workflow=workflow,
            environment=environment,
            seconds=min(delegate.seconds, seconds * _SHARE_OF_TIME),
            own_target=delegate.target is not None,
            ancestors=[*parent.job.ancestors, str(parent.id)],
        )
        self.investigations.start(
            parent.access,
            job,
            task,
            run_id=child_id,
            target=delegate.target,
            admit=admit,
            origin=Origin(parent_run_id=parent.id),
        )


def _answer(child: Run, delegate: Delegate, characters: int) -> Result:
    if child.status != "succeeded":
        return _failure(
            f"{delegate.workflow} ended as {child.status} in run {child.id}. {child.summary or ''}"
        )
    summary = shorten(child.summary or "", characters // 3)
    answer = {"run_id": str(child.id), "workflow": delegate.workflow, "summary": summary}
    findings = fit("findings", child.findings, characters // 2)
    return Result(True, json.dumps(answer | findings, ensure_ascii=False))


def _failure(message: str) -> Result:
    """Transient, since what a child cannot do is for its own memory to learn."""
    return Result(False, message.strip(), "child_failed", kind=FailureKind.TRANSIENT)
