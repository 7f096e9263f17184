"""A run as know-how reads it: each step once, with its attempts at jobs."""

import posixpath
from collections.abc import Sequence
from functools import cached_property

from hark.domain.runs import Step
from hark.formats.terms import terms_of
from hark.learning import trust
from hark.learning.calls import Activity, PlainCall, Reading, ShellCall, SqlCall
from hark.learning.calls.arguments import INCIDENTAL
from hark.learning.knowhow import effort
from hark.learning.knowhow.jobs import Attempt, attempts_of
from hark.learning.knowhow.placeholders import Task
from hark.learning.outcomes import Status, StepReading, read_step

_MOST_NAMES = 40
_LONGEST_TEXT = 4_000


class Record:
    def __init__(self, task: str, steps: Sequence[Step]) -> None:
        self.steps = steps
        # What follows a refusal may be a way round it.
        trusted = list(trust.before_any_way_round(steps))
        self.readings = {step.number: read_step(step.call, step.result) for step in trusted}
        read = list(self.readings.values())
        opening = text_of(read[0].reading) if len(read) > 1 and read[0].failure else ""
        self.task = Task(task, *_files_changed(read), opening)
        self.trust = trust.Context.of(task, trusted)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [
            each for number, step in self.readings.items() for each in attempts_of(number, step, self.task)
        ]

    @cached_property
    def efforts(self) -> dict[int, int]:
        """Of the steps that searched or struggled."""
        return {number: spent for number, step in self.readings.items() if (spent := effort.effort_of(step))}

    @cached_property
    def passing_texts(self) -> dict[int, str]:
        """By step, what worked and did more than look around."""
        texts: dict[int, str] = {}
        for attempt in self.attempts:
            if attempt.status is Status.WORKED or effort.finds_fault(attempt.reading):
                tool = attempt.reading.reading.call.tool
                texts[attempt.step] = f"{texts.get(attempt.step, tool)}\n{attempt.text}"
        return texts


def text_of(reading: Reading) -> str:
    """All that a call says, as plain text."""
    given = (f"{leaf.name} {leaf.value}" for leaf in reading.leaves if not INCIDENTAL.match(leaf.name))
    return "\n".join((reading.call.tool, reading.text, reading.call.cwd or "", *given))


def things_in(reading: Reading) -> set[str]:
    """The programs, tables and tools of a call: names that prose spells like any word."""
    found = (
        {reading.own_name} if isinstance(reading, PlainCall) and not effort.is_about_files(reading) else set()
    )
    if isinstance(reading, ShellCall):
        found = {posixpath.basename(each.program) for each in reading.commands if effort.does_work(each)}
    return {name.lower() for name in found | tables_in(reading)}


def tables_in(reading: Reading) -> set[str]:
    """Apart from the database's own catalogue."""
    queries = reading.queries.values() if isinstance(reading, ShellCall) else [reading]
    statements = (query.statement for query in queries if isinstance(query, SqlCall))
    return {
        name
        for each in statements
        if each and not each.is_lookup
        for name in each.table_names
        if name.isidentifier()
    }


def names_in(text: str) -> list[str]:
    """Its terms that are no figures or options, with the last part of each path."""
    names = [term for term in terms_of(text[:_LONGEST_TEXT]) if len(term) > 2 and _is_name(term)]
    ends = (posixpath.basename(name) for name in names if "/" in name)
    return list(dict.fromkeys((*names, *(end for end in ends if len(end) > 3 and _is_name(end)))))


def subjects_of(reading: Reading) -> list[str]:
    """What a call touches, by which know-how about it is found."""
    return [*sorted(things_in(reading)), *names_in(text_of(reading))][:_MOST_NAMES]


def _is_name(term: str) -> bool:
    return not term.startswith("-") and any(map(str.isalpha, term)) and not term[0].isdigit()


def _files_changed(steps: Sequence[StepReading]) -> tuple[frozenset[str], frozenset[str]]:
    changed: set[str] = set()
    created: set[str] = set()
    for reading in (step.reading for step in steps):
        if isinstance(reading, PlainCall) and reading.activity is Activity.WRITES:
            (created if {"write", "create"} & set(reading.verbs) else changed).update(reading.paths)
        for command in reading.commands if isinstance(reading, ShellCall) else ():
            if command.name in ("cat", "tee", "echo", "printf"):
                created.update(command.makes)
            elif command.name in ("sed", "perl") and command.activity is Activity.WRITES:
                changed.update(command.operands[-1:])
    return frozenset(changed | created), frozenset(created)
