"""Which models have just failed. Kept in the database, so that every process learns from one attempt."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from hark.hosted.models.failures import ModelFailure, Trouble
from hark.store.database import Database

# The first rest, which doubles with each failure in a row. Other troubles come from the prompt.
_FIRST_REST_SECONDS = {
    Trouble.THROTTLED: 2,
    Trouble.OUTAGE: 30,
    Trouble.TIMEOUT: 30,
    Trouble.UNAUTHORIZED: 300,
    Trouble.UNKNOWN_MODEL: 300,
}
_LONGEST_REST_SECONDS = 900


@dataclass(frozen=True)
class Ailment:
    trouble: Trouble
    detail: str
    failures: int
    # Zero or less when the model is due another try.
    rest_seconds: float


def rest_after(failure: ModelFailure, failures: int) -> float | None:
    """How long to pass a model over, or None when the failure says nothing about its health."""
    if failure.trouble not in _FIRST_REST_SECONDS:
        return None
    if failure.retry_after is not None:
        return failure.retry_after
    return min(_LONGEST_REST_SECONDS, _FIRST_REST_SECONDS[failure.trouble] << min(failures - 1, 10))


class Health:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ailments(self, models: Sequence[str]) -> dict[str, Ailment]:
        return {
            row["model"]: Ailment(
                Trouble(row["trouble"]), row["detail"], row["failures"], row["rest"].total_seconds()
            )
            for row in self._database.all("ailing_models", models=list(models))
        }

    def may_try(self, model: str, ailment: Ailment, seconds: float) -> bool:
        """After its rest, a model that was down is tried by one run, while the others still pass it over."""
        if ailment.rest_seconds > 0:
            return False
        if ailment.trouble is Trouble.THROTTLED:
            return True
        return self._database.execute("claim_model_probe", model=model, rest=timedelta(seconds=seconds)) > 0

    def failed(self, model: str, failure: ModelFailure, before: Ailment | None) -> Ailment | None:
        failures = 1 + (before.failures if before and before.trouble is failure.trouble else 0)
        rest = rest_after(failure, failures)
        if rest is None:
            return None
        self._database.execute(
            "rest_model",
            model=model,
            trouble=failure.trouble.value,
            detail=str(failure),
            failures=failures,
            rest=timedelta(seconds=rest),
        )
        return Ailment(failure.trouble, str(failure), failures, rest)

    def recovered(self, model: str) -> None:
        self._database.execute("clear_model_health", model=model)
