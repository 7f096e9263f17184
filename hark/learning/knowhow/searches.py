"""Which of a run's attempts ended a search, and how many calls that search took."""

import re
from functools import cached_property

from hark.domain.runs import Call
from hark.learning.calls import Activity
from hark.learning.calls.arguments import INCIDENTAL
from hark.learning.knowhow import effort
from hark.learning.knowhow.jobs import Attempt, Role
from hark.learning.knowhow.placeholders import is_position, pieces_of
from hark.learning.knowhow.record import Record
from hark.learning.outcomes import Status

NEAR = 10
_LEAST_TRIES = 3
_VERDICT = re.compile(r"(?i)pass|\bok\b|success|tests? run|build")


class Search:
    def __init__(self, record: Record) -> None:
        self._record, self._attempts = record, record.attempts
        self._last_of = {each.purpose: each for each in self._attempts}
        self._done = [each for each in self._attempts if each.job and self.ran(each)]
        self._last_step = self._done[-1].step if self._done else 0

    def ran(self, attempt: Attempt) -> bool:
        """Tests that fail were still run the right way, if the run looked for no other."""
        is_check = attempt.command is not None and attempt.command.activity is Activity.BUILDS
        if attempt.status is Status.WORKED or not is_check or attempt is not self._last_of[attempt.purpose]:
            return attempt.status is Status.WORKED
        if attempt.status is Status.FAILED:
            return effort.finds_fault(attempt.reading)
        return _printed_its_verdict(attempt)

    def ends_question(self, attempt: Attempt) -> bool:
        is_last = attempt.step == self._last_step and self._record.task.is_question
        return is_last or attempt is self.checked_answer

    @cached_property
    def checked_answer(self) -> Attempt | None:
        """The last computation but one, if the last only checks it, and so has fewer of the task's values."""
        last_two = self._done[-2:]
        computations = [each for each in last_two if each.role is Role.ANSWER and each.purpose != "Call"]
        if len(computations) < 2 or not self._record.task.is_question:
            return None
        answer, check = (
            sum("<" in piece.text and bool(piece.name) for piece in pieces_of(each.text, self._record.task))
            for each in last_two
        )
        return last_two[0] if answer > check else None

    def is_detour(self, attempt: Attempt) -> bool:
        """Runs that search alike try the same things in vain, which does not make those a routine."""
        is_on_the_way = attempt.purpose in ("Run", "Request", "Query") and not self.ends_question(attempt)
        return is_on_the_way and self._answer_was_sought

    @cached_property
    def _answer_was_sought(self) -> bool:
        return any(self.ends_question(each) and self.cost(each) for each in self._done[-3:])

    def cost(self, attempt: Attempt, *, corrected: bool = False) -> int:
        """The calls spent on the way to it, if it came of a search."""
        record = self._record
        efforts = {number: spent for number, spent in record.efforts.items() if number < attempt.step}
        if attempt.purpose == "Call":
            efforts = {
                n: spent
                for n, spent in efforts.items()
                if not effort.is_about_files(record.readings[n].reading)
            }
        # A run that changes files searches them for its task's sake, and its last call answers nothing.
        is_question, is_last = record.task.is_question, self.ends_question(attempt)
        is_routine = attempt.role is not Role.ANSWER and attempt.purpose != "Run"
        ended_search = is_last or (is_question and is_routine)
        near = [spent for number, spent in efforts.items() if number >= attempt.step - NEAR]
        was_sought = is_routine and sum(near) >= effort.STRUGGLE
        is_found = corrected or was_sought or (ended_search and sum(efforts.values()) >= effort.STRUGGLE)
        # What a run only passed through on its way to the answer spares the next one little.
        is_waypoint = is_question and not corrected and not is_last and attempt.purpose == "Request"
        spent = 1 if is_waypoint else len(efforts) if is_question else len(near)
        tries = self._tries_before(attempt)
        return max(1, spent, tries) if is_found or tries else 0

    def _tries_before(self, attempt: Attempt) -> int:
        """A search that no error or manual gives away, as when a call prints nothing and is tried anew."""
        if attempt.purpose == "Call":
            earlier = (
                each for each in self._attempts if each.job == attempt.job and each.step < attempt.step
            )
            call = attempt.reading.reading.call
            return sum(_adds_arguments(each.reading.reading.call, call) for each in earlier)
        if not (attempt.pipeline and self.ends_question(attempt)):
            return 0
        tried = {each.step for each in self._attempts if each.job == attempt.job or each.purpose == "Request"}
        tries = sum(
            number < attempt.step and (number in tried or effort.is_groping(step))
            for number, step in self._record.readings.items()
        )
        return tries if tries >= _LEAST_TRIES else 0


def _printed_its_verdict(attempt: Attempt) -> bool:
    """A filter may hide its errors, but the call ends with a search for its verdict, which found one."""
    whole = attempt.pipeline and attempt.pipeline.filtered
    if not whole or attempt.reading.status is not Status.WORKED:
        return False
    last = whole.commands.get(len(attempt.reading.statuses) - 1)
    if last is None or last.name not in ("grep", "egrep", "rg") or "-v" in last.flags:
        return False
    return any(map(_VERDICT.search, last.arguments))


def _adds_arguments(earlier: Call, later: Call) -> bool:
    """The same call with more said, and not just its next page."""
    added = later.arguments.keys() - earlier.arguments.keys()
    is_kept = all(later.arguments.get(name) == value for name, value in earlier.arguments.items())
    return is_kept and any(not is_position(name) and not INCIDENTAL.match(name) for name in added)
