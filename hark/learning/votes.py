"""What a finished run has to say: one vote on each key that it touched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from hark.domain.lessons import Claim, LessonKind, Vote
from hark.domain.runs import Call, Failure, FailureKind, Step
from hark.learning import files
from hark.learning.blame import (
    bare_name,
    culprit,
    failing_command,
    is_noise,
    lacks_module,
    runs_own_code,
)
from hark.learning.dead_ends import Charge, Reach, first_charges, further_charges
from hark.learning.describing import describe_call
from hark.learning.effects import edits, only_looks
from hark.learning.failures import read_failure
from hark.learning.fixes import Fix, Seen, Sequel, follow
from hark.learning.keys import keys_for, renaming_key
from hark.learning.links import Change, renames
from hark.learning.reading import Facet, Feature, Reading, provision_key, tool_key
from hark.learning.safety import is_safe

# How far after a failure its fix is looked for.
_WINDOW = 10
# Of one run's different failed calls, how many are followed up.
_MOST_FOLLOWED = 300


def derive(steps: Sequence[Step]) -> list[Vote]:
    """At most one vote a key, however often the run repeated itself."""
    run = list(_read(steps))
    ballot = _Ballot(run)
    for place, seen in enumerate(run):
        if seen.step.failure:
            ballot.failed(seen, seen.step.failure, run[place + 1 : place + 1 + _WINDOW])
        else:
            ballot.worked(seen)
    return list(ballot.votes.values())


def _read(steps: Sequence[Step]) -> Iterator[Seen]:
    written: dict[str, str] = {}
    for step in steps:
        reading = Reading(step.call)
        left = files.code_left(reading, step.result.ok)
        if known := {name: written[name] for name in left if written.get(name)}:
            reading = Reading(step.call, known)
        yield Seen(_with_failure(step), reading)
        written |= left


def _with_failure(step: Step) -> Step:
    is_read = step.result.ok or step.failure
    return step if is_read else replace(step, failure=read_failure(step.call, step.result))


class _Ballot:
    def __init__(self, run: list[Seen]) -> None:
        self.votes: dict[str, Vote] = {}
        self.cost = Counter(seen.step.failure.fingerprint for seen in run if seen.step.failure)
        # The provision keys of what the run has installed or written so far.
        self.made: set[str] = set()
        # The step that first made each.
        self.made_at: dict[str, int] = {}
        self.worked_keys: set[str] = set()
        self.has_changed_things = False
        # Dead ends that the run repaired. Their working afterwards is no evidence against them.
        self.repaired: set[str] = set()
        self.followed: dict[str, Sequel] = {}
        self.fates = files.fates((reading, step.result.ok) for step, reading in run)
        self.last_success = {
            feature.key: seen.step.number
            for seen in run
            if not seen.step.failure
            for feature in seen.reading.features
        }

    def worked(self, seen: Seen) -> None:
        for feature in seen.reading.features:
            self.worked_keys.add(feature.key)
            # The next run may start without what this one installed. A table that it created will stay.
            made = self.made.intersection(map(provision_key, feature.names))
            if feature.key not in self.repaired and (
                seen.reading.statement or seen.reading.query or not made
            ):
                # Its creation is then the evidence: a success that follows a repair would not count.
                step = min(
                    (self.made_at[key] for key in made if key in self.made_at), default=seen.step.number
                )
                self.votes[feature.key] = Vote(feature.key, step)
        self.made |= seen.reading.provides
        for key in seen.reading.provides:
            self.made_at.setdefault(key, seen.step.number)
        if not self.has_changed_things and not only_looks(seen.reading):
            self.has_changed_things = (
                bool(seen.reading.text_name) or edits(seen.reading) or not is_safe(seen.step.call)
            )

    def failed(self, seen: Seen, failure: Failure, later: list[Seen]) -> None:
        reading = seen.reading
        self.made |= files.made(reading, ok=False)
        if is_noise(reading, failure):
            return
        command = failing_command(reading, failure)
        is_own_code = runs_own_code(command, self.made) or runs_own_code(command, reading.provides)
        if is_own_code and not lacks_module(failure):
            return
        keys = keys_for(reading, failure)
        if keys and keys[0] not in self.followed and len(self.followed) < _MOST_FOLLOWED:
            sequel = follow(seen, failure, later)
            # Writing a module that its own script needs is the task's work, and no lesson.
            is_task = is_own_code and sequel.fix is not None and not _installs(sequel.fix)
            self.followed[keys[0]] = Sequel() if is_task else sequel
            self._vote_on_recovery(seen, failure, keys, self.followed[keys[0]])
        fix = self.followed.get(keys[0], Sequel()).fix if keys else None

        first = (
            charge
            for charge in first_charges(seen, failure)
            if not self._worked_anyway(charge.feature, seen, fix)
            and (charge.feature.facet is Facet.IMPORT or not is_own_code)
        )
        further = further_charges(reading, failure, fix, self.made)
        for charge in (
            *islice(first, 1),
            *(charge for charge in further if not self._worked_anyway(charge.feature, seen, fix)),
        ):
            self._claim_dead_end(seen, failure, charge, fix, keys)

    def _worked_anyway(self, feature: Feature, seen: Seen, fix: Fix | None) -> bool:
        if feature.key in self.worked_keys and not self._is_taken_away(feature, seen):
            return True
        is_repaired = fix is not None and fix.link.change is Change.RETRY
        if feature.facet is Facet.IMPORT:
            fates = {self.fates[key] for key in map(provision_key, feature.names) if key in self.fates}
            if fates:
                # A module that the run wrote and kept was its task. The next run will find it.
                return fates == {files.Fate.KEPT}
        return self.last_success.get(feature.key, 0) > seen.step.number and not is_repaired

    def _is_taken_away(self, feature: Feature, seen: Seen) -> bool:
        """It worked earlier in the run, and the run itself cannot be why it no longer does."""
        kind = seen.step.failure and seen.step.failure.kind
        is_gone = kind is FailureKind.MISSING and not seen.reading.script_name and not self.has_changed_things
        return (kind is FailureKind.DENIED or is_gone) and feature.facet in (
            Facet.CALL,
            Facet.TABLE,
            Facet.TARGET,
        )

    def _claim_dead_end(
        self, seen: Seen, failure: Failure, charge: Charge, fix: Fix | None, keys: tuple[str, ...]
    ) -> None:
        feature, is_guess = charge.feature, charge.reach is Reach.GUESS
        repairs = fix.repairs if fix and fix.link.change is Change.RETRY else ()
        if repairs:
            self.repaired.add(feature.key)
        earlier = self.votes.get(feature.key)
        if earlier and earlier.claim and (is_guess or earlier.claim.detail["reach"] != Reach.GUESS):
            return
        call = seen.step.call
        claim = Claim(
            LessonKind.DEAD_END,
            call,
            failure,
            pattern=_pattern(call, feature),
            sure=charge.sure,
            silenced_by=_silencers(seen.reading, failure, feature, repairs),
            recovery_keys=keys,
            # The cost goes to the lesson that explains the failure best, so that briefs lead with it.
            calls_lost=0 if is_guess and culprit(seen.reading, failure) else self.cost[failure.fingerprint],
            detail={
                "reach": charge.reach.value,
                "call": charge.form or seen.reading.exact.key,
                "repaired": bool(repairs),
            },
        )
        self.votes[feature.key] = Vote(feature.key, seen.step.number, claim)

    def _vote_on_recovery(self, seen: Seen, failure: Failure, keys: tuple[str, ...], sequel: Sequel) -> None:
        fix, call = sequel.fix, seen.step.call
        if fix is None:
            for key in keys if sequel.failed_ways else ():
                self.votes.setdefault(key, Vote(key, seen.step.number))
            return
        claim = Claim(
            LessonKind.RECOVERY,
            call,
            failure,
            pattern=describe_call(call),
            sure=fix.link.change is not Change.DETOUR,
            calls=fix.calls,
            # After a repair, the call that worked is the dead end itself.
            silenced_by=() if len(fix.calls) > 1 else tuple(f.key for f in fix.worked.reading.features),
            calls_lost=self.cost[failure.fingerprint],
            detail={
                "change": fix.link.change.value,
                "way": fix.link.way,
                "names": list(fix.link.names),
                "failed_ways": sorted(set(sequel.failed_ways) - {fix.link.way}),
            },
        )
        own, general = keys[:2]
        key = own if fix.link.change is Change.VALUE else general
        if key == general and sequel.failed_ways:
            self.votes.setdefault(own, Vote(own, seen.step.number))
        if key not in self.votes or self.votes[key].claim is None:
            self.votes[key] = Vote(key, seen.step.number, claim)
        for wrong, right in _other_renames(seen.reading, failure, fix):
            detail = {"change": Change.RENAME.value, "way": right, "names": [wrong, right]}
            key = renaming_key(seen.reading, wrong)
            self.votes.setdefault(
                key, Vote(key, seen.step.number, replace(claim, calls_lost=0, detail=detail))
            )


def _other_renames(reading: Reading, failure: Failure, fix: Fix) -> list[tuple[str, str]]:
    old, new = reading.statement, fix.worked.reading.statement
    if (
        not old
        or not new
        or failure.kind is not FailureKind.MISSING
        or fix.link.change not in (Change.RENAME, Change.METHOD)
    ):
        return []
    pairs = renames(old, new, bare_name(culprit(reading, failure)))
    return [pair for pair in pairs if pair[0] in old.column_names | old.table_names][:8]


def _pattern(call: Call, feature: Feature) -> str:
    if feature.facet is Facet.CALL:
        return f"the call {describe_call(call)}"
    return f"{'' if feature.facet is Facet.ID else call.tool} calls that {feature.words}".strip()[:200]


def _installs(fix: Fix) -> bool:
    commands = [command for repair in fix.repairs for command in repair.reading.commands]
    return fix.link.change is not Change.RETRY or any(command.installs for command in commands)


def _silencers(
    reading: Reading, failure: Failure, feature: Feature, repairs: tuple[Seen, ...]
) -> tuple[str, ...]:
    keys = [provision_key(failure.subject)] if failure.subject and failure.kind is FailureKind.MISSING else []
    command = failing_command(reading, failure)
    if feature.facet is Facet.IMPORT:
        keys += map(provision_key, feature.names)
    elif command and len(command.entry) > 1 and command.interprets and "-m" not in command.entry:
        keys.append(provision_key(command.entry[-1]))
    for _, repair in repairs[-1:]:
        keys += [repair.exact.key, *sorted(repair.provides)]
        if not repair.text_name and not repair.targets:
            keys.append(tool_key(repair.call.tool))
    return tuple(dict.fromkeys(keys))
