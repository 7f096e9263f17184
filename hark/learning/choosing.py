"""Chooses among the lessons that a call or a failure finds."""

from collections.abc import Sequence

from hark.domain.lessons import Claim, Lesson
from hark.domain.runs import Call, Failure
from hark.learning import edits, provisions
from hark.learning.calls import Reading, read_call
from hark.learning.keys import call_keys
from hark.learning.widths import anchors_of, covers, traits_of


def warnings_for(call: Call, lessons: Sequence[Lesson]) -> list[Lesson]:
    """Of the active dead ends under a call's keys, those that cover it, most specific first."""
    if not lessons:
        return []
    reading = read_call(call)
    places = {key: place for place, key in enumerate(call_keys(call))}
    # The call may itself make what its script lacks, or make the repair.
    done = {*provisions.made(reading), *provisions.acts(reading)[:-1]}
    found = (
        lesson
        for lesson in lessons
        if _is_within(lesson.key, lesson.claim, reading)
        and ((lesson.key in places and not lesson.claim.passing) or done.isdisjoint(lesson.claim.silenced_by))
    )
    return sorted(found, key=lambda lesson: places.get(lesson.key, len(places)))


def _is_within(key: str, claim: Claim, reading: Reading) -> bool:
    if claim.width is None:
        return True
    places = (anchor.place for anchor in anchors_of(reading) if anchor.key == key)
    if not any(covers(claim.width, traits_of(reading, place)) for place in places):
        return False
    return not claim.calls or bool(
        edits.apply(claim.call, claim.failure, claim.calls, reading.call, claim.failure)
    )


def choose_recovery(
    call: Call, failure: Failure, lessons: Sequence[Lesson]
) -> tuple[Lesson, tuple[Call, ...]] | None:
    """The first of the active recoveries that fits this call, with its calls as they are to be made."""
    for lesson in lessons:
        claim = lesson.claim
        if claim.calls and (calls := edits.apply(claim.call, claim.failure, claim.calls, call, failure)):
            return lesson, calls
    return None
