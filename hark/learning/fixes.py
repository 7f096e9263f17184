"""Finds what put a failure right: the later call that did the same job, and any repair that it needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.calls import Reading, ShellCall, read_call
from hark.learning.causes import Teaches, cause_of
from hark.learning.edits.pieces import pieces, way_between, way_of_renaming
from hark.learning.failures import is_refusal, is_unfinished_work
from hark.learning.links import Link, is_named, link_between
from hark.learning.links.rivals import Rivalry, has_other_value, rivalry, words_kept
from hark.learning.links.shell import runs_tests
from hark.learning.outcomes import Status, StepReading
from hark.learning.repairs import as_repair, edits_files, likely_repairs, providers

_MOST_REPAIRS = 3
_RIVALS_WITHIN = 4
# No test has run, and an option may say where the thing is.
_COMPILER_LACKS = re.compile(
    r"(?i)no such (?:file|module)|can(?:'t|not) find (?:crate|module|-l)|file not found"
)


@dataclass(frozen=True)
class Fix:
    link: Link
    repairs: tuple[Call, ...]
    # The step that worked.
    worked: Reading
    way: str
    sure: bool

    @property
    def calls(self) -> tuple[Call, ...]:
        return (*self.repairs, self.link.call)

    @property
    def is_retry(self) -> bool:
        return not self.link.way


@dataclass(frozen=True)
class Sequel:
    """What a run did about a failure."""

    fix: Fix | None = None
    # The ways that it tried in vain.
    failed_ways: tuple[str, ...] = ()


def follow(failed: Reading, failure: Failure, later: Sequence[StepReading]) -> Sequel:
    between: list[Reading] = []
    failed_ways: list[str] = []
    fixes: list[Fix] = []
    # Anything that works after a refusal may be a way round it.
    steps = list(takewhile(lambda step: not _may_be_refused(step), later))
    has_rival = False
    for place, step in enumerate(steps):
        link = link_between(failed, failure, step.reading, is_next=not between)
        fix = _fix(failed, failure, link, step.reading, between) if link else None
        status = step.status if link is None or link.new is None else step.statuses[link.new]
        # What follows the failed tool call, made with another value, is other work.
        is_back = status is Status.WORKED and not failed.text_name and has_other_value(failed, step.reading)
        if link and status is Status.WORKED:
            if rival := _rival(failed, failure, link, step.reading, steps[place + 1 :]):
                has_rival |= link.sure and rival is Rivalry.AS_CLOSE
            else:
                fixes += [replace(fix, sure=fix.sure and not has_rival)] if fix else []
                # Another tool, or a doubtful change, may only be a step on the way back to this call.
                if is_back or (step.reading.family == failed.family and (link.sure or not link.way)):
                    fixes = fixes[-1:] if fix else []
                    break
        elif (
            fix and step.failure and status is Status.FAILED and _fails_by_itself(failure, fix, step.failure)
        ):
            failed_ways.append(fix.way)
        elif is_back:
            break
        if link and not link.way and step.failure and step.failure.fingerprint == failure.fingerprint:
            # It failed as before, so nothing so far was a repair. An edit still confounds what follows.
            between = list(filter(edits_files, between))
        if step.status is Status.WORKED:
            between.append(step.reading)

    def merit(fix: Fix) -> tuple[bool, bool, int]:
        return fix.sure, fix.worked.family == failed.family, len(words_kept(failed, fix.worked))

    best = max(fixes, key=merit, default=None)
    return Sequel(best, tuple(failed_ways))


def _may_be_refused(step: StepReading) -> bool:
    return step.failure is not None and (is_refusal(step.failure) or step.failure.cause == "unreadable")


def _rival(
    failed: Reading, failure: Failure, link: Link, worked: Reading, later: Sequence[StepReading]
) -> Rivalry | None:
    """Soon after a change that worked, and before the run has edited anything."""
    if not link.way:
        return None
    for step in takewhile(lambda step: not edits_files(step.reading), later[:_RIVALS_WITHIN]):
        if found := rivalry(failed, failure, link, worked, step):
            again = link_between(failed, failure, step.reading, is_next=False)
            # The failed call itself may work once its cure has been run.
            is_retry = again is not None and not again.way
            if (found is Rivalry.CLOSER or again) and not (is_retry and link.sure):
                return found
    return None


def _fix(
    failed: Reading, failure: Failure, link: Link, worked: Reading, between: list[Reading]
) -> Fix | None:
    if link.way and is_unfinished_work(failure) and not _runs_the_same_checks(failed, failure, link, worked):
        return None
    provided = providers(failure, link, between)
    if not provided and _is_confounded(failed, failure, link, worked, between):
        return None
    needs_repair = not link.way or failure.cause == "out_of_order"
    steps = provided or (likely_repairs(failed, failure, between) if needs_repair else [])
    if len(steps) > _MOST_REPAIRS or not (steps or link.way) or any(map(edits_files, steps)):
        return None
    repairs = tuple(as_repair(failed, step) for step in steps)
    # What passes by itself may have needed no cure. A service does not start by itself.
    may_be_chance = cause_of(failure).teaches is Teaches.CURES and not (
        repairs and failure.cause == "service_down"
    )
    if link.way:
        return Fix(link, repairs, worked, link.way, link.sure and not may_be_chance)
    said = " ".join(_words(read_call(call)) for call in repairs)
    has_numbers = any(piece[-1].isdigit() for piece in pieces(said) - pieces(_words(failed)))
    is_explained = failure.kind is not FailureKind.UNKNOWN or is_named(failure, pieces(said))
    is_plain = bool(provided) or (len(repairs) == 1 and not has_numbers and is_explained)
    return Fix(link, repairs, worked, way_between(_operands(failed), said), is_plain and not may_be_chance)


def _is_confounded(
    failed: Reading, failure: Failure, link: Link, worked: Reading, between: list[Reading]
) -> bool:
    """After an edit of files, nobody can say that it was the change of command that helped."""
    is_about_the_call = failure.kind is FailureKind.INVALID or failure.cause in (
        "missing_program",
        "missing_subcommand",
    )
    if is_about_the_call or not isinstance(failed, ShellCall):
        return False
    earlier = worked.commands[: link.new] if isinstance(worked, ShellCall) else ()
    return any(map(edits_files, between)) or any(command.edits for command in earlier)


def _runs_the_same_checks(failed: Reading, failure: Failure, link: Link, worked: Reading) -> bool:
    """Failing tests are not cured by running fewer of them. A compiler may need another option."""
    if (
        not (isinstance(failed, ShellCall) and isinstance(worked, ShellCall))
        or link.old is None
        or link.new is None
    ):
        return False
    old, new = failed.commands[link.old], worked.commands[link.new]
    if _COMPILER_LACKS.search(failure.fingerprint):
        return set(old.values) <= set(new.values)
    kept = tuple(word for word in new.values if runs_tests(old) or word in old.values or word[:1] != "-")
    return kept[-len(old.arguments) - 1 :] == (old.program, *old.arguments)


def _fails_by_itself(first: Failure, fix: Fix, second: Failure) -> bool:
    """The attempt failed for what it changed, and not for the next fault in the call."""
    if second.fingerprint == first.fingerprint:
        return True
    subject = (second.subject or "").lower()
    wrong, tried = (name.lower().rpartition(".")[2] for name in (first.subject or "", subject))
    is_new_name = bool(subject) and way_of_renaming(wrong, tried) == fix.way
    did_not_start = second.cause in (
        "missing_program",
        "missing_subcommand",
        "missing_tool",
        "rejected_option",
    )
    is_its_own = pieces(subject) <= pieces(_words(read_call(fix.link.call)).lower())
    return not fix.is_retry and (is_new_name or (did_not_start and is_its_own))


def _words(reading: Reading) -> str:
    if isinstance(reading, ShellCall) and reading.commands:
        return " ".join(command.typed for command in reading.commands)
    return reading.text or " ".join((reading.call.tool, *(leaf.value for leaf in reading.targets)))


def _operands(reading: Reading) -> str:
    """The files and records that a repair may be aimed at, and that differ from run to run."""
    if isinstance(reading, ShellCall):
        return " ".join(
            word for command in reading.commands for word in command.operands if "." in word or "/" in word
        )
    return " ".join(leaf.value for leaf in reading.targets)
