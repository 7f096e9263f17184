"""What a finished run leaves behind: its experience, its votes, and the lessons that they amount to."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from pgvector import Vector

from hark import learning
from hark.domain.lessons import Claim, Vote
from hark.domain.runs import Call, Outcome, Step
from hark.domain.values import canonical, derived_id
from hark.memory.lessons.judging import Occasion, judge_again
from hark.memory.lessons.probes import Setting
from hark.memory.lessons.rows import fingerprint_digest
from hark.memory.recall.index import RecallIndex
from hark.memory.recall.wording import described, one_line
from hark.memory.runs.steps import step_from_row, step_rows
from hark.store.session import Row, Session, json_list

_BEGINNING = datetime(1, 1, 2, tzinfo=UTC)
_PATH_CALLS = 8
_PATH_CALL_CHARACTERS = 600


def experience_id(run_id: UUID) -> UUID:
    return derived_id("experience", run_id)


def occasion_of(run: Row, first_interval: timedelta, *, withdrawing: bool = False) -> Occasion:
    setting = Setting(run["revision"], run["skill_digest"])
    return Occasion(
        run["workspace_id"], run["scope_id"], run["id"], setting, run["now"], first_interval, withdrawing
    )


def learn(
    tx: Session, run: Row, index: RecallIndex, vector: Vector | None, first_interval: timedelta
) -> None:
    """Learn from `run`, a `close_run` row, in the transaction that closed it.

    It can be called again for a run that has grown: the run's votes are replaced. A run whose
    experience was invalidated teaches nothing more.
    """
    workspace_id, run_id = run["workspace_id"], run["id"]
    steps = [step_from_row(row) for row in step_rows(tx, workspace_id, run_id)]
    outcome = Outcome.UNKNOWN if run["status"] == "cancelled" else Outcome(run["status"])
    stored = tx.only(
        "store_experience",
        workspace_id=workspace_id,
        id=experience_id(run_id),
        scope_id=run["scope_id"],
        run_id=run_id,
        outcome=outcome.value,
        content=_experience_content(run, steps),
        created_at=run["finished_at"],
    )
    if stored["invalidated_at"] is not None:
        return
    _vote(tx, run, steps, first_interval)
    if vector is not None:
        index.place(tx, workspace_id, experience_id(run_id), vector)


def path_that_worked(steps: Sequence[Step]) -> list[Call]:
    """The last few distinct calls that succeeded and may be shown to another run."""
    path: dict[str, Call] = {}
    for step in reversed(list(learning.before_any_way_round(steps))):
        text = canonical(step.call.to_json())
        if step.result.ok and len(text) <= _PATH_CALL_CHARACTERS and learning.is_safe(step.call):
            path.setdefault(text, step.call)
            if len(path) == _PATH_CALLS:
                break
    return list(reversed(path.values()))


def _experience_content(run: Row, steps: Sequence[Step]) -> dict[str, Any]:
    path = path_that_worked(steps)
    return {
        "task": one_line(run["task"], 300),
        "summary": run["summary"] and one_line(run["summary"], 1_000),
        "findings": (run["findings"] or [])[:8],
        "path": [call.to_json() for call in path],
        "described": described(path),
    }


def _vote(tx: Session, run: Row, steps: Sequence[Step], first_interval: timedelta) -> None:
    where = {"workspace_id": run["workspace_id"], "scope_id": run["scope_id"], "run_id": run["id"]}
    if failures := [fingerprint_digest(step.failure.fingerprint) for step in steps if step.failure]:
        tx.execute("count_repeated_failures", **where, fingerprint_digests=failures)

    votes = learning.derive(steps)
    replaced = {row["key"] for row in tx.all("delete_votes", **where)}
    if votes:
        times = {step.number: step.at for step in steps}
        tx.execute("insert_votes", **where, votes=json_list(_vote_json(vote, times) for vote in votes))
    claims = {vote.key: vote.claim for vote in votes if vote.claim is not None}
    if claims:
        _open_candidates(tx, where, claims)
    probed = {row["key"] for row in tx.all("probed_keys", **where)}
    opposed = {vote.key for vote in votes if vote.claim is None}
    if opposed:
        tx.execute("drop_votes_after_repairs", **where)
    judge_again(tx, occasion_of(run, first_interval), claims.keys() | replaced, opposed | probed)


def _vote_json(vote: Vote, times: Mapping[int, datetime | None]) -> dict[str, Any]:
    claim = {"claim": vote.claim.to_json()} if vote.claim else {}
    return {"key": vote.key, "step": vote.step, "at": times[vote.step], **claim}


def _open_candidates(tx: Session, where: Mapping[str, Any], claims: Mapping[str, Claim]) -> None:
    invalidated = {row["key"]: row["at"] for row in tx.all("last_invalidations", **where, keys=list(claims))}
    candidates = []
    for key, claim in claims.items():
        counts_after = invalidated.get(key, _BEGINNING)
        candidates.append(
            {
                "id": derived_id("lesson", where["workspace_id"], where["scope_id"], key, counts_after),
                "key": key,
                "claim": claim.to_json(),
                "fingerprint_digest": fingerprint_digest(claim.failure.fingerprint),
                "counts_after": counts_after,
            }
        )
    tx.execute("open_candidates", **where, candidates=json_list(candidates))
