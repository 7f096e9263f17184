"""Stores a finished run's votes as evidence, and opens the lessons that they speak for."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from hark.domain.lessons import Vote
from hark.domain.runs import Run, Step
from hark.memory.changes import Changes, Gain, votes_lost
from hark.memory.lessons.rows import fingerprint_digest
from hark.memory.lessons.succession import Succession
from hark.store.session import Session, json_list


def vote(
    tx: Session,
    run: Run,
    steps: Sequence[Step],
    derived: Sequence[Vote],
    *,
    relearning: bool,
    has_voted: bool,
) -> tuple[Changes, Succession | None]:
    """When relearning, the succession is to name its successors once the changes are applied."""
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
    failures = [fingerprint_digest(step.failure.fingerprint) for step in steps if step.failure]
    if failures and not relearning:
        tx.execute("count_repeated_failures", **where, fingerprint_digests=failures)

    votes = _without_repaired(tx, where, derived)
    claims = {vote.key: vote.claim for vote in votes if vote.claim is not None}
    succession = Succession(tx, run, steps, votes) if relearning else None
    changed = votes_lost(tx.all("delete_votes", **where, run_ids=[run.id])) if has_voted else {}
    times = {step.number: step.at or run.started_at for step in steps}
    if votes:
        cast = json_list(_vote_json(vote, times) for vote in votes)
        tx.execute("insert_votes", **where, **vars(run.origin), votes=cast)
    for each in votes:
        if each.claim:
            changed.setdefault(each.key, []).append(Gain(1, each.claim.calls_lost, times[each.step]))
    if succession:
        succession.pass_on_ids()
    if claims:
        candidates = json_list(
            {"key": key, "claim": claim.to_json(), "digest": fingerprint_digest(claim.failure.fingerprint)}
            for key, claim in claims.items()
        )
        tx.execute("open_candidates", **where, candidates=candidates)
    if succession:
        succession.pass_on_invalidations()

    # An imported run made no check, so it has no probe to hand on.
    probed = {row["key"] for row in tx.all("probed_keys", **where)} if run.kind != "imported" else set()
    return Changes(changed, {vote.key for vote in votes if vote.claim is None} | probed), succession


def _without_repaired(tx: Session, where: Mapping[str, Any], votes: Sequence[Vote]) -> Sequence[Vote]:
    """A call that works once the known repair has been made is no evidence against its dead end."""
    opposed = [vote.key for vote in votes if vote.claim is None]
    known = tx.all("known_dead_ends", **where, keys=opposed) if opposed else []
    repairs = {row["key"]: keys for row in known if (keys := set(row["silenced_by"]) - {row["key"]})}
    if not repairs:
        return votes
    first_made: dict[str, int] = {}
    for row in tx.all("run_success_keys", **where):
        for key in row["success_keys"]:
            first_made.setdefault(key, row["number"])
    return [
        vote
        for vote in votes
        if all(first_made.get(repair, vote.step) >= vote.step for repair in repairs.get(vote.key, ()))
    ]


def _vote_json(vote: Vote, times: Mapping[int, datetime]) -> dict[str, Any]:
    claim = {"claim": vote.claim.to_json()} if vote.claim else {}
    worked = {"worked": [sorted(traits) for traits in vote.worked]} if vote.worked else {}
    return {"key": vote.key, "step": vote.step, "at": times[vote.step], **claim, **worked}
