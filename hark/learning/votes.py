"""What a finished run has to say: one vote on each key that it touched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from hark.domain.lessons import Traits, Vote
from hark.domain.runs import Failure, FailureKind, Step
from hark.learning import provisions, trust
from hark.learning.calls import Activity, ShellCall, read_call
from hark.learning.claims.alike import alike
from hark.learning.claims.case import Case
from hark.learning.claims.dead_ends import Charge, dead_end, explanations, guesses, is_lasting
from hark.learning.claims.recoveries import recoveries
from hark.learning.claims.rules import Rule
from hark.learning.fixes import Sequel, follow
from hark.learning.hindsight import WINDOW, read_run
from hark.learning.keys import is_proven, recovery_keys
from hark.learning.outcomes import Status, StepReading
from hark.learning.parts import Facet, Part, parts_given, parts_of
from hark.learning.widths import anchors_of, traits_of

# Of one run's different failed calls, how many are followed up.
_MOST_FOLLOWED = 300
# Of one run's different calls that worked under an anchor, how many are remembered.
_MOST_WORKED = 8


class Seen(NamedTuple):
    number: int
    step: StepReading
    parts: tuple[Part, ...]


def derive(steps: Sequence[Step], task: str = "", readings: Sequence[StepReading] = ()) -> list[Vote]:
    """At most one vote a key, however often the run repeated itself. `readings` are from `read_run`."""
    run = list(_read(steps, readings or read_run(steps)))
    ballot = _Ballot(run, trust.Context(task))
    for place, seen in enumerate(run):
        ballot.credit(seen)
        if seen.step.status is Status.FAILED and seen.step.failure:
            ballot.charge(seen, seen.step.failure, run[place + 1 : place + 1 + WINDOW])
    return ballot.result()


def _read(steps: Sequence[Step], readings: Sequence[StepReading]) -> Iterator[Seen]:
    written: dict[str, str] = {}
    for step, read in zip(steps, readings, strict=True):
        left = provisions.code_left(read.reading, read.status is Status.WORKED)
        known = {name: written[name] for name in left if written.get(name)}
        yield Seen(step.number, read, parts_given(read.reading, known) if known else parts_of(read.reading))
        written |= left


class _Ballot:
    def __init__(self, run: list[Seen], context: trust.Context) -> None:
        self.context = context
        self.votes: dict[str, Vote] = {}
        self.cost = Counter(seen.step.failure.fingerprint for seen in run if seen.step.failure)
        # What the run has installed or written so far, with the step that first made each.
        self.made: dict[str, int] = {}
        self.proven: set[str] = set()
        # Under each anchor, the traits of the calls that worked.
        self.worked: dict[str, dict[Traits, None]] = {}
        self.has_changed_things = False
        # Dead ends that the run repaired. Their working afterwards is no evidence against them.
        self.repaired: set[str] = set()
        self.followed: dict[tuple[str, str], Sequel] = {}
        self.fates = provisions.fates((seen.step.reading, seen.step.status is Status.WORKED) for seen in run)
        self.last_success = {
            part.key: seen.number for seen in run for part in seen.parts if is_proven(part, seen.step)
        }

    def result(self) -> list[Vote]:
        return [
            replace(vote, worked=tuple(self.worked[key])[-_MOST_WORKED:]) if key in self.worked else vote
            for key, vote in self.votes.items()
        ]

    def credit(self, seen: Seen) -> None:
        step, reading = seen.step, seen.step.reading
        for part in (part for part in seen.parts if is_proven(part, step)):
            self.proven.add(part.key)
            # The next run may start without what this one installed. A table that it created will stay.
            made = [self.made[key] for key in map(provisions.key_of, part.names) if key in self.made]
            if part.key not in self.repaired and (
                part.facet in (Facet.TABLE, Facet.COLUMN, Facet.COLUMN_NAME) or not made
            ):
                # Its creation is then the evidence: a success that follows a repair would not count.
                self.votes[part.key] = Vote(part.key, min(made, default=seen.number))
        for anchor in anchors_of(reading):
            status = step.status if anchor.place is None else step.statuses[anchor.place]
            if status is Status.WORKED and anchor.key not in self.repaired:
                self.votes.setdefault(anchor.key, Vote(anchor.key, seen.number))
                self.worked.setdefault(anchor.key, {})[traits_of(reading, anchor.place)] = None
        for key in provisions.made(reading, step.status is Status.WORKED):
            self.made.setdefault(key, seen.number)
        if step.status is Status.WORKED and not reading.only_looks:
            self.has_changed_things |= bool(reading.text_name) or reading.activity is Activity.WRITES

    def charge(self, seen: Seen, failure: Failure, later: list[Seen]) -> None:
        is_own_code = self._runs_own_code(seen)
        if is_own_code and failure.cause != "missing_module":
            return
        sequel = self._sequel(seen, failure, later)
        repairs = map(read_call, sequel.fix.repairs if sequel.fix else ())
        if is_own_code and any(repair.activity is not Activity.INSTALLS for repair in repairs):
            # Writing a module that its own script needs is the task's work, and no cure.
            sequel = Sequel()
        case = Case(seen.step, seen.parts, failure, sequel, self.cost[failure.fingerprint], self.context)
        wide = [] if is_own_code else list(alike(case))
        for key, claim in (*wide, *recoveries(case, is_warned_of=any(claim.way for _, claim in wide))):
            if key not in self.votes or (claim and not self.votes[key].claim):
                self.votes[key] = Vote(key, seen.number, claim)
        self.repaired.update(key for key, claim in wide if claim.rule == Rule.REPAIRED_ALIKE)

        def stands(charge: Charge) -> bool:
            is_about_own_code = is_own_code and charge.part.facet is not Facet.IMPORT
            return not is_about_own_code and not self._worked_anyway(charge.part, seen, case)

        if is_lasting(case):
            for charge in (*islice(filter(stands, explanations(case)), 1), *filter(stands, guesses(case))):
                self._claim(seen.number, case, charge)

    def _sequel(self, seen: Seen, failure: Failure, later: list[Seen]) -> Sequel:
        reading, identity = seen.step.reading, (seen.parts[0].key, failure.fingerprint)
        is_new = identity not in self.followed and len(self.followed) < _MOST_FOLLOWED
        if is_new and recovery_keys(reading.call, failure):
            self.followed[identity] = follow(reading, failure, [each.step for each in later])
        return self.followed.get(identity, Sequel())

    def _claim(self, number: int, case: Case, charge: Charge) -> None:
        key = charge.part.key
        if case.is_repaired:
            self.repaired.add(key)
        earlier = self.votes[key].claim if key in self.votes else None
        if earlier is None or (charge.rule is Rule.NAMED_PART and earlier.rule != Rule.NAMED_PART):
            self.votes[key] = Vote(key, number, dead_end(case, charge))

    def _runs_own_code(self, seen: Seen) -> bool:
        """The script is one that this run wrote, so the next run's script of that name will be another."""
        reading, place = seen.step.reading, seen.step.blamed
        if not isinstance(reading, ShellCall) or place is None:
            return False
        command = reading.commands[place]
        runs_file = "-m" not in command.entry and (command.interprets or "/" in command.program)
        return runs_file and provisions.key_of(command.entry[-1]) in self.made

    def _worked_anyway(self, part: Part, seen: Seen, case: Case) -> bool:
        if part.key in self.proven and not self._is_taken_away(part, seen):
            return True
        fates = {self.fates[key] for key in map(provisions.key_of, part.names) if key in self.fates}
        if fates and part.facet in (Facet.IMPORT, Facet.PATH, Facet.TARGET):
            # A module or a file that the run wrote and kept was its task. The next run will find it.
            return fates == {provisions.Fate.KEPT}
        return self.last_success.get(part.key, 0) > seen.number and not case.is_repaired

    def _is_taken_away(self, part: Part, seen: Seen) -> bool:
        """It worked earlier in the run, and the run itself cannot be why it no longer does."""
        kind = seen.step.failure and seen.step.failure.kind
        is_script = isinstance(seen.step.reading, ShellCall)
        is_gone = kind is FailureKind.MISSING and not is_script and not self.has_changed_things
        return (kind is FailureKind.DENIED or is_gone) and part.facet in (
            Facet.CALL,
            Facet.TABLE,
            Facet.TARGET,
        )
