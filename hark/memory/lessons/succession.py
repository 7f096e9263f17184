"""When new rules put a run's claims under new keys, what belonged to the old lessons follows the evidence.

An old lesson and a new claim are the same thing known when they are of one kind and stand on the same call.
"""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from hark.domain.lessons import Claim, Vote
from hark.domain.runs import Run, Step
from hark.domain.values import canonical
from hark.store.session import Row, Session


class Succession:
    """Make it while the run's old votes are still stored, and call its methods in the order written here."""

    def __init__(self, tx: Session, run: Run, steps: Sequence[Step], votes: Sequence[Vote]) -> None:
        self._tx = tx
        self._where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
        self._started_at = run.started_at
        self._calls = {step.number: step.call for step in steps}
        tx.execute("keep_invalidated_steps", **self._where)
        old = tx.all("lessons_of_run", **self._where)
        self._old_keys = {row["key"] for row in old}
        self._claims: dict[tuple[str, str], dict[str, Claim]] = defaultdict(dict)
        for vote in sorted(votes, key=lambda vote: not (vote.claim and vote.claim.sure)):
            if vote.claim:
                self._claims[self._ground(vote.claim.kind, vote.step)][vote.key] = vote.claim
        kept = {vote.key for vote in votes if vote.claim}
        self._left = [row for row in old if row["id"] and row["key"] not in kept]

    def pass_on_ids(self) -> None:
        """A lesson moves to a key that has none yet, and so keeps its id, its uses and its schedule."""
        offers = [
            (claim.pattern != row["pattern"], row["state"] != "active", row["id"], key)
            for row in self._left
            for key, claim in self._claims_like(row).items()
            if key not in self._old_keys
        ]
        moved: dict[UUID, str] = {}
        for *_, lesson_id, key in sorted(offers, key=lambda offer: offer[:2]):
            is_free = lesson_id not in moved and key not in moved.values()
            if is_free and self._tx.execute(
                "move_lesson", **self._where, id=lesson_id, key=key, started_at=self._started_at
            ):
                moved[lesson_id] = key
        self._left = [row for row in self._left if row["id"] not in moved]

    def pass_on_invalidations(self) -> None:
        """Under the new keys too, only what was seen after the invalidation counts."""
        for row in self._tx.all("invalidated_steps", **self._where):
            if keys := [key for key in self._claims_like(row) if key not in self._old_keys]:
                self._tx.execute("discount_evidence", **self._where, keys=keys, until=row["invalidated_at"])

    def name_successors(self) -> None:
        """The id of a lesson that has merged into another leads to that one."""
        for row in self._left:
            if key := next(iter(self._claims_like(row)), None):
                self._tx.execute("name_successor", **self._where, id=row["id"], key=key)
                self._tx.execute("hand_on_lesson_decisions", **self._where, id=row["id"])

    def _claims_like(self, row: Row) -> dict[str, Claim]:
        return self._claims.get(self._ground(row["kind"], row["step"]), {})

    def _ground(self, kind: str, step: int) -> tuple[str, str]:
        return str(kind), canonical(self._calls[step].to_json())
