"""Why a run takes no more writes."""

from uuid import UUID

from hark.domain.errors import Conflict, HarkError, LeaseLost, NotFound
from hark.store.session import Row


def run_not_found(run_id: UUID) -> NotFound:
    return NotFound(f"There is no run {run_id} in this workspace. Start one with POST /v1/runs.")


def run_over(run_id: UUID, status: str) -> Conflict:
    return Conflict(f"Run {run_id} has finished, with status {status}. Start a new run.", code="run_finished")


def why_closed(run_id: UUID, run: Row, epoch: int) -> HarkError | None:
    """None when a writer at `epoch` may still write. Only a hosted run's worker has an epoch above 0."""
    if epoch and (run["status"] != "running" or run["epoch"] != epoch):
        return LeaseLost(f"Run {run_id} has finished, or another worker has taken it over.")
    if run["epoch"] != epoch:
        return Conflict(f"Run {run_id} is an investigation, which Hark carries out. Start a run of your own.")
    if run["status"] != "running":
        return run_over(run_id, run["status"])
    return None
