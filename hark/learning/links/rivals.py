"""Whether a run gave up a call that had seemed to cure a failure, and tried again.

A call can succeed and be of no use: it lists what there is, or finds nothing. Its output may not have been
sent, but the run shows it by coming back to the failed call without that change.
"""

from enum import Enum, auto

from hark.learning.calls import Command, Reading, ShellCall
from hark.learning.calls.arguments import spelling
from hark.learning.edits.pieces import pieces
from hark.learning.links.link import Link
from hark.learning.outcomes import Status, StepReading


class Rivalry(Enum):
    # The later call keeps more of the failed one.
    CLOSER = auto()
    # It keeps as much, so it may also be the run's next question.
    AS_CLOSE = auto()


def rivalry(failed: Reading, link: Link, worked: Reading, later: StepReading) -> Rivalry | None:
    """`worked` is the step in which `link` was found."""
    if not (isinstance(failed, ShellCall) and isinstance(worked, ShellCall)):
        is_same_tool = later.status is Status.WORKED and later.reading.call.tool == failed.call.tool
        return _compared(_said(failed), _said(worked), _said(later.reading)) if is_same_tool else None
    if link.old is None or link.new is None or not isinstance(later.reading, ShellCall):
        return None
    old, new = failed.commands[link.old], worked.commands[link.new]
    # A cure in the scene, such as a variable, may last without being made again.
    if _words(old) == _words(new):
        return None
    found = (
        _compared(_words(old), _words(new), _words(each))
        for each, status in zip(later.reading.commands, later.statuses, strict=True)
        if status is Status.WORKED and each.program == old.program and each.activity is old.activity
    )
    return next(filter(None, found), None)


def words_kept(failed: Reading, later: Reading) -> set[str]:
    return _said(failed) & _said(later)


def _compared(failed: set[str], first: set[str], second: set[str]) -> Rivalry | None:
    added = first - failed
    if (added and added <= second) or not first & failed <= second:
        return None
    if first & failed < second & failed:
        return Rivalry.CLOSER
    return Rivalry.AS_CLOSE if added and second - failed else None


def _words(command: Command) -> set[str]:
    return pieces(" ".join(word.text for word in command.words).lower())


def _said(reading: Reading) -> set[str]:
    return pieces((reading.text or spelling(reading.call.arguments)).lower())
