"""Which parts of a failed call to hold responsible, and how firmly."""

import sys
from collections.abc import Iterator, Set
from dataclasses import dataclass
from enum import StrEnum

from hark.domain.runs import Failure, FailureKind
from hark.learning.blame import CLEAR_KINDS, bare_name, culprit, failing_command, lacks_module
from hark.learning.calls.arguments import words
from hark.learning.failures import is_refusal
from hark.learning.fixes import Fix, Seen
from hark.learning.links import Change, renames
from hark.learning.reading import Facet, Feature, Reading, provision_key


class Reach(StrEnum):
    CALL = "call"  # this very call
    SUBJECT = "subject"  # the part of it that the error names
    GUESS = "guess"  # another part, which different calls have to bear out


@dataclass(frozen=True)
class Charge:
    feature: Feature
    reach: Reach
    # One run is enough.
    sure: bool = False
    # What has to differ between the runs that bear out a guess, if not just the call.
    form: str = ""


def first_charges(seen: Seen, failure: Failure) -> Iterator[Charge]:
    """The explanations of a failure, best first. The first that the run does not contradict is taken."""
    result = seen.step.result
    if is_refusal(failure):
        # A person's no was about that moment, until they say it again. A rule's no stands.
        is_rule = bool(result.error_code or result.kind) or "denied" in failure.fingerprint.lower()
        yield Charge(seen.reading.exact, Reach.CALL, is_rule and failure.kind in CLEAR_KINDS)
        return
    is_clear = failure.kind in CLEAR_KINDS
    blamed = culprit(seen.reading, failure)
    if blamed and blamed.facet is not Facet.FUNCTION:
        yield Charge(blamed, Reach.SUBJECT, is_clear)
    if is_clear and len(seen.reading.acts) == 1:
        commands = (feature for feature in seen.reading.features if feature.facet is Facet.COMMAND)
        yield from (Charge(command, Reach.CALL, sure=True) for command in commands)
    yield Charge(seen.reading.exact, Reach.CALL, is_clear)


def further_charges(reading: Reading, failure: Failure, fix: Fix | None, made: Set[str]) -> list[Charge]:
    if is_refusal(failure):
        return []
    blamed = culprit(reading, failure)
    if blamed and blamed.facet is Facet.FUNCTION:
        # It may only be missing for these types of argument.
        return [Charge(blamed, Reach.GUESS)]
    if reading.statement and failure.kind is FailureKind.INVALID:
        return [
            Charge(feature, Reach.GUESS) for feature in reading.features if feature.facet is Facet.BRACKETS
        ]
    if reading.statement:
        return _wrong_names(reading, blamed, fix) if blamed and failure.kind is FailureKind.MISSING else []
    if blamed and reading.script_name:
        # One spelling that is missing says nothing of the next: `python -m pytest` often saves `pytest`.
        return [
            Charge(feature, Reach.GUESS, form=blamed.key)
            for feature in reading.features
            if feature.facet is Facet.PACKAGE and feature.names == blamed.names
        ]
    if blamed:
        features = [feature for feature in reading.features if _is_same_id(feature, blamed, reading, failure)]
    elif reading.script_name:
        features = _shell_suspects(reading, failure, made)
    elif failure.kind is FailureKind.INVALID and failure.subject:
        features = [feature for feature in reading.features if feature.facet is Facet.SHAPE]
    else:
        features = []
    # "A voucher cannot be used here" says in so many words that it is about every voucher.
    is_general = "be used" in failure.fingerprint and (failure.subject or "") not in failure.fingerprint
    return [
        Charge(feature, Reach.GUESS, is_general and feature.facet is Facet.ID_FORM) for feature in features
    ]


def _is_same_id(feature: Feature, blamed: Feature, reading: Reading, failure: Failure) -> bool:
    if feature.names[:1] != blamed.names[:1]:
        return False
    if feature.facet is Facet.ID_FORM and failure.kind is FailureKind.DENIED:
        # The error names the id's prefix, and the argument takes other sorts of id too.
        sort, general = set(words(feature.names[1])), {*words(feature.names[2]), *words(reading.call.tool)}
        return sort <= set(words(failure.fingerprint.replace(feature.names[0], ""))) and not sort & general
    return feature.facet is Facet.ID and failure.kind is FailureKind.MISSING


def _wrong_names(reading: Reading, blamed: Feature, fix: Fix | None) -> list[Charge]:
    """A database reports one wrong name at a time. The statement that finally worked shows the others."""
    failed = reading.statement
    worked = fix.worked.reading.statement if fix and fix.link.change is not Change.RETRY else None
    wrong = {bare_name(blamed)} if blamed.facet is Facet.COLUMN else set()
    dropped: set[str] = set()
    if failed and worked:
        dropped = failed.column_names - worked.column_names
        wrong |= {old for old, _ in renames(failed, worked, bare_name(blamed))}
        wrong = (wrong | dropped) - {token.text for token in worked.tokens}
    charges = [
        Charge(feature, Reach.GUESS, sure=worked is not None)
        for feature in reading.features
        if feature.facet in (Facet.TABLE, Facet.COLUMN_NAME)
        and feature != blamed
        and feature.names[0] in wrong
    ]
    # The schema may follow another convention: OrderDate, and not order_date.
    if any("_" in name for name in dropped):
        charges += [
            Charge(feature, Reach.GUESS) for feature in reading.features if feature.facet is Facet.SPELLING
        ]
    return charges


def _shell_suspects(reading: Reading, failure: Failure, made: Set[str]) -> list[Feature]:
    command = failing_command(reading, failure)
    if command is None or command.installs:
        return []
    if failure.kind in CLEAR_KINDS and command.operands and not (command.interprets or lacks_module(failure)):
        # Two buckets that are denied say nothing of a third.
        return []
    # A program that lacks a module is broken. An interpreter is not.
    is_broken = lacks_module(failure) and not command.interprets
    facets = (Facet.ENTRY, Facet.PROGRAM) if is_broken else (Facet.ENTRY,)
    # With several packages imported, there is no telling which of them needs the missing one.
    packages = {
        load.module.partition(".")[0] for load in command.loads if not load.listed_in
    } - sys.stdlib_module_names
    needy = packages if len(packages) == 1 and lacks_module(failure) else set()
    return [
        feature
        for feature in reading.features
        if provision_key(feature.names[0] if feature.names else "") not in made
        and (
            (feature.facet in facets and feature.names[0] in command.entry)
            or (
                feature.facet is Facet.IMPORT
                and (feature.names[-1] in needy or feature.names[-1] in failure.fingerprint)
            )
        )
    ]
