"""Weighs the votes under a key, and chooses among the lessons that a call finds."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, takewhile

from hark.domain.lessons import Claim, Evidence, Judgement, Lesson, LessonKind, LessonState
from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.adapting import adapt
from hark.learning.blame import lacks_module
from hark.learning.dead_ends import Reach
from hark.learning.keys import keys_for
from hark.learning.reading import Reading
from hark.learning.safety import is_safe

_WELL_WORN = 4
_Support = list[tuple[Evidence, Claim]]


def judge(evidence: Sequence[Evidence]) -> Judgement:
    """What the live votes under one key, newest first, amount to."""
    support = [(vote, vote.claim) for vote in evidence if vote.claim]
    if not support:
        return Judgement(LessonState.CANDIDATE, None)
    # Only what has happened since the last vote against describes the environment as it is.
    streak = support[: sum(1 for _ in takewhile(lambda vote: vote.claim, evidence))]
    # A vote against a recovery does not say which way was tried, so a well-worn one outlasts the first.
    is_well_worn = len(support) >= _WELL_WORN and evidence[1].claim is not None
    if support[0][1].kind is LessonKind.RECOVERY and (streak or is_well_worn):
        return _judge_recovery(support)
    if not streak:
        return Judgement(LessonState.REFUTED, support[0][0])
    # The claim to show: one that the error bore out, and if possible one that knows the repair.
    source, _ = min(
        streak,
        key=lambda pair: (pair[1].detail.get("reach") == Reach.GUESS, not pair[1].detail.get("repaired")),
    )
    return Judgement(LessonState.ACTIVE if _is_dead_end(evidence, streak) else LessonState.CANDIDATE, source)


def _is_dead_end(evidence: Sequence[Evidence], streak: _Support) -> bool:
    claims = [claim for _, claim in streak]
    successes = sum(vote.claim is None for vote in evidence)
    # Each time it was believed and then worked after all, it takes more to be believed again.
    relapses = sum(newer.claim is None and older.claim is not None for newer, older in pairwise(evidence))
    named = [claim for claim in claims if claim.detail.get("reach") != Reach.GUESS]
    if any(claim.sure for claim in named):
        return len(claims) >= relapses
    if not successes and any(claim.sure for claim in claims):
        return True
    if not named:
        if Reading(claims[0].call).script_name and not lacks_module(claims[0].failure):
            # Commands that fail for different reasons say nothing of what they have in common.
            claims = [claim for claim in claims if _reason(claim.failure) == _reason(claims[0].failure)]
        is_varied = len({claim.detail.get("call") for claim in claims}) > 1
        return is_varied and len(claims) >= 2 + 2 * successes
    return len(claims) >= 2 + min(successes, 1) + relapses


def _reason(failure: Failure) -> str:
    return (failure.kind is FailureKind.MISSING and failure.subject) or failure.fingerprint


def _judge_recovery(support: _Support) -> Judgement:
    """The way that most runs took, among those that have not failed since."""
    spoiled: set[str] = set()
    standing: _Support = []
    for vote, claim in support:
        if claim.detail.get("way") not in spoiled:
            standing.append((vote, claim))
        spoiled.update(claim.detail.get("failed_ways", ()))
    runs = Counter(claim.detail.get("way") for _, claim in standing)
    believed = [(vote, claim) for vote, claim in standing if claim.sure or runs[claim.detail.get("way")] > 1]
    if not believed:
        return Judgement(LessonState.CANDIDATE, support[0][0])
    source, _ = max(believed, key=lambda pair: (pair[1].sure, runs[pair[1].detail.get("way")]))
    return Judgement(LessonState.ACTIVE, source)


def choose_warning(call: Call, lessons: Sequence[Lesson]) -> Lesson | None:
    """The most specific of the active, unsilenced dead ends that were found for the call or its script."""
    if not lessons:
        return None
    reading, by_key = Reading(call), {lesson.key: lesson for lesson in lessons}
    own = (by_key[feature.key] for feature in reading.features if feature.key in by_key)
    # The call may make what its script lacks before it runs it.
    of_script = (lesson for lesson in lessons if reading.provides.isdisjoint(lesson.claim.silenced_by))
    return next(chain(own, of_script), None)


def choose_recovery(
    call: Call, failure: Failure, lessons: Sequence[Lesson]
) -> tuple[Lesson, tuple[Call, ...]] | None:
    """The best of the active recoveries that were found for a failure, with its calls fitted to this call."""
    reading = Reading(call)
    keys = keys_for(reading, failure) if lessons else ()
    for lesson in sorted(lessons, key=lambda lesson: lesson.key not in keys[:1]) if keys else ():
        calls = adapt(lesson.claim, reading, failure) if lesson.claim.calls else ()
        if calls and all(map(is_safe, calls)):
            return lesson, calls
    return None
