"""What a finished run has to say: one vote on each key that it touched."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

from hark.domain.lessons import Claim, LessonKind, Vote
from hark.domain.runs import Failure, FailureKind, Step
from hark.memory.rules.arguments import words
from hark.memory.rules.blame import CLEAR_KINDS, culprit, failing_command, is_noise, runs_own_code
from hark.memory.rules.describing import describe_call
from hark.memory.rules.failures import is_refusal, read_failure
from hark.memory.rules.fixes import Change, Fix, Seen, Sequel, follow
from hark.memory.rules.keys import keys_for
from hark.memory.rules.reading import Facet, Feature, Reading, provision_key, tool_key

# How far after a failure its fix is looked for.
_WINDOW = 10
# Of one run's different failed calls, how many are followed up.
_MOST_FOLLOWED = 300


def derive(steps: Sequence[Step]) -> list[Vote]:
    """At most one vote a key, however often the run repeated itself."""
    run = [Seen(_with_failure(step), Reading(step.call)) for step in steps]
    ballot = _Ballot(run)
    for place, seen in enumerate(run):
        if seen.step.failure:
            ballot.failed(seen, seen.step.failure, run[place + 1 : place + 1 + _WINDOW])
        else:
            ballot.worked(seen)
    return list(ballot.votes.values())


def _with_failure(step: Step) -> Step:
    is_read = step.result.ok or step.failure
    return step if is_read else replace(step, failure=read_failure(step.call, step.result))


class _Ballot:
    def __init__(self, run: list[Seen]) -> None:
        self.votes: dict[str, Vote] = {}
        self.cost = Counter(seen.step.failure.fingerprint for seen in run if seen.step.failure)
        # The provision keys of what the run has installed or written so far.
        self.made: set[str] = set()
        self.worked_keys: set[str] = set()
        # Dead ends that the run repaired. Their working afterwards is no evidence against them.
        self.repaired: set[str] = set()
        self.followed: dict[str, Sequel] = {}
        self.last_success = {
            feature.key: seen.step.number
            for seen in run
            if not seen.step.failure
            for feature in seen.reading.features
        }

    def worked(self, seen: Seen) -> None:
        for feature in seen.reading.features:
            self.worked_keys.add(feature.key)
            is_own_doing = any(provision_key(name) in self.made for name in feature.names)
            if feature.key not in self.repaired and not is_own_doing:
                self.votes[feature.key] = Vote(feature.key, seen.step.number)
        self.made |= seen.reading.provides

    def failed(self, seen: Seen, failure: Failure, later: list[Seen]) -> None:
        reading = seen.reading
        self.made |= (
            reading.provides if reading.script_name and failure.kind is FailureKind.UNKNOWN else set()
        )
        if is_noise(reading, failure):
            return
        command = failing_command(reading, failure)
        is_own_code = runs_own_code(command, self.made) or runs_own_code(command, reading.provides)
        if is_own_code and "module" not in words(failure.fingerprint):
            return
        keys = keys_for(reading, failure)
        if keys and keys[0] not in self.followed and len(self.followed) < _MOST_FOLLOWED:
            self.followed[keys[0]] = follow(seen, failure, later)
            self._vote_on_recovery(seen, failure, keys, self.followed[keys[0]])
        fix = self.followed.get(keys[0], Sequel()).fix if keys else None
        for feature, reach in self._dead_ends(seen, failure, fix, is_own_code):
            self._claim_dead_end(seen, failure, feature, reach, fix, keys)

    def _dead_ends(
        self, seen: Seen, failure: Failure, fix: Fix | None, is_own_code: bool
    ) -> list[tuple[Feature, str]]:
        """The features to hold responsible, each with how far the claim reaches beyond this call."""
        reading = seen.reading
        blamed = None if is_refusal(failure) else culprit(reading, failure)
        if blamed and not self._worked_anyway(blamed, seen, fix):
            return [(blamed, "subject")]
        found = [] if is_own_code else [(reading.exact, "call")]
        if not blamed and not is_refusal(failure):
            found += [(feature, "guess") for feature in _guesses(reading, failure, self.made)]
        return [(feature, reach) for feature, reach in found if not self._worked_anyway(feature, seen, fix)]

    def _worked_anyway(self, feature: Feature, seen: Seen, fix: Fix | None) -> bool:
        if feature.key in self.worked_keys:
            # Only a denial can be taken for a change in the environment. Otherwise the run changed something.
            is_denied = seen.step.failure is not None and seen.step.failure.kind is FailureKind.DENIED
            if not is_denied or feature.facet not in (Facet.CALL, Facet.TABLE, Facet.TARGET):
                return True
        is_repaired = fix is not None and fix.link.change is Change.RETRY
        return self.last_success.get(feature.key, 0) > seen.step.number and not is_repaired

    def _claim_dead_end(
        self,
        seen: Seen,
        failure: Failure,
        feature: Feature,
        reach: str,
        fix: Fix | None,
        keys: tuple[str, ...],
    ) -> None:
        repairs = fix.repairs if fix else ()
        if repairs:
            self.repaired.add(feature.key)
        earlier = self.votes.get(feature.key)
        if earlier and earlier.claim:
            return
        call = seen.step.call
        claim = Claim(
            LessonKind.DEAD_END,
            call,
            failure,
            pattern=f"{call.tool} calls that {feature.words}"[:200] if feature.words else describe_call(call),
            sure=_is_sure(seen, failure, feature, reach),
            silenced_by=_silencers(seen.reading, failure, repairs),
            recovery_keys=keys,
            calls_lost=self.cost[failure.fingerprint],
            detail={
                "reach": reach,
                "facet": feature.facet.value,
                "call": seen.reading.exact.key,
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
            calls=tuple(taken.step.call for taken in (*fix.repairs, fix.worked)),
            calls_lost=self.cost[failure.fingerprint],
            detail={
                "change": fix.link.change.value,
                "way": fix.link.way,
                "names": list(fix.link.names),
                "failed_ways": sorted(set(sequel.failed_ways) - {fix.link.way}),
            },
        )
        own, general = keys
        key = own if fix.link.change is Change.VALUE else general
        if key == general and sequel.failed_ways:
            self.votes.setdefault(own, Vote(own, seen.step.number))
        if key not in self.votes or self.votes[key].claim is None:
            self.votes[key] = Vote(key, seen.step.number, claim)


def _guesses(reading: Reading, failure: Failure, made: Set[str]) -> list[Feature]:
    """Where the error names no part of the call, the parts that later runs may show to be at fault."""
    if reading.script_name:
        command = failing_command(reading, failure)
        is_lacking = failure.kind is FailureKind.MISSING and "module" in words(failure.fingerprint)
        facets = (Facet.ENTRY, Facet.PROGRAM) if is_lacking else (Facet.ENTRY,)
        return [
            feature
            for feature in reading.features
            if command
            and feature.facet in facets
            and feature.names[0] in command.entry
            and provision_key(feature.names[0]) not in made
        ]
    if failure.kind is FailureKind.INVALID:
        return [feature for feature in reading.features if feature.facet is Facet.SHAPE and failure.subject]
    if failure.kind is FailureKind.UNKNOWN:
        return [feature for feature in reading.features if feature.facet is Facet.VALUE][:8]
    return []


def _is_sure(seen: Seen, failure: Failure, feature: Feature, reach: str) -> bool:
    if is_refusal(failure) and not (seen.step.result.error_code or seen.step.result.kind):
        # A person's no was about that moment, until they say it again.
        return "denied" in failure.fingerprint.lower()
    # A function may only be missing for these types of argument.
    return failure.kind in CLEAR_KINDS and reach != "guess" and feature.facet is not Facet.FUNCTION


def _silencers(reading: Reading, failure: Failure, repairs: tuple[Seen, ...]) -> tuple[str, ...]:
    keys = [provision_key(failure.subject)] if failure.subject and failure.kind is FailureKind.MISSING else []
    command = failing_command(reading, failure)
    if command and len(command.entry) > 1 and command.interprets and "-m" not in command.entry:
        keys.append(provision_key(command.entry[-1]))
    for _, repair in repairs[-1:]:
        keys += [repair.exact.key, *sorted(repair.provides)]
        if not repair.text_name and not repair.targets:
            keys.append(tool_key(repair.call.tool))
    return tuple(dict.fromkeys(keys))
