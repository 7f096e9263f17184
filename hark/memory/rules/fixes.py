"""Finds what put a failure right: the later call that did the same job, and any repair that it needed."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import StrEnum
from typing import NamedTuple

from hark.domain.runs import Failure, FailureKind, Step
from hark.memory.rules import shell
from hark.memory.rules.arguments import words
from hark.memory.rules.blame import CLEAR_KINDS, culprit, failing_command
from hark.memory.rules.failures import is_refusal
from hark.memory.rules.reading import Facet, Reading, installs, provision_key
from hark.memory.rules.safety import is_safe

_READS = frozenset("get read list search find view show describe glob grep ls lookup stat info".split())
_CHANGES = frozenset("write edit update create set put add save modify patch insert send post".split())
_SEARCHES = frozenset("list search glob grep ls stat info".split())
_IDENTITY = re.compile(r"(?i)user(?:name)?$|role|token|credential|profile|api_?key|auth|password")


class Seen(NamedTuple):
    step: Step
    reading: Reading


class Change(StrEnum):
    RETRY = "retry"  # the same call, after a repair
    RENAME = "rename"  # another name for the subject
    METHOD = "method"  # another tool, program or form of call, for the same target
    VALUE = "value"  # other values, which suit this call alone
    DETOUR = "detour"  # whatever came next; believed only when runs agree on it


@dataclass(frozen=True)
class Link:
    """How a later call does the failed one's job."""

    change: Change
    # Equal in runs that took the same way.
    way: str
    # For a rename: the wrong name and the right one.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fix:
    link: Link
    repairs: tuple[Seen, ...]
    worked: Seen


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
        link = _link(failed.reading, failure, seen.reading, is_next=not between)
        if link and link.change is Change.RETRY:
            repairs = _repairs(failed.reading, failure, between)
            link = replace(link, way=_way(repairs[-1].reading)) if repairs else link
        else:
            repairs = ()
        if seen.step.failure:
            if link and link.way and _fails_by_itself(failure, link, seen.step.failure):
                failed_ways.append(link.way)
            continue
        if link:
            fixes.append(Fix(link, repairs, seen))
            # Another tool may only be a step on the way back to this one.
            if seen.step.call.tool == failed.step.call.tool and link.change is not Change.DETOUR:
                break
        between.append(seen)
    fix = _best(fixes, failed)
    return Sequel(fix if fix and _is_teachable(fix, failed, failure, between) else None, tuple(failed_ways))


def _best(fixes: list[Fix], failed: Seen) -> Fix | None:
    def rank(fix: Fix) -> tuple[bool, bool]:
        is_elsewhere = fix.worked.step.call.tool != failed.step.call.tool
        return fix.link.change is Change.DETOUR, is_elsewhere or fix.link.change is Change.VALUE

    return min(fixes, key=rank, default=None)


def _is_teachable(fix: Fix, failed: Seen, failure: Failure, between: list[Seen]) -> bool:
    if fix.link.change is Change.RETRY and not fix.repairs:
        return False
    before = [seen for seen in between if seen.step.number < fix.worked.step.number]
    if not all(is_safe(seen.step.call) for seen in (*before, fix.worked)):
        return False
    if failure.kind is FailureKind.DENIED and _identity(fix.worked.reading) - _identity(failed.reading):
        return False
    # After an edit, nobody can say that it was the change of command that helped.
    is_vague = bool(failed.reading.script_name) and failure.kind is FailureKind.UNKNOWN
    return not (is_vague and any(_edits(seen.reading) for seen in before))


def _fails_by_itself(first: Failure, link: Link, second: Failure) -> bool:
    """The attempt failed for what it changed, and not for the next fault in the call or for a red test."""
    if second.kind is FailureKind.TRANSIENT:
        return False
    if link.change is Change.RETRY:
        return second.fingerprint == first.fingerprint
    subject = re.split(r"[./]", (second.subject or "").lower())[-1]
    if link.change is Change.RENAME:
        return not subject or link.names[1].lower().endswith(subject)
    return second.kind in CLEAR_KINDS or not link.way.startswith("$")


