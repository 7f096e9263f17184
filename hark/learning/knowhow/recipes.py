"""The recipes that one run bears out, and those that let it down."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from hark.domain.knowhow import Line, Piece, Recipe, Stance, Testimony, Usage
from hark.learning import trust
from hark.learning.calls import Activity, ShellCall
from hark.learning.calls.arguments import short_hash
from hark.learning.knowhow import effort
from hark.learning.knowhow.jobs import Attempt, Role, operands_of
from hark.learning.knowhow.pipelines import Pipeline
from hark.learning.knowhow.placeholders import (
    Slot,
    operand_name,
    pieces_of,
    without_dates,
    words_of,
)
from hark.learning.knowhow.record import Record, names_in, things_in
from hark.learning.knowhow.searches import NEAR, Search
from hark.learning.outcomes import Status
from hark.redaction.personal import mask_personal

_MOST_JOBS = 16
_MOST_SET_UP = 8
_LOOKS_BACK = 60
# A recipe is never cut short, so a longer one is not kept.
_LONGEST = 1_200
_INCOMPLETE = re.compile(r"\[not sent: |\[\.\.\. |characters (?:omitted|cut|in all)")


def recipe_testimony(record: Record, user: str | None) -> list[Testimony]:
    by_job: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, attempt in enumerate(record.attempts):
        if attempt.role not in (Role.SCENE, Role.SEQUEL):
            by_job[attempt.job].append(place)
    reader = _Reader(record, user)
    # From the end, so that a job claims its set-up before that could become a recipe of its own.
    latest = sorted(by_job.values(), key=max, reverse=True)[:_MOST_JOBS]
    return [found for places in latest if (found := reader.testimony(places))]


class _Reader:
    def __init__(self, record: Record, user: str | None) -> None:
        self.record, self.attempts, self.user = record, record.attempts, user
        self.used_as_set_up: set[str] = set()
        self.search = Search(record)

    def key(self, attempt: Attempt) -> str:
        return "j" + short_hash(self.user or "", *attempt.job, *attempt.choices)

    def testimony(self, places: Sequence[int]) -> Testimony | None:
        worked = [place for place in places if self.search.ran(self.attempts[place])]
        failed = [place for place in places if self._was_obstructed(self.attempts[place])]
        if not worked:
            return (
                self._setback(failed[-1])
                if failed and effort.condemns(self.attempts[failed[-1]].reading)
                else None
            )
        if self.attempts[worked[-1]].text in self.used_as_set_up:
            return None
        corrected = next((place for place in worked if failed and place > failed[-1]), None)
        # What a run does last with a job is often narrowed to its task, unless that is how it answered.
        last = self.attempts[worked[-1]]
        is_answer = last.purpose in ("Query", "Request", "Call") or self.search.ends_question(last)
        first = worked[-1] if is_answer else worked[0] if corrected is None else corrected
        first = next((place for place in worked if self.attempts[place] is self.search.checked_answer), first)
        others = [place for place in reversed(worked) if place != first and place > max(failed, default=-1)]
        for place in (first, *others[:2]):
            if recipe := self._recipe(place, [each for each in failed if each < place]):
                return Testimony(
                    Stance.WORKED, self.attempts[place].step, recipe, self.key(self.attempts[place])
                )
        return None

    def _was_obstructed(self, attempt: Attempt) -> bool:
        """In a run that changes no code, the code is not what makes a check fail and then pass."""
        is_doubtful = effort.is_doubtful(attempt.reading) and not self.record.task.files
        return attempt.status is Status.FAILED and (is_doubtful or effort.is_obstacle(attempt.reading))

    def _setback(self, place: int) -> Testimony:
        attempt = self.attempts[place]
        later = (each for each in self.attempts[place + 1 :] if each.step <= attempt.step + NEAR)
        instead = next(
            (each for each in later if each.purpose == attempt.purpose and self.search.ran(each)), None
        )
        usage = Usage(
            self._tried(place), self.key(instead) if instead else "", local=effort.is_local(attempt.reading)
        )
        return Testimony(Stance.FAILED, attempt.step, usage, self.key(attempt))

    def _tried(self, place: int) -> tuple[str, ...]:
        texts = (self.attempts[at].text for at in (*self._set_up(place, []), place))
        return tuple(sorted(words_of("\n".join(texts))))

    def _recipe(self, place: int, failed: Sequence[int]) -> Recipe | None:
        attempt = self.attempts[place]
        set_up = self._set_up(place, failed)
        lines = list(self._lines([*(self.attempts[at] for at in set_up), attempt, *self._sequels(place)]))
        whole = "\n".join(line.text for line in lines)
        if len(whole) > _LONGEST or _INCOMPLETE.search(whole):
            return None
        self.used_as_set_up.update(self.attempts[at].text for at in set_up)
        reading = attempt.reading.reading
        named = f"{reading.call.tool} {whole}".lower()
        return Recipe(
            purpose=attempt.purpose,
            tool="" if isinstance(reading, ShellCall) else reading.call.tool,
            lines=tuple(lines),
            subjects=tuple(
                sorted({*names_in(whole), *(name for name in things_in(reading) if name in named)})
            ),
            cost=self.search.cost(attempt, corrected=bool(failed)),
            failed_with=self._tried(failed[0]) if failed else (),
            routine=attempt.purpose != "Call"
            and (attempt.role is not Role.ANSWER or attempt.purpose == "Query")
            and not self.search.is_detour(attempt),
            found_fault=attempt.status is Status.FAILED,
        )

    def _set_up(self, place: int, failed: Sequence[int]) -> list[int]:
        """The earlier attempts that it depends on, in order."""
        attempt = self.attempts[place]
        if attempt.pipeline is None:
            return []
        needed, kept = set(attempt.pipeline.takes), list[int]()
        for at in reversed(range(max(0, place - _LOOKS_BACK), place)):
            earlier = self.attempts[at]
            is_repeat = any(
                other.text == earlier.text or (other.job and other.job == earlier.job)
                for other in map(self.attempts.__getitem__, kept)
            )
            # The rest of a call that got as far as its job did its part, whether or not that shows.
            did_its_part = earlier.status is Status.WORKED or (
                earlier.step == attempt.step and earlier.status is Status.UNKNOWN
            )
            if earlier.pipeline is None or not did_its_part or is_repeat:
                continue
            if (earlier.job == attempt.job and earlier.step != attempt.step) or len(kept) == _MOST_SET_UP:
                continue
            assigned = earlier.pipeline.gives
            # A variable that an error asked for lasts, in a shell that does, from the call that exported it.
            if any(failure.subject in assigned for _, failure, _ in self.record.condemned):
                needed |= {
                    name
                    for name in assigned
                    if f"{name}=" not in attempt.text
                    and not any(name in self.attempts[other].text for other in kept)
                }
            is_between = bool(failed) and at > failed[0]
            # If the same call then worked, something in between must have mended it.
            is_repair = is_between and (
                earlier.role is not Role.ROUTINE or self.attempts[failed[-1]].text == attempt.text
            )
            if assigned & needed or _is_needed(
                earlier,
                attempt,
                is_last=not kept,
                is_repair=is_repair,
                is_chained=self._is_chained(at, place),
            ):
                kept.append(at)
                needed = needed - assigned | earlier.pipeline.takes
        return kept[::-1]

    def _is_chained(self, first: int, last: int) -> bool:
        """The last runs only if the first has worked: `a && b`."""
        chain = self.attempts[first : last + 1]
        heads = [next(iter(each.pipeline.commands.values()), None) for each in chain[1:] if each.pipeline]
        return chain[0].step == chain[-1].step and all(head and head.joined_by == "&&" for head in heads)

    def _sequels(self, place: int) -> list[Attempt]:
        """What its call goes on to make of its answer."""
        return list(takewhile(lambda later: later.role is Role.SEQUEL, self.attempts[place + 1 :]))

    def _lines(self, attempts: Sequence[Attempt]) -> Iterator[Line]:
        folder = "."
        script: list[str] = []
        for attempt in attempts:
            if attempt.pipeline is None:
                held = trust.why_call_held(attempt.reading.reading.call, self.record.trust)
                yield self._line(attempt.text, held, ())
                continue
            first = next(iter(attempt.pipeline.commands.values()), None)
            if first and first.directory != folder:
                yield Line((Piece(f"cd {without_dates(_way(folder, first.directory))}"),))
                folder = first.directory
            pipeline = attempt.pipeline
            held = self._held(script, pipeline)
            # A filter that would be held is not worth holding the request for.
            if (
                held
                and not self._held(script, shorter := pipeline.first_stages(1))
                and attempt.purpose == "Request"
            ):
                pipeline, held = shorter, None
            script.append(pipeline.text)
            yield self._line(pipeline.text, held, list(self._slots(attempt, pipeline)))

    def _held(self, before: Sequence[str], pipeline: Pipeline) -> "trust.Hold | None":
        def holds(parts: Sequence[str]) -> list[trust.Hold]:
            # A script that only defines a function has no command, and would count as unreadable.
            found = trust.why_commands_held("\n".join([*parts, "true"]), self.record.trust)
            return [hold for _, hold in found if hold]

        with_it = holds([*before, pipeline.text])
        return with_it[-1] if len(with_it) > len(holds(before)) else None

    def _slots(self, attempt: Attempt, pipeline: Pipeline) -> Iterator[Slot]:
        command = attempt.command
        if command not in pipeline.commands.values() or command is None or attempt.purpose == "Query":
            return
        searches = (each for each in pipeline.commands.values() if each.piped and "grep" in each.name)
        operands = (found for each in (command, *searches) for found in operands_of(each, self.record.task))
        for word, option in operands:
            start = word.start - pipeline.start + word.text.find(word.value)
            if "://" not in word.value and word.value in word.text:
                yield Slot(start, start + len(word.value), option or operand_name(word.value), not option)

    def _line(self, text: str, held: "trust.Hold | None", slots: Sequence[Slot]) -> Line:
        pieces = pieces_of(text, self.record.task, slots)
        if mask_personal(whole := "".join(piece.text for piece in pieces)) != whole:
            pieces = pieces_of(mask_personal(whole), self.record.task)
        return Line(pieces, held.value if held else "")


def _is_needed(
    earlier: Attempt, attempt: Attempt, *, is_last: bool, is_repair: bool, is_chained: bool
) -> bool:
    """Apart from a variable that is used by name."""
    assert earlier.pipeline is not None
    commands = list(earlier.pipeline.commands.values())
    if earlier.pipeline.function or all(not each.program or each.writes for each in commands):
        return False
    if commands[0].name == "sleep":
        return earlier.step == attempt.step and is_last
    changes_shell = all(each.activity is Activity.PREPARES for each in commands)
    if changes_shell:
        # A call that does its own work sets its own scene: another's lasts only if that was its purpose.
        return earlier.step == attempt.step or earlier.reading.reading.activity <= Activity.LOOKS
    if earlier.role is Role.SET_UP and (earlier.step == attempt.step or earlier.starts_something):
        return True
    if is_chained and earlier.purpose == "Run" and earlier.role is Role.ROUTINE and not _only_looks(earlier):
        return True
    makes_something = earlier.role in (Role.SET_UP, Role.SCENE) or earlier.purpose in ("Build", "Run")
    return is_repair and makes_something and earlier.role is not Role.ANSWER and not _only_looks(earlier)


def _only_looks(attempt: Attempt) -> bool:
    return attempt.command is not None and attempt.command.only_looks


def _way(start: str, end: str) -> str:
    is_apart = end[:1] in "/~$" and not end.startswith(f"{start}/")
    way = (
        end
        if is_apart or start[:1] in "~$" or (start[:1] == "/") != (end[:1] == "/")
        else posixpath.relpath(end, start)
    )
    return way if way[:1] in "~$" else shlex.quote(way)
