"""What a step really did. The exit code is one witness, and the output another."""

from dataclasses import dataclass, replace
from enum import StrEnum

from hark.domain.runs import Call, Failure, Result
from hark.formats.printed_errors import own_error, went_to_background
from hark.learning.calls import Reading, ShellCall, read_call
from hark.learning.failures import is_refusal, read_failure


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
    # Also of a refusal, whose status is unknown.
    failure: Failure | None = None
    # The place of the command that failed.
    blamed: int | None = None


def read_step(call: Call, result: Result) -> StepReading:
    reading = read_call(call)
    commands = reading.commands if isinstance(reading, ShellCall) else ()
    unknown = (Status.UNKNOWN,) * len(commands)
    if result.unknown or went_to_background(result.output):
        return StepReading(reading, Status.UNKNOWN, unknown)
    line = own_error(call.arguments, result.output) if result.ok else None
    if result.ok and not line:
        return StepReading(reading, Status.WORKED, (Status.WORKED,) * len(commands))
    failure = read_failure(call, replace(result, output=line or result.output))
    return StepReading(reading, Status.UNKNOWN if is_refusal(failure) else Status.FAILED, unknown, failure)