def _link(failed: Reading, failure: Failure, later: Reading, is_next: bool) -> Link | None:
    if later.exact == failed.exact:
        return Link(Change.RETRY, "")
    if failed.statement and later.statement:
        link = _sql_link(failed, failure, later)
    elif failed.script_name and later.script_name:
        command = failing_command(failed, failure)
        links = (_shell_link(command, failure, other) for other in later.commands) if command else ()
        link = next((link for link in links if link), None)
        if link is None and failed.text == later.text:
            return Link(Change.METHOD, _way(later))
        return link
    elif failed.call.tool == later.call.tool:
        return _argument_link(failed, failure, later)
    else:
        link = _tool_link(failed, later)
    is_detour = is_next and failure.kind in CLEAR_KINDS and not failed.script_name and _does_something(later)
    return link or (Link(Change.DETOUR, _way(later)) if is_detour and _is_same_job(failed, later) else None)


def _sql_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old, new = failed.statement, later.statement
    if not old or not new or old.verb != new.verb or (new.is_lookup and not old.is_lookup):
        return None
    blamed = culprit(failed, failure)
    if blamed and any(feature.key == blamed.key for feature in later.features):
        return Link(Change.RETRY, "")
    pairs = dict(renames(failed, later))
    wrong = blamed.names[0].rpartition(".")[2] if blamed else ""
    right = pairs.get(wrong)
    said = [
        {token.text for token in statement.tokens if token.is_name or token.text[:1] in "'0123456789"}
        for statement in (old, new)
    ]
    shared = len(said[0] & said[1]) + sum(_resemble(*pair) for pair in pairs.items())
    is_only_change = (
        len(old.tokens) == len(new.tokens) and len(pairs) == 1 and failure.kind is FailureKind.MISSING
    )
    if right and (shared or is_only_change):
        return Link(Change.RENAME, right, (wrong, right))
    is_peek = not new.columns and not new.functions and bool(old.columns)
    if shared and not is_peek and (blamed or 2 * shared >= len(said[0])):
        return Link(Change.METHOD if blamed else Change.VALUE, _way(later))
    return None


def renames(failed: Reading, later: Reading) -> list[tuple[str, str]]:
    """The names that stand in each other's place in two statements."""
    if not failed.statement or not later.statement:
        return []
    old, new = failed.statement.tokens[:150], later.statement.tokens[:150]
    matcher = SequenceMatcher(
        None, [token.text for token in old], [token.text for token in new], autojunk=False
    )
    return [
        (one.text, other.text)
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag == "replace" and end - start == new_end - new_start
        for one, other in zip(old[start:end], new[new_start:new_end], strict=True)
        if one.is_name and other.is_name
    ]


