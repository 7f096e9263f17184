"""Claims about calls like the one that failed. Only other runs can tell what "like" means."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hark.domain.lessons import Claim, Traits
from hark.domain.runs import FailureKind
from hark.learning.calls import PlainCall, ShellCall, read_call
from hark.learning.causes import cause_of
from hark.learning.claims.case import Case
from hark.learning.claims.rules import Rule
from hark.learning.edits.pieces import pieces
from hark.learning.failures import is_unfinished_work
from hark.learning.fixes import Fix
from hark.learning.keys import way_key
from hark.learning.links import is_named
from hark.learning.parts import Facet
from hark.learning.widths import anchors_of, telling, traits_after, traits_of, width_of, width_without_cure
from hark.redaction.personal import mask_personal

# A dead end about one of these already covers every call that it should.
_WIDE_ENOUGH = (Facet.PROGRAM, Facet.SCRIPT, Facet.OPTION, Facet.OPERATOR, Facet.IMPORT, Facet.TOOL)
_TIDIES = frozenset({"fix", "format", "fmt"})
_HOST_NAME = re.compile(r"\w\.[a-z]{2,}\b(?!\.?[A-Z:(])")


def alike(case: Case) -> Iterator[tuple[str, Claim]]:
    """By the key of each anchor that the failed call has."""
    cure = case.cure if case.cure and not case.held and _is_general(case, case.cure) else None
    place = cure.link.old if cure else case.step.blamed
    command = case.command_at(place)
    # A tool's value is a dead end only beside the same other arguments.
    is_renamed = case.is_renaming and not isinstance(case.reading, PlainCall)
    is_covered = is_renamed or (case.culprit is not None and case.culprit.facet in _WIDE_ENOUGH)
    if is_covered or (command and command.inline_code) or not (cure or cause_of(case.failure).general):
        return
    claim = _cured(case, cure, place) if cure else _uncured(case, place)
    kept = (cure.worked if cure else case.reading).text.lower()
    anchors = [
        each for each in anchors_of(case.reading) if each.place == place and not _has_word(kept, each.word)
    ]
    if not cure and command and command.interprets:
        # An interpreter is not broken because two scripts are.
        anchors = anchors[:1]
    for anchor in anchors:
        said = f"{case.reading.call.tool} calls that {anchor.words}" + (
            f", unless you {case.advice}" if cure else ""
        )
        width = claim.width and replace(claim.width, narrower="" if anchor is anchors[0] else anchors[0].key)
        yield (
            anchor.key,
            replace(
                claim,
                pattern=mask_personal(said)[:300],
                width=width,
                calls_lost=0 if case.culprit else case.cost,
                silenced_by=case.silencers(),
            ),
        )


def _has_word(text: str, word: str) -> bool:
    return bool(word) and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def _uncured(case: Case, place: int | None) -> Claim:
    lacks_argument = case.failure.cause == "missing_argument"
    width = width_without_cure(traits_of(case.reading, place), lacks_argument=lacks_argument)
    return replace(case.claim, rule=Rule.FAILED_ALIKE, width=width)


def _cured(case: Case, cure: Fix, place: int | None) -> Claim:
    failed = case.reading
    before = telling(traits_of(failed, place), case.failure.fingerprint)
    after = before | _done_first(cure) if cure.is_retry else traits_of(cure.worked, cure.link.new)
    added = pieces(cure.worked.text, *cure.link.call.arguments) - pieces(failed.text, *failed.call.arguments)
    # A program's option may have other spellings. A header or an argument has one.
    has_synonyms = isinstance(failed, ShellCall) and place not in failed.requests
    return replace(
        case.claim,
        rule=Rule.REPAIRED_ALIKE if cure.is_retry else Rule.CURED_ALIKE,
        calls=cure.calls,
        advice=case.advice,
        way=cure.way,
        brings=case.brings,
        width=width_of(
            before, after, is_named=cure.is_retry or (is_named(case.failure, added) and not has_synonyms)
        ),
        recovery_keys=(way_key(failed, cure.way), *case.claim.recovery_keys),
    )


def _done_first(cure: Fix) -> Traits:
    """What tells a script that makes the repair itself, before the command that needs it."""
    repair = read_call(cure.repairs[-1])
    return traits_after(repair.commands) if isinstance(repair, ShellCall) else frozenset()


def _is_general(case: Case, cure: Fix) -> bool:
    """The cure would suit other calls, and a later run can be seen to have made it."""
    failed, failure = case.reading, case.failure
    if cure.worked.family != failed.family:
        return cure.sure
    if not cure.repairs:
        # On this machine, a service that does not answer may be at another port or socket for good.
        is_misdirected = failure.cause == "service_down" and not _HOST_NAME.search(failure.fingerprint)
        return failure.kind is not FailureKind.TRANSIENT or is_misdirected
    repaired = pieces(*(read_call(call).text for call in cure.repairs))
    if is_unfinished_work(failure) and not _TIDIES.isdisjoint(repaired):
        # The next run's code may be tidy already.
        return False
    # A repair of this call's own file or record has to be made for each.
    own = {leaf.value for leaf in failed.targets} | {failure.subject}.intersection(failed.text.split())
    return not any(
        own.intersection(
            [leaf.value for leaf in each.targets] if isinstance(each, PlainCall) else each.text.split()
        )
        for each in map(read_call, cure.repairs)
    )
