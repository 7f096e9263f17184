"""Whether a run gave up a call that had seemed to cure a failure, and tried again.

A call can succeed and be of no use: it lists what there is, or finds nothing. Its output may not have been
sent, but the run shows it by coming back to the failed call without that change.
"""

import re
from enum import Enum, auto

from hark.domain.runs import Failure
from hark.learning.calls import Command, Reading, ShellCall
from hark.learning.calls.arguments import spelling
from hark.learning.edits.pieces import pieces
from hark.learning.links.link import Link
from hark.learning.outcomes import Status, StepReading

_TOKEN = re.compile(r"[\w.@-]+")


class Rivalry(Enum):
    # The later call keeps more of the failed one, or is that call with one other value.
    CLOSER = auto()
    # It keeps as much, so it may also be the run's next question.
    AS_CLOSE = auto()


def rivalry(
    failed: Reading, failure: Failure, link: Link, worked: Reading, later: StepReading
) -> Rivalry | None:
    """`worked` is the step in which `link` was found."""
    if not (isinstance(failed, ShellCall) and isinstance(worked, ShellCall)):
        is_same_tool = later.status is Status.WORKED and later.reading.call.tool == failed.call.tool
        return _compared(failure, *map(_said, (failed, worked, later.reading))) if is_same_tool else None
    if link.old is None or link.new is None or not isinstance(later.reading, ShellCall):
        return None
    old, new = failed.commands[link.old], worked.commands[link.new]
    # A cure in the scene, such as a variable, may last without being made again.
    if _typed(old) == _typed(new):
        return None
    found = (
        _compared(failure, *map(_typed, (old, new, each)))
        for each, status in zip(later.reading.commands, later.statuses, strict=True)
        if status is Status.WORKED and each.program == old.program and each.activity is old.activity
    )
    return next(filter(None, found), None)


def has_other_value(failed: Reading, later: Reading) -> bool:
    """The failed call again, with one value changed."""
    return later.family == failed.family and _differ_in_one(_said(failed), _said(later))


def words_kept(failed: Reading, later: Reading) -> set[str]:
    return pieces(_said(failed)) & pieces(_said(later))


def _compared(failure: Failure, failed: str, first: str, second: str) -> Rivalry | None:
    old, one, other = pieces(failed), pieces(first), pieces(second)
    added = one - old
    if added and added <= other:
        return None
    if _differ_in_one(failed, second) and not _differ_in_one(failed, first):
        return Rivalry.CLOSER
    # What the error is about is not the call's aim.
    aim = old - pieces((failure.subject or "").lower())
    if not one & aim <= other:
        return None
    if one & aim < other & aim:
        return Rivalry.CLOSER
    return Rivalry.AS_CLOSE if added and other - old else None


def _differ_in_one(one: str, other: str) -> bool:
    before, after = _TOKEN.findall(one[:4_000]), _TOKEN.findall(other[:4_000])
    return len(before) == len(after) and sum(map(str.__ne__, before, after)) == 1


def _typed(command: Command) -> str:
    return command.typed.lower()


def _said(reading: Reading) -> str:
    return (reading.text or spelling(reading.call.arguments)).lower()