def _shell_link(old: shell.Command, failure: Failure, new: shell.Command) -> Link | None:
    subject = posixpath.basename((failure.subject or "").rstrip("/"))
    is_same_setup = (old.program, old.settings, old.directory) == (new.program, new.settings, new.directory)
    is_absent = failure.kind is FailureKind.MISSING and subject in map(posixpath.basename, old.entry)
    if (
        is_same_setup
        and old.entry == new.entry
        and (is_absent or (old.arguments, old.stdin) == (new.arguments, new.stdin))
    ):
        return Link(Change.RETRY, "")
    if (
        _is_viewer(old) != _is_viewer(new)
        or installs(old) != installs(new)
        or new.name in ("cd", "echo", "rm")
    ):
        return None
    if new.name != old.name and (new.name in shell.FILE_MAKERS or new.name in ("git", "chmod")):
        return None
    way = "$ " + " ".join((*new.settings, *map(posixpath.normpath, new.entry)))
    wrong = next((word for word in old.operands if posixpath.basename(word.rstrip("/")) == subject), None)
    if wrong and failure.kind is FailureKind.MISSING:
        moved = (word for word in new.operands if word not in old.operands and _is_same_file(wrong, word))
        right = next(moved, None)
        if right:
            return Link(Change.RENAME, right, (wrong, right))
        return Link(Change.METHOD, way) if wrong in new.operands and old.directory != new.directory else None
    if old.inline_code or new.inline_code:
        is_same_code = old.inline_code == new.inline_code
        return Link(Change.METHOD, way) if is_same_code else None
    if new.interprets and new.entry[-1] in old.operands:
        # A test file that is run as a script usually runs no test, and so succeeds.
        return None
    aims = [
        {_stem(word) for word in (*command.entry[1:], *command.operands)} - {"-m", ""}
        for command in (old, new)
    ]
    if old.entry == new.entry:
        is_same_aim = set(old.operands) <= set(new.operands) or (
            subject and aims[0] & aims[1] - set(old.entry)
        )
        return Link(Change.METHOD, f"{way} {' '.join(new.options)}") if is_same_aim else None
    is_respelled = subject and (
        subject in map(posixpath.basename, new.entry) or _resemble(subject, new.name, 0.8)
    )
    return Link(Change.METHOD, way) if aims[0] & aims[1] or (is_absent and is_respelled) else None


def _argument_link(failed: Reading, failure: Failure, later: Reading) -> Link | None:
    old, new = ({leaf.value for leaf in reading.targets} for reading in (failed, later))
    blamed = culprit(failed, failure)
    if blamed and blamed.names[0] not in new:
        wrong = blamed.names[0]
        is_id = re.search(r"\d{3}", wrong) is not None
        like = (
            name
            for name in sorted(new - old)
            if _is_same_file(wrong, name) or ("/" not in wrong and _resemble(wrong, name))
        )
        if (right := next(like, None)) and not is_id:
            return Link(Change.RENAME, right, (wrong, right))
        return Link(Change.VALUE, _way(later)) if old & new and failure.kind is FailureKind.MISSING else None
    is_same_aim = bool(old & new) or not old
    if failed.shape != later.shape and (is_same_aim or failure.kind is FailureKind.INVALID):
        return Link(Change.METHOD, _way(later))
    if failure.kind is FailureKind.INVALID and failed.shape == later.shape:
        is_same_aim = is_same_aim or any(
            _resemble(one, other) for one, other in zip(sorted(old), sorted(new), strict=False)
        )
    # What is denied for one target and allowed for another has not been put right.
    is_other_target = failure.kind in CLEAR_KINDS and not old <= new and len(old & new) < 2
    return Link(Change.VALUE, _way(later)) if is_same_aim and not is_other_target else None


def _tool_link(failed: Reading, later: Reading) -> Link | None:
    is_shared = not _aims(failed).isdisjoint(_aims(later))
    return Link(Change.METHOD, _way(later)) if is_shared and _is_same_job(failed, later) else None


def _repairs(failed: Reading, failure: Failure, between: list[Seen]) -> tuple[Seen, ...]:
    """The steps that can have made the same call work."""
    wanted = provision_key(failure.subject or "")
    providers = [seen for seen in between if wanted in seen.reading.provides]
    if failed.text_name:
        acts = [seen for seen in between if not _only_looks(seen.reading) and _does_something(seen.reading)]
        installers = [seen for seen in acts if any(map(installs, seen.reading.commands))]
        acts = installers or ([] if any(_edits(seen.reading) for seen in acts) else acts)
    else:
        acts = [seen for seen in between if _does_something(seen.reading)]
        said = set(words(failure.fingerprint))
        named = [seen for seen in acts if said.intersection(words(seen.step.call.tool))]
        related = [seen for seen in named or acts if _aims(seen.reading) & _aims(failed)]
        acts = related or named or [seen for seen in acts if not _only_looks(seen.reading)]
    chosen = providers[-1:] or acts
    return tuple(chosen) if len(chosen) <= 3 else ()


