"""Stores a finished run's votes as evidence, and opens the lessons that they speak for."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from hark import learning
from hark.domain.lessons import Claim, Vote
from hark.domain.runs import Run, Step
from hark.domain.values import derived_id
from hark.memory.lessons.judging import Occasion, judge_again
from hark.memory.lessons.rows import fingerprint_digest
from hark.store.session import Session, json_list

_BEGINNING = datetime(1, 1, 2, tzinfo=UTC)


def vote(
    tx: Session, run: Run, steps: Sequence[Step], first_interval: timedelta, *, relearning: bool
) -> None:
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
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
    judge_again(tx, Occasion(run, first_interval), claims.keys() | replaced, opposed | probed)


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
