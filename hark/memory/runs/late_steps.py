"""A step that comes after its run has finished is stored at once. Upkeep then learns from the whole run."""

from datetime import datetime
from functools import partial
from uuid import UUID

from hark.domain.access import Access
from hark.domain.runs import Run
from hark.memory.derivation import learn
from hark.memory.runs import records
from hark.memory.runs.steps import append_steps
from hark.memory.service import Memory
from hark.store.database import Duplicate
from hark.store.session import Row, Session

_SHORT_RUN = 100


def append_late(memory: Memory, run: Run, row: Row) -> bool:
    """False when it was not stored, because the run refuses it or is better learned from now.

    That is a short run with a failure: it is quick to derive, and the next run may be about to fail alike.
    """
    if run.step_count < _SHORT_RUN and (run.failure_count or row["failure"]):
        return False
    try:
        return bool(append_steps(memory.database, Access(run.workspace_id), run.id, [row]))
    except Duplicate:
        return False


def learn_from_late_steps(memory: Memory) -> int:
    """Counts the runs."""
    runs = memory.database.all("grown_runs")
    for run in runs:
        memory.database.transaction(partial(_learn_again, memory=memory, **run))
    return len(runs)


def _learn_again(tx: Session, memory: Memory, workspace_id: UUID, run_id: UUID, ended_at: datetime) -> None:
    run = records.lock_run(tx, workspace_id, run_id)
    if run.erased_at is None:
        dollars = run.dollars if run.kind == "reported" else None
        run = records.close_run(
            tx, run, run.status, run.summary, run.findings, dollars, run.finish_digest or "", ended_at
        )
        learn(tx, run, memory.index, None, memory.probe_after)