def _way(reading: Reading) -> str:
    if reading.statement:
        return " ".join([reading.statement.verb, *sorted(table for _, table in reading.statement.tables)])
    working = [command for command in reading.commands if not _is_viewer(command)]
    entry = " ".join(working[-1].entry) if working else ""
    return f"{reading.call.tool} {entry or ' '.join(sorted(reading.shape))}"[:200]


def _aims(reading: Reading) -> set[str]:
    names = [leaf.value for leaf in reading.targets] if not reading.text_name else []
    names += [word for command in reading.commands for word in command.operands]
    names += [feature.names[0] for feature in reading.features if feature.facet is Facet.TABLE]
    return {name for name in names if len(name) > 1}


def _is_same_job(failed: Reading, later: Reading) -> bool:
    """Looking at a thing does not do the job of changing it, nor the reverse; nor is a search a read."""
    if _only_looks(later) and (_edits(failed) or (failed.commands and not _only_looks(failed))):
        return False
    if _only_looks(failed) and _edits(later):
        return False
    return _searches(failed) or not _searches(later)


def _searches(reading: Reading) -> bool:
    if reading.commands:
        return all(command.name in ("cd", "ls", "find", "head", "echo") for command in reading.commands[:1])
    if reading.statement:
        return reading.statement.is_lookup
    return not _SEARCHES.isdisjoint(_verbs(reading))


def _only_looks(reading: Reading) -> bool:
    if reading.commands:
        return all(_is_viewer(command) for command in reading.commands)
    if reading.statement:
        return reading.statement.verb == "select" or reading.statement.is_lookup
    return not _READS.isdisjoint(_verbs(reading)) and not _edits(reading)


def _edits(reading: Reading) -> bool:
    if reading.commands:
        return any(
            command.writes or (command.name == "sed" and "-i" in command.options)
            for command in reading.commands
        )
    return not _CHANGES.isdisjoint(_verbs(reading))


def _verbs(reading: Reading) -> list[str]:
    return words(reading.call.tool.rpartition("/")[2].rpartition("__")[2])


def _does_something(reading: Reading) -> bool:
    """Not a note to self, whose only arguments are prose."""
    has_prose = any(isinstance(leaf.value, str) for leaf in reading.leaves) and not reading.targets
    is_plan = not {"think", "todo", "plan"}.isdisjoint(_verbs(reading))
    return bool(reading.text_name) or not (has_prose or is_plan)


def _is_viewer(command: shell.Command) -> bool:
    is_git_view = command.name == "git" and command.entry[-1] in ("diff", "log", "status", "show", "grep")
    return (
        (command.name in shell.VIEWERS or is_git_view)
        and not command.writes
        and not (command.name == "sed" and "-i" in command.options)
    )


def _identity(reading: Reading) -> set[str]:
    settings = {word for command in reading.commands for word in (*command.settings, *command.options)}
    fields = {f"{leaf.name}={leaf.value}" for leaf in reading.leaves}
    return {item for item in settings | fields if _IDENTITY.search(item.partition("=")[0])}


def _stem(path: str) -> str:
    """The same for tests/test_a.py, tests/test_a.py::case and tests.test_a."""
    name = posixpath.basename(path.partition("::")[0].rstrip("/"))
    return re.sub(r"\.[a-z]{1,3}$", "", name).rpartition(".")[2]


def _is_same_file(wrong: str, right: str) -> bool:
    """It is in another folder, or has another extension, or is a module and not a package."""
    one, other = (re.sub(r"(?:/index|/__init__)?\.\w{1,4}$|/$", "", path) for path in (wrong, right))
    return posixpath.basename(one) == posixpath.basename(other) != ""


def _resemble(one: str, other: str, least: float = 0.65) -> bool:
    return SequenceMatcher(None, one[:60].lower(), other[:60].lower()).ratio() >= least
