"""Which parts of a failed call to hold responsible, and how firmly."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from hark.domain.runs import Failure, FailureKind
from hark.learning.blame import bare_name, culprit
from hark.learning.calls import Activity, ShellCall, SqlCall
from hark.learning.calls.arguments import words
from hark.learning.causes import Teaches, cause_of
from hark.learning.edits.pieces import pieces
from hark.learning.edits.sql import renames
from hark.learning.fixes import Fix, Seen
from hark.learning.parts import Facet, Part
from hark.learning.rules import Rule

_CLEAR_KINDS = (FailureKind.DENIED, FailureKind.MISSING)


class Charge(NamedTuple):
    part: Part
    rule: Rule
    # One run is enough.
    sure: bool = False


def is_lasting(seen: Seen, failure: Failure) -> bool:
    """The same call will fail again. A build or a test run prints all sorts of errors about its code."""
    cause, reading = cause_of(failure), seen.step.reading
    if cause.teaches in (Teaches.NOTHING, Teaches.CURES):
        return False
    part = culprit(seen.parts, failure)
    if failure.cause == "missing_path" and failure.subject and (not part or "<tmp>" in failure.fingerprint):
        # A temporary file, or one that the call does not name, is some other step's business.
        return False
    if not isinstance(reading, ShellCall) or part or cause.teaches is Teaches.DEAD_ENDS:
        return True
    blamed = reading.commands[seen.step.blamed] if seen.step.blamed is not None else None
    builds = (blamed.activity if blamed else reading.activity) is Activity.BUILDS
    return not builds or cause.general


def first_charges(seen: Seen, failure: Failure) -> Iterator[Charge]:
    """The explanations of a failure, best first. The first that the run does not contradict is taken."""
    blamed = culprit(seen.parts, failure)
    if blamed and blamed.facet is not Facet.FUNCTION:
        is_explicit = blamed.facet in (Facet.OPTION, Facet.OPERATOR)
        yield Charge(blamed, Rule.NAMED_PART, failure.kind in _CLEAR_KINDS or is_explicit)
    # A module that the call does not name is some file's business, and the next run's files will differ.
    is_clear = failure.kind in _CLEAR_KINDS and failure.cause != "missing_module"
    commands = (part for part in seen.parts if part.facet is Facet.COMMAND and part.place == seen.step.blamed)
    yield from (
        Charge(command, Rule.SAME_CALL, is_clear) for command in commands if failure.kind in _CLEAR_KINDS
    )
    yield Charge(seen.parts[0], Rule.SAME_CALL, is_clear)


def further_charges(seen: Seen, failure: Failure, fix: Fix | None) -> list[Charge]:
    """Guesses, which other runs have to bear out."""
    blamed = culprit(seen.parts, failure)
    if blamed is None:
        return _needy_imports(seen) if failure.cause == "missing_module" else []
    if blamed.facet is Facet.FUNCTION:
        # It may only be missing for these types of argument.
        return [Charge(blamed, Rule.SHARED_PART)]
    if isinstance(seen.step.reading, SqlCall) and failure.kind is FailureKind.MISSING:
        return _wrong_names(seen, seen.step.reading, blamed, fix)
    same = [part for part in seen.parts if part.names[:1] == blamed.names[:1]]
    if failure.kind is FailureKind.MISSING:
        return [Charge(part, Rule.SHARED_PART) for part in same if part.facet is Facet.ID]
    # "A voucher cannot be used here" says in so many words that it is about every voucher.
    said, tool = (
        set(words(failure.fingerprint.replace(blamed.names[0], ""))),
        words(seen.step.reading.call.tool),
    )
    return [
        Charge(part, Rule.SHARED_PART, sure="used" in said and blamed.names[0] not in failure.fingerprint)
        for part in same
        if part.facet is Facet.ID_FORM and set(words(part.names[1])) <= said - {*words(part.names[2]), *tool}
    ]


def _wrong_names(seen: Seen, reading: SqlCall, blamed: Part, fix: Fix | None) -> list[Charge]:
    """A database reports one wrong name at a time. The statement that finally worked shows the others."""
    failed = reading.statement
    worked = fix.worked.statement if fix and not fix.is_retry and isinstance(fix.worked, SqlCall) else None
    wrong = {bare_name(blamed)} if blamed.facet is Facet.COLUMN else set()
    dropped: set[str] = set()
    if failed and worked:
        dropped = failed.column_names - worked.column_names
        wrong |= {old for old, _ in renames(failed, worked, bare_name(blamed))}
        wrong = (wrong | dropped) - {token.text for token in worked.tokens}
    # A column that one table lacks may be another's, until the schema is seen to follow another convention.
    is_convention = (bool(failed and worked) and blamed.facet is not Facet.COLUMN) or len(dropped) > 1
    charges = [
        Charge(
            part,
            Rule.DROPPED_NAME,
            sure=worked is not None and (part.names[0] != bare_name(blamed) or is_convention),
        )
        for part in seen.parts
        if part.facet in (Facet.TABLE, Facet.COLUMN_NAME) and part != blamed and part.names[0] in wrong
    ]
    if (
        worked
        and any("_" in name for name in dropped)
        and not any("_" in name for name in worked.column_names)
    ):
        charges += [Charge(part, Rule.SHARED_PART) for part in seen.parts if part.facet is Facet.SPELLING]
    return charges


def _needy_imports(seen: Seen) -> list[Charge]:
    """With several packages imported, there is no telling which of them needs the missing one."""
    imports = [part for part in seen.parts if part.facet is Facet.IMPORT and part.words.startswith("import")]
    packages = [part for part in imports if part.names[-1] not in sys.stdlib_module_names]
    is_lone = len(pieces(*(part.names[-1].replace("_", "") for part in packages))) == 1
    return [Charge(part, Rule.SHARED_PART) for part in packages if is_lone]
