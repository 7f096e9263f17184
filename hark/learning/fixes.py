"""Finds what put a failure right: the later call that did the same job, and any repair that it needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning import provisions
from hark.learning.calls import Activity, PlainCall, Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import words
from hark.learning.causes import Teaches, cause_of
from hark.learning.edits.arguments import without_own_values
from hark.learning.edits.pieces import pieces, way_between
from hark.learning.failures import is_refusal, is_unfinished_work
from hark.learning.links import Link, is_named, link_between
from hark.learning.outcomes import Status, StepReading
from hark.learning.parts import Part

_MOST_REPAIRS = 3


class Seen(NamedTuple):
    """A step of the run that is being learned from."""

    number: int
    step: StepReading
    parts: tuple[Part, ...]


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
    for step in later:
        if step.failure and (is_refusal(step.failure) or step.failure.cause == "unreadable"):
            # Anything that works from here on may be a way round the refusal.
            break
        link = link_between(failed, failure, step.reading, is_next=not between)
        fix = _fix(failed, failure, link, step.reading, between) if link else None
        status = step.status if link is None or link.new is None else step.statuses[link.new]
        if link and status is Status.WORKED:
            fixes += [fix] if fix else []
            # Another tool, or a doubtful change, may only be a step on the way back to this call.
            if step.reading.family == failed.family and (link.sure or not link.way):
                fixes = fixes[-1:] if fix else []
                break
        elif (
            fix and step.failure and status is Status.FAILED and _fails_by_itself(failure, fix, step.failure)
        ):
            failed_ways.append(fix.way)
        if step.status is Status.WORKED:
            between.append(step.reading)
    best = max(fixes, key=lambda fix: (fix.sure, fix.worked.family == failed.family), default=None)
    return Sequel(best, tuple(failed_ways))


def _fix(
    failed: Reading, failure: Failure, link: Link, worked: Reading, between: list[Reading]
) -> Fix | None:
    earlier = worked.commands[: link.new] if isinstance(worked, ShellCall) else ()
    is_edited = isinstance(failed, ShellCall) and (
        any(map(_edits_files, between)) or any(each.edits for each in earlier)
    )
    is_about_the_call = failure.kind is FailureKind.INVALID or failure.cause in (
        "missing_program",
        "missing_subcommand",
    )
    providers = _providers(failure, link, between)
    # After an edit, nobody can say that it was the change of command that helped.
    if is_edited and not (is_about_the_call or providers):
        return None
    steps = providers or ([] if link.way else _acts(failed, failure, between))
    if len(steps) > _MOST_REPAIRS or not (steps or link.way) or any(map(_writes_code, steps)):
        return None
    repairs = tuple(_as_repair(failed, step) for step in steps)
    said = " ".join(read_call(call).text or f"{call.tool} {_values(call)}" for call in repairs)
    own = f"{failed.text} {_values(failed.call)}"
    is_plain = bool(providers) or (
        len(repairs) == 1 and not any(piece[-1].isdigit() for piece in pieces(said) - pieces(own))
    )
    is_explained = (
        failure.kind is not FailureKind.UNKNOWN or is_named(failure, pieces(said.lower())) or bool(link.way)
    )
    # What passes by itself, or was never understood, may have needed no cure.
    is_chance = cause_of(failure).teaches is Teaches.CURES and not (
        repairs and failure.cause == "service_down"
    )
    sure = (link.sure if link.way else is_plain) and is_explained and not is_chance
    if is_unfinished_work(failure) and link.way and not _only_sets_the_scene(failed, link, worked):
        return None
    return Fix(link, repairs, worked, link.way or way_between(_operands(failed, link), said), sure)


def _only_sets_the_scene(failed: Reading, link: Link, worked: Reading) -> bool:
    """Failing tests are not cured by running fewer of them."""
    if (
        not isinstance(failed, ShellCall)
        or not isinstance(worked, ShellCall)
        or link.old is None
        or link.new is None
    ):
        return False
    old, new = failed.commands[link.old], worked.commands[link.new]
    return new.values[-len(old.arguments) - 1 :] == (old.program, *old.arguments)


def _operands(failed: Reading, link: Link) -> str:
    if isinstance(failed, ShellCall):
        return (
            " ".join(word for word in failed.commands[link.old].operands if "." in word or "/" in word)
            if link.old is not None
            else ""
        )
    return _values(failed.call)


def _values(call: Call) -> str:
    return " ".join(str(leaf.value) for leaf in read_call(call).targets)


def _fails_by_itself(first: Failure, fix: Fix, second: Failure) -> bool:
    """The attempt failed for what it changed, and not for the next fault in the call."""
    if second.fingerprint == first.fingerprint:
        return True
    brought = pieces(
        read_call(fix.link.call).text.lower(), _values(fix.link.call).lower(), fix.link.call.tool
    )
    is_about_change = (
        bool(second.subject) and way_between("", (second.subject or "").rpartition(".")[2].lower()) == fix.way
    )
    is_start = second.cause in ("missing_program", "missing_subcommand", "missing_tool", "rejected_option")
    return not fix.is_retry and (
        is_about_change or (is_start and pieces((second.subject or "").lower()) <= brought)
    )


def _providers(failure: Failure, link: Link, between: list[Reading]) -> list[Reading]:
    """The step that installed or made what was missing, or the program that then worked."""
    needed = {provisions.key_of(failure.subject)} if failure.subject and not link.way else set()
    worked = read_call(link.call)
    if link.way and isinstance(worked, ShellCall):
        for command in worked.commands:
            # The folder that the program is in, such as a new virtual environment.
            named = (*command.entry, *command.operands[: command.activity is Activity.PREPARES])
            needed.update(provisions.key_of(word.split("/bin/")[0]) for word in named)
        needed.update([provisions.key_of(failure.subject or "")] * (failure.cause == "missing_module"))
    return [step for step in between if needed & provisions.made(step) and not _writes_code(step)][-1:]


def _acts(failed: Reading, failure: Failure, between: list[Reading]) -> list[Reading]:
    """The steps that may be why the same call then worked."""
    if isinstance(failed, ShellCall | SqlCall):
        acts: list[Reading] = [
            step for step in between if isinstance(step, ShellCall | SqlCall) and _does_something(step)
        ]
        return [step for step in acts if step.activity is Activity.INSTALLS] or acts
    said, aims = set(words(failure.fingerprint)), {leaf.value for leaf in failed.targets}
    others = [step for step in between if step.family != failed.family]
    named = [step for step in others if said.intersection(words(step.call.tool)) - {"file", "not"}]
    related = [step for step in named or others if aims.intersection(leaf.value for leaf in step.targets)]
    return (
        related[-1:]
        or ([] if aims and named and named[0].only_looks else named)
        or [step for step in others if _does_something(step)]
    )


def _does_something(step: Reading) -> bool:
    if not isinstance(step, ShellCall):
        return not step.only_looks
    places = range(len(step.commands))
    return not step.commands or any(
        step.activity_of(at) is not Activity.LOOKS and not step.commands[at].inline_code for at in places
    )


def _as_repair(failed: Reading, step: Reading) -> Call:
    """Of a script, the stretch that does something."""
    if not isinstance(step, ShellCall):
        # How much of a thing the run looked at was its own affair.
        given = {
            name: value
            for name, value in step.call.arguments.items()
            if not (step.only_looks and type(value) is int and name not in failed.call.arguments)
        }
        return (
            step.call
            if isinstance(step, SqlCall)
            else without_own_values(failed.call, replace(step.call, arguments=given))
        )
    acts = [at for at, command in enumerate(step.commands) if not command.only_looks]
    if not acts or any(each.nested or each.heredoc for each in step.commands) or "(" in step.text:
        return step.call
    first = acts[0]
    while step.commands[first].piped:
        first -= 1
    return replace(step.with_text(step.text[step.commands[first].start : step.commands[acts[-1]].end]))


def _edits_files(step: Reading) -> bool:
    if isinstance(step, ShellCall):
        return any(command.edits for command in step.commands)
    return isinstance(step, PlainCall) and step.activity is Activity.WRITES


def _writes_code(step: Reading) -> bool:
    """What a run writes into a file is for its own task."""
    return _edits_files(step) and (
        not isinstance(step, PlainCall)
        or (
            any(not isinstance(leaf.value, str) or leaf not in step.targets for leaf in step.leaves)
            and bool(step.paths)
        )
    )
