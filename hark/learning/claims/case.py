"""One failure with what its run did about it: what every claim is drawn from."""

import re
from dataclasses import dataclass
from functools import cached_property

from hark.domain.lessons import Claim, LessonKind, Missing
from hark.domain.runs import Call, Failure, FailureKind
from hark.learning import edits, provisions, trust
from hark.learning.blame import bare_name, culprit
from hark.learning.calls import Command, Reading, ShellCall, read_call
from hark.learning.calls.arguments import INCIDENTAL, short_hash
from hark.learning.causes import Teaches, cause_of
from hark.learning.claims.advice import advice_for
from hark.learning.describing import describe_call
from hark.learning.edits.pieces import pieces
from hark.learning.fixes import Fix, Sequel
from hark.learning.keys import recovery_keys
from hark.learning.outcomes import StepReading
from hark.learning.parts import Facet, Part
from hark.redaction.personal import mask_personal

_DESCRIBED = 2_000
_MOST_BROUGHT = 8


@dataclass(frozen=True)
class Case:
    step: StepReading
    parts: tuple[Part, ...]
    failure: Failure
    sequel: Sequel
    # The calls that the failure cost its run.
    cost: int
    context: trust.Context

    @property
    def reading(self) -> Reading:
        return self.step.reading

    def command_at(self, place: int | None) -> Command | None:
        return (
            self.reading.commands[place]
            if isinstance(self.reading, ShellCall) and place is not None
            else None
        )

    def about(self, name: str) -> tuple[str, str] | None:
        """For a claim about a table or a column. None for the very name that the error gave."""
        if name == bare_name(self.culprit):
            return None
        is_table = any(part.facet is Facet.TABLE and part.names[0] == name for part in self.parts)
        return "missing_table" if is_table else "missing_column", name

    @cached_property
    def culprit(self) -> Part | None:
        return culprit(self.parts, self.failure)

    @property
    def is_repaired(self) -> bool:
        return self.sequel.fix is not None and self.sequel.fix.is_retry

    @cached_property
    def _advised(self) -> tuple[Call, ...]:
        call, fix = self.reading.call, self.sequel.fix
        return edits.apply(call, self.failure, fix.calls, call, self.failure) if fix else ()

    @cached_property
    def cure(self) -> Fix | None:
        """The fix, if it is an edit that can be made again, and brings in nobody's address or number."""
        is_personal = _personal(*self._advised) - _personal(self.reading.call)
        return self.sequel.fix if self._advised and not is_personal else None

    @cached_property
    def brings(self) -> tuple[str, ...]:
        had = pieces(*_words(self.reading.call))
        said = (word for call in self.cure.calls for word in _words(call)) if self.cure else ()
        brought = {short_hash(*sorted(new))[:6] for word in said if (new := pieces(word) - had)}
        return tuple(sorted(brought)) if len(brought) <= _MOST_BROUGHT else ()

    @cached_property
    def held(self) -> str | None:
        hold = trust.why_recovery_held(self.reading.call, self._advised, self.failure, self.context)
        return hold.value if hold else None

    @cached_property
    def advice(self) -> str:
        return advice_for(self.reading, self.cure, self.failure.subject) if self.cure else ""

    @cached_property
    def is_renaming(self) -> bool:
        """The cure put another name in place of the one that the error gives, so it suits no other."""
        if not self.cure or not self.culprit or self.culprit.facet is Facet.FUNCTION:
            return False
        kept = pieces(describe_call(self.cure.link.call, _DESCRIBED).lower())
        return kept.isdisjoint(pieces(self.culprit.names[0].lower()))

    @cached_property
    def claim(self) -> Claim:
        """What all its claims have in common."""
        cause, subject = cause_of(self.failure), mask_personal(self.failure.subject or "")
        return Claim(
            LessonKind.DEAD_END,
            self.reading.call,
            self.failure,
            pattern=mask_personal(describe_call(self.reading.call)),
            recovery_keys=recovery_keys(self.reading.call, self.failure),
            calls_lost=self.cost,
            advice=self.advice if self.cure and self.cure.sure and not self.held else "",
            local=cause.local,
            passing=cause.teaches is Teaches.CURES or self.is_repaired,
            missing=Missing(cause.missing, subject)
            if subject and cause.kind is FailureKind.MISSING
            else None,
        )

    def silencers(self, part: Part | None = None) -> tuple[str, ...]:
        """The keys of what a later run may have done that makes a warning needless."""
        names = [self.failure.subject] if self.failure.kind is FailureKind.MISSING else []
        if part and part.facet in (Facet.IMPORT, Facet.ENTRY, Facet.SCRIPT):
            names += part.names
        elif command := self.command_at(self.step.blamed):
            names.append(command.source_file)
        keys = [provisions.key_of(name) for name in names if name]
        if self.sequel.fix and self.is_repaired:
            repair = read_call(self.sequel.fix.repairs[-1])
            keys += [*provisions.acts(repair)[-1:], *sorted(provisions.made(repair))]
        return tuple(dict.fromkeys(keys))


def _words(call: Call) -> list[str]:
    reading = read_call(call)
    if isinstance(reading, ShellCall):
        texts = [word for command in reading.commands for word in command.values]
    else:
        given = (leaf for leaf in reading.leaves if not INCIDENTAL.match(leaf.name))
        texts = [call.tool, reading.text, *(f"{leaf.name} {leaf.value}" for leaf in given)]
    return re.split(r"[\s=&?]+", " ".join(texts)[:_DESCRIBED])


def _personal(*calls: Call) -> set[str]:
    """The pieces of the calls' text that belong to a person's address or number."""
    texts = [describe_call(call, _DESCRIBED) for call in calls]
    return pieces(*texts) - pieces(*map(mask_personal, texts))
