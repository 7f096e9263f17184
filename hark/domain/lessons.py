"""Lessons, and the evidence that they stand on."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, Self
from uuid import UUID

from hark.domain.runs import Call, Failure
from hark.domain.values import JsonObject


class LessonKind(StrEnum):
    DEAD_END = "dead_end"
    RECOVERY = "recovery"


class LessonState(StrEnum):
    CANDIDATE = "candidate"  # too little evidence to advise on
    ACTIVE = "active"
    HELD = "held"  # believed, and kept from every run until a person approves it
    REFUTED = "refuted"  # later evidence contradicts it
    WITHDRAWN = "withdrawn"  # its evidence was invalidated or erased
    INVALIDATED = "invalidated"  # by a person or a policy; final


class Effect(StrEnum):
    """How a memory reached a run."""

    BRIEFED = "briefed"
    WARNED = "warned"
    WITHHELD = "withheld"
    SUGGESTED = "suggested"
    PROBED = "probed"
    HELD_OUT = "held_out"


# Short digests of what a call consists of: its options, its folder, the pieces of its operands.
Traits = frozenset[str]


@dataclass(frozen=True)
class Width:
    """Which of the calls under its key a dead end covers."""

    # Every call that failed had these.
    shared: Traits = frozenset()
    # The cure brought these in, so a call that has one needs no warning.
    added: Traits = frozenset()
    # The only options that a covered call may have: another could be a cure of its own. None allows any.
    options: Traits | None = None
    # The key of a narrower anchor that the failed call also had. While runs share it, it speaks for them.
    narrower: str = ""

    def to_json(self) -> dict[str, Any]:
        options = None if self.options is None else sorted(self.options)
        return {
            "shared": sorted(self.shared),
            "added": sorted(self.added),
            "options": options,
            "narrower": self.narrower,
        }

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        options = None if value["options"] is None else frozenset(value["options"])
        return cls(frozenset(value["shared"]), frozenset(value["added"]), options, value.get("narrower", ""))


class Missing(NamedTuple):
    kind: str  # program, path, module, table or other
    name: str


@dataclass(frozen=True)
class Claim:
    """What one run says under one key. It quotes that run alone, so erasing the run can remove it."""

    kind: LessonKind
    # The call that failed, and how.
    call: Call
    failure: Failure
    # Which calls the claim covers, in words: "sql calls that read the table countries".
    pattern: str
    # One run is enough to believe it.
    sure: bool = False
    # A recovery's calls, ending with the one that finally worked.
    calls: tuple[Call, ...] = ()
    # A dead end is silent in a run where a successful step has one of these keys, and a recovery
    # while a dead end stands under one.
    silenced_by: tuple[str, ...] = ()
    # Where a dead end's alternative is found, best first.
    recovery_keys: tuple[str, ...] = ()
    # Calls that the failure cost this run.
    calls_lost: int = 1
    # The rule that made it. Empty on a claim that was stored before rules had names.
    rule: str = ""
    # What to do instead, in words that hold none of the task's operands.
    advice: str = ""
    # Equal in runs that cured the failure alike, and the ways that this run tried in vain.
    way: str = ""
    failed_ways: tuple[str, ...] = ()
    # A digest of each word that its cure brings in. A run that brought in these and more bears it out.
    brings: tuple[str, ...] = ()
    # None: every call under the key.
    width: Width | None = None
    # It is about what one machine lacks: a program, a module, a variable, a service.
    local: bool = False
    # The fault passes, or a known repair ends it, so the call is never blocked.
    passing: bool = False
    # What a client can look for before it believes the claim.
    missing: Missing | None = None
    # Why its advice reaches no one until a person approves it.
    held: str | None = None
    # The cause and the name that it is about, if not its failure's: one query can get several names wrong.
    about: tuple[str, str] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "call": self.call.to_json(),
            "failure": self.failure.to_json(),
            "pattern": self.pattern,
            "sure": self.sure,
            "calls": [call.to_json() for call in self.calls],
            "silenced_by": list(self.silenced_by),
            "recovery_keys": list(self.recovery_keys),
            "calls_lost": self.calls_lost,
            "rule": self.rule,
            "advice": self.advice,
            "way": self.way,
            "failed_ways": list(self.failed_ways),
            "brings": list(self.brings),
            "width": self.width and self.width.to_json(),
            "local": self.local,
            "passing": self.passing,
            "missing": self.missing and list(self.missing),
            "held": self.held,
            "about": self.about and list(self.about),
        }

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(
            kind=LessonKind(value["kind"]),
            call=Call.from_json(value["call"]),
            failure=Failure.from_json(value["failure"]),
            pattern=value["pattern"],
            sure=value["sure"],
            calls=tuple(Call.from_json(call) for call in value["calls"]),
            silenced_by=tuple(value["silenced_by"]),
            recovery_keys=tuple(value["recovery_keys"]),
            calls_lost=value["calls_lost"],
            rule=value.get("rule", ""),
            advice=value.get("advice", ""),
            way=value.get("way", ""),
            failed_ways=tuple(value.get("failed_ways", ())),
            brings=tuple(value.get("brings", ())),
            width=Width.from_json(value["width"]) if value.get("width") else None,
            local=value.get("local", False),
            passing=value.get("passing", False),
            missing=Missing(*value["missing"]) if value.get("missing") else None,
            held=value.get("held"),
            about=tuple(value["about"]) if value.get("about") else None,
        )


@dataclass(frozen=True)
class Vote:
    """A run's one say on a key: a claim supports the lesson there, and no claim counts against it."""

    key: str
    step: int
    claim: Claim | None = None
    # Of a vote against: the traits of the calls that worked. Empty counts against a claim of any width.
    worked: tuple[Traits, ...] = ()


@dataclass(frozen=True)
class Evidence:
    """A stored vote."""

    run_id: UUID
    step: int
    at: datetime
    claim: Claim | None
    worked: tuple[Traits, ...] = ()
    machine: str | None = None
    user: str | None = None


@dataclass(frozen=True)
class Judgement:
    """What the evidence under one key amounts to. `source` is the evidence whose claim the lesson shows."""

    state: LessonState
    source: Evidence | None


@dataclass(frozen=True)
class Lesson:
    id: UUID
    key: str
    claim: Claim
    source_run_id: UUID
    supporting_runs: int
    last_seen_at: datetime
    # Equal in the lessons that are one memory.
    mistake: str = ""
    pinned: bool = False
    # A person's own words for it.
    wording: str | None = None
