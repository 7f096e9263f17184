"""Finds the part of a call that a failure is about, and the failures that teach nothing."""

import posixpath
import re
from collections.abc import Set

from hark.domain.runs import Failure, FailureKind
from hark.learning import shell
from hark.learning.calls.arguments import vocabulary
from hark.learning.failures import NO_OUTPUT, is_unfinished_work
from hark.learning.reading import Facet, Feature, Reading, provision_key

CLEAR_KINDS = (FailureKind.DENIED, FailureKind.MISSING)
# For these, exit status 1 is an answer.
_QUESTIONS = vocabulary("grep egrep fgrep rg ag diff cmp test [ which command type pgrep xargs")


def culprit(reading: Reading, failure: Failure) -> Feature | None:
    """The feature that the error names."""
    if not failure.subject:
        return None
    if reading.query and (in_query := culprit(reading.query, failure)):
        return in_query
    subject = failure.subject.lower().removesuffix(".__main__")
    for facet in _suspects(reading, failure):
        for feature in reading.features:
            if feature.facet is facet and any(
                _is_named(name.lower(), subject, facet) for name in feature.names
            ):
                return feature
    return None


def failing_query(reading: Reading, failure: Failure) -> Reading | None:
    """The statement in a script, if it is that which the error is about."""
    query = reading.query
    is_to_blame = query and (culprit(query, failure) or "syntax" in failure.fingerprint.lower())
    return query if is_to_blame else None


def bare_name(feature: Feature | None) -> str:
    """A table or a column, without what qualifies it."""
    return feature.names[0].rpartition(".")[2] if feature else ""


def _suspects(reading: Reading, failure: Failure) -> tuple[Facet, ...]:
    said = failure.fingerprint.lower().replace((failure.subject or "").lower(), "")
    if failure.kind is FailureKind.INVALID:
        return (Facet.OPTION,)
    if failure.kind not in CLEAR_KINDS:
        return ()
    if reading.statement:
        return (
            (Facet.COLUMN,)
            if re.search("column|identifier|unrecognized name", said)
            else (Facet.FUNCTION,)
            if "function" in said
            else (Facet.TABLE,)
        )
    if not reading.script_name:
        is_tool = failure.kind is FailureKind.MISSING and re.search(r"\btool\b", said)
        return (Facet.TOOL, Facet.TARGET) if is_tool else (Facet.TARGET,)
    if failure.kind is FailureKind.DENIED:
        return (Facet.PROGRAM,) if "/" in (failure.subject or "") else ()
    return (Facet.ENTRY, Facet.IMPORT) if "module" in said else (Facet.PROGRAM, Facet.ENTRY, Facet.PATH)


def _is_named(name: str, subject: str, facet: Facet) -> bool:
    """An error may give a name in full: shop.orders for orders, /src/a.py for a.py."""
    if facet in (Facet.TABLE, Facet.FUNCTION):
        return f".{subject.replace(':', '.')}".endswith(f".{name}")
    return name == subject or (
        facet is not Facet.PROGRAM and subject.endswith(f"/{posixpath.normpath(name)}")
    )


def lacks_module(failure: Failure) -> bool:
    return failure.kind is FailureKind.MISSING and "module" in failure.fingerprint.lower()


def failing_command(reading: Reading, failure: Failure) -> shell.Command | None:
    """The command that holds the subject, or else the last one that does some work."""
    name = posixpath.basename((failure.subject or "").rstrip("/"))
    for command in reading.commands if name else ():
        named = (*command.entry, *(command.imports if lacks_module(failure) else command.operands))
        if any(posixpath.basename(word.rstrip("/")) == name for word in named):
            return command
    decisive = [command for command in reading.commands if command.decisive]
    working = [command for command in decisive if command.name not in shell.VIEWERS]
    return (working or decisive)[-1] if decisive else None


def is_noise(reading: Reading, failure: Failure) -> bool:
    """An empty search, a test or a build that fails, or a file that was already gone."""
    if failure.kind is FailureKind.TRANSIENT or is_unfinished_work(failure):
        return True
    if not reading.commands:
        return False
    if failure.kind is FailureKind.UNKNOWN:
        last = reading.commands[-1]
        is_question = last.name in _QUESTIONS or (last.name == "git" and last.entry[-1] in ("grep", "diff"))
        return is_question or (failure.fingerprint.endswith(NO_OUTPUT) and last.name in shell.VIEWERS)
    command = failing_command(reading, failure)
    return failure.kind is FailureKind.MISSING and command is not None and command.name == "rm"


def runs_own_code(command: shell.Command | None, made: Set[str]) -> bool:
    """The script is one that this run wrote, so the next run's script of that name will be another."""
    if command is None or "-m" in command.entry or not (command.interprets or "/" in command.program):
        return False
    return provision_key(command.entry[-1]) in made
