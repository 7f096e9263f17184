"""Claims about the parts of a failed call: which to hold responsible, and how firmly."""

import posixpath
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hark.domain.lessons import Claim
from hark.domain.runs import FailureKind
from hark.learning.blame import bare_name
from hark.learning.calls import Activity, ShellCall, SqlCall
from hark.learning.calls.arguments import words
from hark.learning.causes import Teaches, cause_of
from hark.learning.claims.case import Case
from hark.learning.claims.rules import GUESSES, Rule
from hark.learning.describing import describe_call
from hark.learning.edits.sql import renames
from hark.learning.parts import Facet, Part
from hark.redaction.personal import mask_personal

_CLEAR_KINDS = (FailureKind.DENIED, FailureKind.MISSING)


class Charge(NamedTuple):
    part: Part
    rule: Rule
    # One run is enough.
    sure: bool = False


def is_lasting(case: Case) -> bool:
    """The same call will fail again."""
    failure, cause = case.failure, cause_of(case.failure)
    if cause.teaches is not Teaches.BOTH:
        return cause.teaches is Teaches.DEAD_ENDS
    if failure.cause == "missing_path" and failure.subject:
        if f"/{case.reading.call.cwd}".endswith(f"/{posixpath.normpath(failure.subject)}"):
            # The shell had already gone there.
            return False
        # A temporary file, or one that the call does not name, is some other step's business.
        return case.culprit is not None and "<tmp>" not in failure.fingerprint
    # A build or a test run prints all sorts of errors about its code.
    activity = (case.command_at(case.step.blamed) or case.reading).activity
    builds = isinstance(case.reading, ShellCall) and activity is Activity.BUILDS
    return not builds or case.culprit is not None or cause.general


def explanations(case: Case) -> Iterator[Charge]:
    """Best first. The first that the run does not contradict is taken."""
    failure, blamed = case.failure, case.culprit
    is_clear = failure.kind in _CLEAR_KINDS
    if blamed and blamed.facet is not Facet.FUNCTION:
        yield Charge(blamed, Rule.NAMED_PART, is_clear or blamed.facet in (Facet.OPTION, Facet.OPERATOR))
    # A module that the call does not name is some file's business, and the next run's files will differ.
    sure = is_clear and not (failure.cause == "missing_module" and isinstance(case.reading, ShellCall))
    for part in case.parts if is_clear else ():
        if part.facet is Facet.COMMAND and part.place == case.step.blamed:
            yield Charge(part, Rule.SAME_CALL, sure)
    yield Charge(case.parts[0], Rule.SAME_CALL, sure)


def guesses(case: Case) -> list[Charge]:
    """Other parts that may be at fault too."""
    failure, blamed = case.failure, case.culprit
    if blamed is None:
        return _needy_imports(case) if failure.cause == "missing_module" else []
    if blamed.facet is Facet.FUNCTION:
        # It may only be missing for these types of argument.
        return [Charge(blamed, Rule.SHARED_PART)]
    if isinstance(case.reading, SqlCall) and failure.kind is FailureKind.MISSING:
        return _wrong_names(case, case.reading, blamed)
    same = [part for part in case.parts if part.names[:1] == blamed.names[:1]]
    if failure.kind is FailureKind.MISSING:
        return [Charge(part, Rule.SHARED_PART) for part in same if part.facet is Facet.ID]
    # "A voucher cannot be used here" says in so many words that it is about every voucher.
    said = set(words(failure.fingerprint.replace(blamed.names[0], ""))) - set(words(case.reading.call.tool))
    is_general = "used" in said and blamed.names[0] not in failure.fingerprint
    return [
        Charge(part, Rule.SHARED_PART, is_general)
        for part in same
        if part.facet is Facet.ID_FORM and set(words(part.names[1])) <= said - set(words(part.names[2]))
    ]


def dead_end(case: Case, charge: Charge) -> Claim:
    part, call = charge.part, case.reading.call
    calls = "calls" if part.facet in (Facet.ID, Facet.PATH) else f"{call.tool} calls"
    said = f"the call {describe_call(call)}" if part.facet is Facet.CALL else f"{calls} that {part.words}"
    return replace(
        case.claim,
        rule=charge.rule,
        pattern=mask_personal(said)[:200],
        # What one run has repaired may stay so.
        sure=charge.sure and not case.is_repaired,
        about=case.about(part.names[0]) if charge.rule is Rule.DROPPED_NAME else None,
        silenced_by=case.silencers(part),
        # The cost goes to the lesson that explains the failure best, so that briefs lead with it.
        calls_lost=0 if charge.rule in GUESSES and case.culprit else case.cost,
    )


def _wrong_names(case: Case, reading: SqlCall, blamed: Part) -> list[Charge]:
    """A database reports one wrong name at a time. The statement that finally worked shows the others."""
    fix, failed, named = case.sequel.fix, reading.statement, bare_name(blamed)
    worked = fix.worked.statement if fix and not fix.is_retry and isinstance(fix.worked, SqlCall) else None
    parts = [part for part in case.parts if part.facet in (Facet.TABLE, Facet.COLUMN_NAME) and part != blamed]
    if not failed or not worked:
        return [Charge(part, Rule.DROPPED_NAME) for part in parts if part.names[0] == named]
    dropped = failed.column_names - worked.column_names
    wrong = {named, *dropped, *(old for old, _ in renames(failed, worked, named))}
    wrong -= {token.text for token in worked.tokens}
    # One column that one table lacks may well be another's.
    charges = [
        Charge(part, Rule.DROPPED_NAME, sure=part.names[0] != named or len(dropped) > 1)
        for part in parts
        if part.names[0] in wrong
    ]
    # The schema may follow another convention: OrderDate, and not order_date.
    if any("_" in name for name in dropped) and not any("_" in name for name in worked.column_names):
        charges += [Charge(part, Rule.SHARED_PART) for part in case.parts if part.facet is Facet.SPELLING]
    return charges


def _needy_imports(case: Case) -> list[Charge]:
    """With several packages imported, there is no telling which of them needs the missing one."""
    imports = [part for part in case.parts if part.facet is Facet.IMPORT and part.words.startswith("import")]
    packages = [part for part in imports if part.names[-1] not in sys.stdlib_module_names]
    is_lone = len({part.names[-1] for part in packages}) == 1
    return [Charge(part, Rule.SHARED_PART) for part in packages if is_lone]
