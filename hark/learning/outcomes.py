"""What a step really did. The exit code is one witness, and the output another."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import takewhile

from hark.domain.runs import Call, Failure, Result
from hark.formats.printed_errors import likely_error, own_error, went_to_background
from hark.learning.blame import suspects
from hark.learning.calls import Command, PlainCall, Reading, ShellCall, read_call
from hark.learning.failures import read_failure

_NEVER_RAN = ("refused", "cancelled")
_BACKGROUND_ARGUMENTS = ("run_in_background", "is_background", "background")
_SHOWS_ALL = ("head", "tail", "cat", "tee")


class Status(StrEnum):
    WORKED = "worked"
    FAILED = "failed"
    UNKNOWN = "unknown"  # no evidence either way


@dataclass(frozen=True)
class StepReading:
    reading: Reading
    status: Status
    # Of each command of a shell call, in order.
    statuses: tuple[Status, ...] = ()
    # Also of a call that was refused or cancelled, whose status is unknown.
    failure: Failure | None = None
    # The place of the command that failed, if only one can have.
    blamed: int | None = None
    # Of a step whose output only seems to complain: how it reads if it did fail.
    if_failed: "StepReading | None" = None

    @property
    def likely_failure(self) -> Failure | None:
        return (self.if_failed or self).failure


def read_step(call: Call, result: Result) -> StepReading:
    return _read_step(read_call(call), result)


# A step is read when it is stored, and by both the lessons and the know-how of its run.
@lru_cache(maxsize=512)
def _read_step(reading: Reading, result: Result) -> StepReading:
    call = reading.call
    commands = reading.commands if isinstance(reading, ShellCall) else ()
    unknown = (Status.UNKNOWN,) * len(commands)
    is_background = any(call.arguments.get(name) is True for name in _BACKGROUND_ARGUMENTS)
    if result.ok and (is_background or went_to_background(result.output)):
        return StepReading(reading, Status.UNKNOWN, unknown)
    line = _printed_error(reading, result.output) if result.ok else None
    if result.ok and not line:
        if result.unknown or (commands and commands[-1].in_background):
            return StepReading(reading, Status.UNKNOWN, unknown)
        if commands and (line := likely_error({"command": reading.text}, result.output)):
            failed = _failed(reading, read_failure(call, replace(result, output=line)))
            return StepReading(reading, Status.UNKNOWN, unknown, if_failed=failed)
        shown = (_would_show_error(commands, place) for place in range(len(commands)))
        return StepReading(
            reading, Status.WORKED, tuple(Status.WORKED if it else Status.UNKNOWN for it in shown)
        )

    failure = read_failure(call, replace(result, output=line) if line else result)
    # Where a client cannot tell how a call ended, the error that it printed still can.
    if failure.cause in _NEVER_RAN or (result.unknown and not line):
        return StepReading(reading, Status.UNKNOWN, unknown, failure if failure.cause in _NEVER_RAN else None)
    return _failed(reading, failure)


def _failed(reading: Reading, failure: Failure) -> StepReading:
    commands = reading.commands if isinstance(reading, ShellCall) else ()
    places = suspects(reading, failure)
    statuses = [Status.UNKNOWN] * len(commands)
    # The `&&` chain that led to it got that far.
    reached = places[0] if places and failure.cause != "rejected_operator" else 0
    while reached and commands[reached].joined_by == "&&":
        reached -= 1
        statuses[reached] = Status.WORKED if _would_show_error(commands, reached) else Status.UNKNOWN
    if len(places) == 1:
        statuses[places[0]] = Status.FAILED
    return StepReading(
        reading, Status.FAILED, tuple(statuses), failure, places[0] if len(places) == 1 else None
    )


def _printed_error(reading: Reading, output: str) -> str | None:
    shows_a_file = isinstance(reading, PlainCall) and reading.only_looks and reading.paths
    if not output or shows_a_file:
        return None
    return own_error({"command": reading.text} if isinstance(reading, ShellCall) else {}, output)


def _would_show_error(commands: tuple[Command, ...], place: int) -> bool:
    """Had it failed, either the exit status or the output would have said so."""
    command = commands[place]
    if command.in_background or command.conditional or command.joined_by == "||":
        return False
    if command.decisive:
        return True
    readers = list(takewhile(lambda later: later.piped, commands[place + 1 :]))
    following = commands[place + 1 + len(readers) :][:1]
    if re.search(r"2>\s?[^&\s]|&>", command.line) or any(later.joined_by == "||" for later in following):
        return False
    is_filtered = ">/dev/null" in command.line.replace(" ", "") or bool(command.writes)
    return "2>&1" not in command.line or not (is_filtered or any(r.name not in _SHOWS_ALL for r in readers))
