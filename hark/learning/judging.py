"""Weighs the evidence under a key."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from hark.domain.lessons import Claim, Evidence, Judgement, LessonKind, LessonState
from hark.learning import widths
from hark.learning.calls import Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import spelling
from hark.learning.causes import cause_of
from hark.learning.claims.rules import GUESSES, Rule

_WELL_WORN = 4
_Support = list[tuple[Evidence, Claim]]


def judge(evidence: Sequence[Evidence]) -> Judgement:
    """What the live evidence under one key, newest first, amounts to."""
    support = [(vote, vote.claim) for vote in evidence if vote.claim]
    if not support:
        return Judgement(LessonState.CANDIDATE, None)
    if support[0][1].width:
        return _judge_width(evidence, support)
    # Only what has happened since the last vote against describes the environment as it is.
    streak = support[: sum(1 for _ in takewhile(lambda vote: vote.claim, evidence))]
    # A vote against a recovery does not say which way was tried, so a well-worn one outlasts the first.
    is_well_worn = len(support) >= _WELL_WORN and evidence[1].claim is not None
    if support[0][1].kind is LessonKind.RECOVERY and (streak or is_well_worn):
        return _judge_recovery(support)
    if not streak:
        return Judgement(LessonState.REFUTED, support[0][0])
    # The claim to show: one that the error bore out, and if possible one that knows the repair or the cure.
    source, _ = min(
        streak, key=lambda pair: (pair[1].rule in GUESSES, not pair[1].passing, not pair[1].advice)
    )
    return Judgement(LessonState.ACTIVE if _is_dead_end(evidence, streak) else LessonState.CANDIDATE, source)


def _is_dead_end(evidence: Sequence[Evidence], streak: _Support) -> bool:
    claims = [claim for _, claim in streak]
    successes = sum(vote.claim is None for vote in evidence)
    # Each time it was believed and then worked after all, it takes more to be believed again.
    relapses = sum(newer.claim is None and older.claim is not None for newer, older in pairwise(evidence))
    named = [claim for claim in claims if claim.rule not in GUESSES]
    if any(claim.sure for claim in named):
        # Files come and go with branches, and programs with the PATH.
        has_been_there = successes and named[0].failure.cause in ("missing_path", "missing_program")
        return len(claims) >= (2 + relapses if has_been_there else relapses)
    if not successes and any(claim.sure for claim in claims):
        return True
    if not named:
        is_varied = len(set(map(_form, claims))) > 1
        return is_varied and len(claims) >= 2 + 2 * successes
    return len(claims) >= 2 + min(successes, 1) + relapses


def _form(claim: Claim) -> object:
    """What must differ between runs that bear out a guess. One table's columns say nothing of another's."""
    reading = read_call(claim.call)
    if claim.rule == Rule.DROPPED_NAME and isinstance(reading, SqlCall) and reading.statement:
        return reading.statement.tables
    return spelling(claim.call.arguments)


def _judge_width(evidence: Sequence[Evidence], support: _Support) -> Judgement:
    """The widest group of runs that failed alike, and like whose calls none has worked since."""
    groups: dict[object, _Support] = defaultdict(list)
    cures = {(claim.way, claim.failure.cause): claim for _, claim in reversed(support) if claim.way}
    for vote, claim in support:
        for (way, cause), cure in cures.items():
            if cause == claim.failure.cause and _bears_out(claim, cure):
                groups[way, cause].append((vote, claim))
    for vote, claim in support:
        if cause_of(claim.failure).general:
            groups[claim.failure.subject or claim.failure.fingerprint].append((vote, claim))
    ages = {vote.run_id: age for age, vote in enumerate(evidence)}
    state = LessonState.CANDIDATE
    for group in sorted(groups.values(), key=lambda group: -len(group)):
        for size in range(len(group), 1, -1):
            width = widths.joined(claim.width for _, claim in group[:size] if claim.width)
            if width.narrower:
                break
            against = [
                ages[vote.run_id]
                for vote in evidence
                if any(widths.covers(width, traits) for traits in vote.worked)
                or not (vote.claim or vote.worked)
            ]
            # What used to work takes one more run to be believed broken.
            if not against or (size > 2 and min(against) > ages[group[size - 1][0].run_id]):
                alike = (pair for pair in group[:size] if _bears_out(group[0][1], pair[1]))
                vote, claim = min(alike, key=lambda pair: _size(pair[1]))
                return Judgement(LessonState.ACTIVE, replace(vote, claim=replace(claim, width=width)))
            state = LessonState.REFUTED
    return Judgement(state, support[0][0])


def _judge_recovery(support: _Support) -> Judgement:
    """The way that most runs took, among those that have not failed since."""
    spoiled: set[str] = set()
    standing: _Support = []
    for vote, claim in support:
        if claim.way not in spoiled:
            standing.append((vote, claim))
        spoiled.update(claim.failed_ways)
    cures = {claim.way: claim for _, claim in reversed(standing)}
    agreed = [(way, claim) for way, cure in cures.items() for _, claim in standing if _bears_out(claim, cure)]
    runs = Counter(way for way, _ in agreed)
    subjects = Counter(way for way, _ in {(way, claim.failure.subject) for way, claim in agreed})
    disputed = _filled_in_differently([claim for _, claim in standing])
    believed = [
        (vote, claim)
        for vote, claim in standing
        if (claim.sure and claim.way not in disputed)
        or (subjects if claim.rule == Rule.ACROSS_SUBJECTS else runs)[claim.way] > 1
    ]
    if not believed:
        return Judgement(LessonState.CANDIDATE, support[0][0])
    _, shown = max(believed, key=lambda pair: (not pair[1].held, runs[pair[1].way], pair[1].sure))
    alike = (pair for pair in believed if (pair[1].way, pair[1].held) == (shown.way, shown.held))
    return Judgement(LessonState.ACTIVE, min(alike, key=lambda pair: (not pair[1].sure, _size(pair[1])))[0])


def _bears_out(claim: Claim, cure: Claim) -> bool:
    """Its run made that cure, perhaps among other changes."""
    return claim.way == cure.way or (bool(cure.brings) and set(cure.brings) < set(claim.brings))


def _size(claim: Claim) -> float:
    """Of runs that made one cure, some changed more than they had to. That would not fit other calls."""
    return len(claim.advice.split()) or math.inf


def _filled_in_differently(claims: Sequence[Claim]) -> set[str]:
    """Ways that make the same change, each with another value. That value is looked up for each task."""
    ways: dict[object, set[str]] = defaultdict(set)
    if len({claim.way for claim in claims}) > 1:
        for claim in claims:
            if len(claim.calls) == 1:
                ways[_shape(read_call(claim.calls[0]))].add(claim.way)
    return {way for alike in ways.values() if len(alike) > 1 for way in alike}


def _shape(reading: Reading) -> object:
    if isinstance(reading, ShellCall):
        return tuple((each.name, frozenset(map(_letter, each.options))) for each in reading.commands)
    return reading.call.tool, frozenset(leaf.path for leaf in reading.leaves)


def _letter(option: str) -> str:
    """`-lz` and `-lpng` are one option, each with its value."""
    return option if option.startswith("--") else option[:2]
