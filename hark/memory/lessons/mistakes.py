"""Which mistake a failure or a lesson is about. All the lessons about one mistake are one memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from hark import learning
from hark.domain.lessons import Claim
from hark.domain.runs import Call, Failure, Run, Step
from hark.domain.values import digest
from hark.learning.claims.rules import Rule
from hark.store.session import Session, json_list

_SQL_NAMES = ("missing_table", "missing_column")


def mistake_of(call: Call, failure: Failure) -> str:
    """One missing program is one mistake, however each caller words it."""
    subject = failure.subject
    if not subject or subject not in failure.fingerprint:
        return _identity(call, failure.fingerprint)
    return _about(call, failure.cause, subject)


def mistake_of_lesson(key: str, claims: Sequence[Claim]) -> str:
    """The one that most of its runs made, or else a wider one that lessons with the same cure share.

    What failing calls merely have in common, such as a spelling, is wider as soon as their errors differ.
    """
    shown = claims[0]
    [(mistake, runs)] = Counter(map(mistake_of_claim, claims)).most_common(1)
    if runs == len(claims) or (2 * runs > len(claims) and shown.rule != Rule.SHARED_PART):
        return mistake
    return _identity(shown.call, *(("cured by", shown.failure.cause, shown.way) if shown.way else (key,)))


def mistake_of_claim(claim: Claim) -> str:
    if claim.about is None:
        return mistake_of(claim.call, claim.failure)
    return _about(claim.call, *claim.about)


def record_mistakes(tx: Session, run: Run, steps: Sequence[Step], *, relearning: bool) -> None:
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
    failed: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.failure and not step.result.unknown:
            failed[mistake_of(step.call, step.failure)].append(step)
    if relearning:
        tx.execute("forget_mistakes", **where, run_ids=[run.id])
    if failed:
        made = (
            {
                "mistake": mistake,
                "calls": len(its),
                "first_step": its[0].number,
                "last_step": its[-1].number,
                "at": its[-1].at or run.started_at,
            }
            for mistake, its in failed.items()
        )
        tx.execute("record_mistakes", **where, made=json_list(made))


def _about(call: Call, cause: str, subject: str) -> str:
    name = subject.rpartition(".")[2].lower() if cause in _SQL_NAMES else subject
    # The shell and `python -m` have different words for one missing program.
    return _identity(call, "missing_program" if cause == "missing_module" else cause, name)


def _identity(call: Call, *words: str) -> str:
    return digest(learning.read_call(call).family, *words)[:24]
