"""A run as know-how reads it: each step once, with its attempts at jobs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from hark.domain.runs import Failure, Step
from hark.formats.terms import terms_of
from hark.learning import trust
from hark.learning.calls import Activity, PlainCall, Reading, ShellCall, SqlCall
from hark.learning.calls.arguments import INCIDENTAL
from hark.learning.hindsight import read_run
from hark.learning.knowhow import effort
from hark.learning.knowhow.jobs import Attempt, attempts_of
from hark.learning.knowhow.placeholders import Task
from hark.learning.outcomes import Status, StepReading

_MOST_NAMES = 40
_LONGEST_TEXT = 4_000
_VERSIONED = re.compile(r"[a-z][a-z_-]*\d")


class Record:
    def __init__(self, task: str, steps: Sequence[Step]) -> None:
        self.steps = steps
        # What follows a refusal may be a way round it.
        trusted = list(trust.before_any_way_round(steps))
        read = read_run(trusted)
        self.readings = {step.number: each for step, each in zip(trusted, read, strict=True)}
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
    def condemned(self) -> list[tuple[int, Failure, str]]:
        """The steps whose failure speaks against their call, each with what in it may have failed."""
        texts: dict[int, list[str]] = defaultdict(list)
        for attempt in self.attempts:
            if effort.condemns(attempt.reading) and (attempt.status is not Status.WORKED or not attempt.job):
                texts[attempt.step].append(attempt.text)
        failures = ((number, self.readings[number].failure) for number in texts)
        return [(number, failure, "\n".join(texts[number])) for number, failure in failures if failure]

    @cached_property
    def passing_texts(self) -> dict[int, str]:
        """By step, what worked and did more than look around."""
        texts: dict[int, str] = {}
        for attempt in self.attempts:
            # Setting a variable works whatever it is set to.
            got_through = attempt.status is Status.WORKED and (attempt.job or not attempt.reading.failure)
            if got_through or effort.finds_fault(attempt.reading):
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
    queries = reading.queries.values() if isinstance(reading, ShellCall) else [reading]
    statements = (query.statement for query in queries if isinstance(query, SqlCall))
    found.update(name for each in statements if each and not each.is_lookup for name in each.table_names)
    return {name.lower() for name in found}


def names_in(text: str) -> list[str]:
    """Its terms that are no figures or options, with the last part of each path and any that is a version."""
    terms = terms_of(text[:_LONGEST_TEXT])
    paths = [term.split("/") for term in terms if "/" in term]
    parts = [
        part
        for path in paths
        for part in path
        if (part == path[-1] and len(part) > 3) or _VERSIONED.match(part)
    ]
    return list(dict.fromkeys(filter(_is_name, (*(term for term in terms if len(term) > 2), *parts))))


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
