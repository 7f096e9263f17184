"""Finds what put a failure right: the later call that did the same job, and any repair that it needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hark.domain.runs import Call, Failure, FailureKind, Step
from hark.learning import files
from hark.learning.blame import CLEAR_KINDS, lacks_module
from hark.learning.calls.arguments import words
from hark.learning.effects import aims, does_something, edits, only_looks, way_of
from hark.learning.failures import is_refusal, is_unfinished_work
from hark.learning.identity import changes_identity
from hark.learning.links import Change, Link, link_between
from hark.learning.reading import Reading, provision_key
from hark.learning.safety import is_safe

_MOST_REPAIRS = 3


class Seen(NamedTuple):
    step: Step
    reading: Reading


@dataclass(frozen=True)
class Fix:
    link: Link
    repairs: tuple[Seen, ...]
    worked: Seen

    @property
    def calls(self) -> tuple[Call, ...]:
        """Of a script, only the command that did the job and those that set the scene for it."""
        reading, command = self.worked.reading, self.link.command
        last = reading.call
        if command and not (command.stdin or command.piped) and self.link.change is not Change.RETRY:
            before = reading.commands[: reading.commands.index(command)]
            needed = [*(other for other in before if other.prepares or other.name == "cd"), command]
            if len(needed) < len(reading.commands):
                last = reading.with_text(" && ".join(other.source for other in needed))
        return (*(repair.step.call for repair in self.repairs), last)


@dataclass(frozen=True)
class Sequel:
    """What a run did about a failure."""

    fix: Fix | None = None
    # The ways that it tried in vain.
    failed_ways: tuple[str, ...] = ()


def follow(failed: Seen, failure: Failure, later: Sequence[Seen]) -> Sequel:
    between: list[Seen] = []
    failed_ways: list[str] = []
    fixes: list[Fix] = []
    for seen in later:
        if seen.step.failure and is_refusal(seen.step.failure):
            # Anything that works from here on may be a way round the refusal.
            break
        link = link_between(failed.reading, failure, seen.reading, is_next=not between)
        repairs = _repairs(failed.reading, failure, link, between) if link else ()
        if link and repairs and link.change is Change.RETRY:
            link = replace(link, way=way_of(repairs[-1].reading))
        if link and seen.step.failure:
            if is_unfinished_work(seen.step.failure):
                # The tests ran, so the run was not stuck.
                failed_ways.clear()
            elif link.way and _fails_by_itself(failure, link, seen.step.failure):
                failed_ways.append(link.way)
        elif link:
            fixes.append(Fix(link, repairs, seen))
            # Another tool may only be a step on the way back to this one.
            if seen.step.call.tool == failed.step.call.tool and not link.is_partial:
                break
        if not seen.step.failure:
            between.append(seen)
    fix = min(fixes, key=lambda fix: _rank(fix, failed), default=None)
    return Sequel(fix if fix and _is_teachable(fix, failed, failure, between) else None, tuple(failed_ways))


def _rank(fix: Fix, failed: Seen) -> tuple[bool, ...]:
    is_elsewhere = fix.worked.step.call.tool != failed.step.call.tool
    return fix.link.is_partial, is_elsewhere or fix.link.change is Change.VALUE


def _is_teachable(fix: Fix, failed: Seen, failure: Failure, between: list[Seen]) -> bool:
    if fix.link.change is Change.RETRY and not fix.repairs:
        return False
    if any(any(files.code_left(repair.reading, ok=True).values()) for repair in fix.repairs):
        # The code that it wrote was for its own task.
        return False
    before = [seen for seen in between if seen.step.number < fix.worked.step.number]
    if not all(is_safe(seen.step.call) for seen in (*before, fix.worked)):
        return False
    if failure.kind is FailureKind.DENIED and any(
        changes_identity(failed.reading, seen.reading) for seen in (*before, fix.worked)
    ):
        return False
    # After an edit, nobody can say that it was the change of command that helped.
    is_vague = bool(failed.reading.script_name) and failure.kind is FailureKind.UNKNOWN
    return not (is_vague and any(edits(seen.reading) for seen in (*before, fix.worked)))


def _fails_by_itself(first: Failure, link: Link, second: Failure) -> bool:
    """The attempt failed for what it changed, and not for the next fault in the call."""
    if second.kind is FailureKind.TRANSIENT:
        return False
    if link.change is Change.RETRY:
        return second.fingerprint == first.fingerprint
    subject = re.split(r"[./]", (second.subject or "").lower())
    if link.change is Change.RENAME and second.subject:
        return re.split(r"[./]", link.names[1].lower())[-1] == subject[-1]
    return link.change is not Change.DETOUR or second.kind in CLEAR_KINDS


def _repairs(failed: Reading, failure: Failure, link: Link, between: list[Seen]) -> tuple[Seen, ...]:
    """The steps without which the later call would not have worked."""
    if link.change is not Change.RETRY:
        needed = {provision_key(word) for word in link.command.entry} if link.command else set()
        # The folder that the program is in, such as a new virtual environment.
        needed |= {provision_key(link.command.program.split("/bin/")[0])} if link.command else set()
        needed |= {provision_key(failure.subject or "")} if lacks_module(failure) else set()
        return tuple(seen for seen in between if needed & seen.reading.provides)[-1:]
    wanted = provision_key(failure.subject or "")
    if providers := [seen for seen in between if wanted in seen.reading.provides]:
        return (providers[-1],)
    acts = [seen for seen in between if does_something(seen.reading)]
    if failed.text_name:
        acts = [seen for seen in acts if not only_looks(seen.reading) and not _experiments(seen.reading)]
        installers = [seen for seen in acts if any(command.installs for command in seen.reading.commands)]
        acts = installers or ([] if any(edits(seen.reading) for seen in acts) else acts)
    else:
        said = set(words(failure.fingerprint))
        named = [seen for seen in acts if said.intersection(words(seen.step.call.tool))]
        related = [seen for seen in named or acts if aims(seen.reading) & aims(failed)]
        acts = related or named or [seen for seen in acts if not only_looks(seen.reading)]
    return tuple(acts) if len(acts) <= _MOST_REPAIRS else ()


def _experiments(reading: Reading) -> bool:
    return any(command.inline_code for command in reading.commands)
