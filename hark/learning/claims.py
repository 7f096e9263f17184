"""The claims that one failure, and what its run did about it, give rise to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from hark.domain.lessons import Claim, LessonKind, Missing
from hark.domain.runs import Call, Failure, FailureKind
from hark.learning import edits, provisions, trust
from hark.learning.advice import advice_for
from hark.learning.blame import bare_name, culprit
from hark.learning.calls import PlainCall, Reading, ShellCall, SqlCall, read_call
from hark.learning.causes import Teaches, cause_of
from hark.learning.dead_ends import Charge
from hark.learning.describing import describe_call
from hark.learning.edits.pieces import pieces, way_between
from hark.learning.edits.sql import renames
from hark.learning.fixes import Fix, Seen, Sequel
from hark.learning.keys import recovery_keys, subject_key, way_key
from hark.learning.links import is_named
from hark.learning.parts import Facet, Part, parts_of
from hark.learning.rules import Rule
from hark.learning.widths import anchors_of, traits_of, width_of, width_without_cure
from hark.redaction.personal import mask_personal

# A dead end about one of these already covers every call that it should.
_WIDE_ENOUGH = (
    Facet.PROGRAM,
    Facet.SCRIPT,
    Facet.OPTION,
    Facet.OPERATOR,
    Facet.IMPORT,
    Facet.COLUMN,
    Facet.TOOL,
)


@dataclass(frozen=True)
class Case:
    seen: Seen
    failure: Failure
    sequel: Sequel
    # The calls that the failure cost its run.
    cost: int
    context: trust.Context

    @property
    def reading(self) -> Reading:
        return self.seen.step.reading

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return recovery_keys(self.reading.call, self.failure)

    @cached_property
    def advised(self) -> tuple[Call, ...]:
        """The cure, as it would be offered for this very call."""
        call, fix = self.reading.call, self.sequel.fix
        calls = edits.apply(call, self.failure, fix.calls, call, self.failure) if fix else ()
        # Somebody's address or number may stay in their own call, and may go into no other.
        return () if _personal(*calls) - _personal(call) else calls

    @cached_property
    def held(self) -> str | None:
        hold = trust.why_recovery_held(self.reading.call, self.advised, self.failure, self.context)
        return hold.value if hold else None

    @cached_property
    def _is_about_one_name(self) -> bool:
        """The cure put another name in place of the one that the error gives, so it suits no other."""
        fix, blamed = self.sequel.fix, culprit(self.seen.parts, self.failure)
        if not fix or not blamed or blamed.facet is Facet.FUNCTION:
            return False
        return pieces(blamed.names[0].lower()).isdisjoint(pieces(describe_call(fix.link.call, 2_000).lower()))

    @cached_property
    def _base(self) -> Claim:
        cause, fix, subject = cause_of(self.failure), self.sequel.fix, self.failure.subject
        is_offered = fix is not None and self.advised and not self.held
        return Claim(
            LessonKind.DEAD_END,
            self.reading.call,
            self.failure,
            pattern=mask_personal(describe_call(self.reading.call)),
            recovery_keys=self.keys,
            calls_lost=self.cost,
            advice=advice_for(self.reading, fix) if fix and is_offered and fix.sure else "",
            local=cause.local,
            passing=cause.teaches is Teaches.CURES or (fix is not None and fix.is_retry),
            missing=Missing(cause.missing, mask_personal(subject))
            if subject and cause.kind is FailureKind.MISSING
            else None,
        )

    def recoveries(self) -> Iterator[tuple[str, Claim | None]]:
        """A run that tried ways out and found none votes against whatever is advised."""
        fix, keys = self.sequel.fix, self.keys
        if fix is None or not self.advised:
            yield from ((key, None) for key in keys if self.sequel.failed_ways)
            return
        gained = set(parts_of(read_call(fix.link.call))) - set(self.seen.parts)
        claim = replace(
            self._base,
            kind=LessonKind.RECOVERY,
            rule=Rule.REPAIR if fix.is_retry else Rule.EDIT,
            sure=fix.sure,
            calls=fix.calls,
            advice=advice_for(self.reading, fix),
            way=fix.way,
            failed_ways=tuple(sorted(set(self.sequel.failed_ways) - {fix.way})),
            held=self.held,
            # After a repair, the call that worked is the dead end itself.
            silenced_by=()
            if fix.repairs
            else tuple(sorted({part.key for part in gained} - {part.key for part in self.seen.parts})),
            recovery_keys=(),
            local=False,
        )
        yield keys[0], claim
        # The cost goes to one lesson, so that the others do not crowd a brief.
        unsure = replace(claim, sure=False, calls_lost=0)
        yield from (
            (key, replace(unsure, rule=Rule.ACROSS_SUBJECTS))
            for key in keys[1:]
            if not self._is_about_one_name
        )
        if any(self.wide_dead_ends()):
            yield way_key(self.reading, fix.way), unsure
        for wrong, right in self._other_renames(fix):
            key = subject_key(self.reading, self.failure, wrong, is_sql=True)
            yield key, replace(claim, calls_lost=0, way=way_between("", right))

    def _other_renames(self, fix: Fix) -> list[tuple[str, str]]:
        if not isinstance(self.reading, SqlCall) or not isinstance(fix.worked, SqlCall) or fix.is_retry:
            return []
        old, new = self.reading.statement, fix.worked.statement
        if not old or not new or self.failure.kind is not FailureKind.MISSING:
            return []
        pairs = renames(old, new, bare_name(culprit(self.seen.parts, self.failure)))
        return [pair for pair in pairs if pair[0] in old.column_names | old.table_names][:8]

    def dead_end(self, charge: Charge) -> Claim:
        part, fix, call = charge.part, self.sequel.fix, self.reading.call
        is_guess = charge.rule in (Rule.SHARED_PART, Rule.DROPPED_NAME)
        said = f"{'' if part.facet in (Facet.ID, Facet.PATH) else call.tool} calls that {part.words}".strip()[
            :200
        ]
        return replace(
            self._base,
            rule=charge.rule,
            pattern=mask_personal(f"the call {describe_call(call)}" if part.facet is Facet.CALL else said),
            # What one run has repaired may stay so.
            sure=charge.sure and not (fix and fix.is_retry),
            silenced_by=self._silencers(part),
            # The cost goes to the lesson that explains the failure best, so that briefs lead with it.
            calls_lost=0 if is_guess and culprit(self.seen.parts, self.failure) else self.cost,
        )

    def wide_dead_ends(self) -> Iterator[tuple[str, Claim]]:
        """For calls like this one. Only other runs can tell what "like" means."""
        fix, cause = self.sequel.fix if self.advised else None, cause_of(self.failure)
        blamed = culprit(self.seen.parts, self.failure)
        place = fix.link.old if fix else self.seen.step.blamed
        command = (
            self.reading.commands[place]
            if isinstance(self.reading, ShellCall) and place is not None
            else None
        )
        if (
            (blamed and blamed.facet in _WIDE_ENOUGH)
            or self._is_about_one_name
            or (command and command.inline_code)
        ):
            return
        if fix and (self.held or not self._is_general(fix)):
            fix = None
        if fix is None and not cause.general:
            return
        traits = traits_of(self.reading, place)
        claim = replace(
            self._base,
            rule=Rule.FAILED_ALIKE,
            width=width_without_cure(traits, lacks_argument=self.failure.cause == "missing_argument"),
        )
        removed: set[str] = set()
        if fix:
            cured = traits if fix.is_retry else traits_of(fix.worked, fix.link.new)
            added = pieces(fix.worked.text, *map(str, fix.link.call.arguments)) - pieces(
                self.reading.text, *self.reading.call.arguments
            )
            removed = set(self.reading.text.lower().replace("(", " ").split()) - set(
                fix.worked.text.lower().replace("(", " ").split()
            )
            claim = replace(
                claim,
                rule=Rule.REPAIRED_ALIKE if fix.is_retry else Rule.CURED_ALIKE,
                calls=fix.calls,
                advice=advice_for(self.reading, fix),
                way=fix.way,
                width=width_of(traits, cured, is_named=is_named(self.failure, added)),
                recovery_keys=(way_key(self.reading, fix.way), *self.keys),
            )
        anchors = [
            each
            for each in anchors_of(self.reading)
            if each.place == place and (not each.word or each.word in removed)
        ]
        if fix is None and command and command.interprets:
            # An interpreter is not broken because two scripts are.
            anchors = anchors[:1]
        for number, anchor in enumerate(anchors):
            said = f"{self.reading.call.tool} calls that {anchor.words}" + (
                f", unless you {claim.advice}" if fix else ""
            )
            cost = self.cost if number == len(anchors) - 1 and not blamed else 0
            yield (
                anchor.key,
                replace(claim, pattern=said[:300], calls_lost=cost, silenced_by=self._silencers(None)),
            )

    def _is_general(self, fix: Fix) -> bool:
        """The cure would suit other calls, and a run can be seen to have made it."""
        if fix.worked.family != self.reading.family:
            return fix.sure
        own = {leaf.value for leaf in self.reading.targets}
        repairs = [each for each in map(read_call, fix.repairs) if isinstance(each, PlainCall)]
        is_aimed = any(leaf.value in own for repair in repairs for leaf in repair.targets)
        return not is_aimed if fix.repairs else self.failure.kind is not FailureKind.TRANSIENT

    def _silencers(self, part: Part | None) -> tuple[str, ...]:
        """The keys of what a later run may have done that makes the warning needless."""
        failure, fix = self.failure, self.sequel.fix
        keys = (
            [provisions.key_of(failure.subject)]
            if failure.subject and failure.kind is FailureKind.MISSING
            else []
        )
        if part and part.facet in (Facet.IMPORT, Facet.ENTRY, Facet.SCRIPT):
            keys += map(provisions.key_of, part.names)
        elif isinstance(self.reading, ShellCall) and self.seen.step.blamed is not None:
            keys += map(
                provisions.key_of, filter(None, [self.reading.commands[self.seen.step.blamed].source_file])
            )
        for repair in map(read_call, fix.repairs[-1:] if fix and fix.is_retry else ()):
            keys += [*provisions.acts(repair)[-1:], *sorted(provisions.made(repair))]
        return tuple(dict.fromkeys(keys))


def _personal(*calls: Call) -> set[str]:
    """The pieces of the calls' text that belong to a person's address or number."""
    texts = [describe_call(call, 2_000) for call in calls]
    return pieces(*texts) - pieces(*map(mask_personal, texts))
