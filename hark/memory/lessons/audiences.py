"""Whom a lesson holds for. A denial is one user's; what a machine lacks is its own until another agrees."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hark import learning
from hark.domain.lessons import Evidence, Judgement, LessonKind, LessonState
from hark.domain.runs import FailureKind

# The label of a run that names no machine, or no user. What it found may be true of anyone.
_NOBODY = ""


@dataclass(frozen=True)
class Audience:
    """None is everyone."""

    only_machines: tuple[str, ...] | None = None
    only_users: tuple[str, ...] | None = None
    # While all its evidence is one user's, no other user's brief has it.
    private_to: str | None = None


def judge_with_audience(evidence: Sequence[Evidence]) -> tuple[Judgement, Audience]:
    """`evidence` is newest first, and some of it supports the lesson."""
    claims = [item.claim for item in evidence if item.claim]
    users = {item.user for item in evidence if item.claim}
    audience = Audience(private_to=users.pop() if len(users) == 1 else None)
    if any(claim.failure.kind is FailureKind.DENIED for claim in claims):
        judgement, only = _judge_each(evidence, lambda item: item.user, spreads=False)
        return judgement, replace(audience, only_users=only)
    if any(claim.local for claim in claims):
        judgement, only = _judge_each(evidence, lambda item: item.machine, spreads=True)
        return judgement, replace(audience, only_machines=only)
    return learning.judge(evidence), audience


def _judge_each(
    evidence: Sequence[Evidence], label_of: Callable[[Evidence], str | None], *, spreads: bool
) -> tuple[Judgement, tuple[str, ...] | None]:
    """The judgement, and the labels that it is limited to. With `spreads`, two that agree lift the limit."""
    by_label: dict[str, list[Evidence]] = defaultdict(list)
    for item in evidence:
        by_label[label_of(item) or _NOBODY].append(item)
    overall = learning.judge(evidence)
    if by_label.keys() == {_NOBODY}:
        return overall, None

    support = [item for item in evidence if item.claim]
    agreeing = tuple(label for label, items in by_label.items() if items[0].claim)
    is_common = _NOBODY in agreeing or (spreads and len(agreeing) > 1)
    if support[0].claim and support[0].claim.kind is LessonKind.RECOVERY:
        return overall, None if is_common else agreeing
    # The latest word of each that saw the call work must leave the lesson standing, however old it is.
    dissent = (items[0] for items in by_label.values() if not items[0].claim)
    if is_common and _holds(overall) and all(_holds(learning.judge([item, *support])) for item in dissent):
        return overall, None

    # Anyone's success counts against what nobody in particular found.
    by_label[_NOBODY] = [item for item in evidence if not item.claim or not label_of(item)]
    holding = {label: found for label, items in by_label.items() if _holds(found := learning.judge(items))}
    if holding:
        return next(iter(holding.values())), tuple(holding)
    return replace(overall, state=LessonState.CANDIDATE) if _holds(overall) else overall, None


def _holds(judgement: Judgement) -> bool:
    return judgement.state is LessonState.ACTIVE
