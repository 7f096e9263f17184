"""Which mistake a failure or a lesson is about. All the lessons about one mistake are one memory."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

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


def mistakes_in(steps: Sequence[Step], readings: Sequence[learning.StepReading]) -> dict[str, list[int]]:
    """With the numbers of the steps that made each."""
    made = defaultdict(list)
    for step, read in zip(steps, readings, strict=True):
        if read.failure and not step.result.unknown:
            made[mistake_of(step.call, read.failure)].append(step.number)
    return dict(made)


def record_mistakes(
    tx: Session, run: Run, steps: Sequence[Step], failed: Mapping[str, Sequence[int]], *, relearning: bool
) -> None:
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "run_id": run.id}
    times = {step.number: step.at or run.started_at for step in steps}
    if relearning:
        tx.execute("forget_mistakes", **where, run_ids=[run.id])
    if failed:
        made = (
            {
                "mistake": mistake,
                "calls": len(its),
                "first_step": its[0],
                "last_step": its[-1],
                "at": times[its[-1]],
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
