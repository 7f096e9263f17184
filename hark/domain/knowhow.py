"""Recipes and facts, and the evidence that they stand on."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Self
from uuid import UUID

from hark.domain.values import JsonObject


class KnowHowKind(StrEnum):
    RECIPE = "recipe"
    FACT = "fact"


class KnowHowState(StrEnum):
    CANDIDATE = "candidate"  # too little evidence to advise on
    ACTIVE = "active"
    HELD = "held"  # until a person approves it
    DISPUTED = "disputed"  # it failed in use, and briefs say so
    REFUTED = "refuted"  # it kept failing, or something else took its place
    WITHDRAWN = "withdrawn"  # its evidence was invalidated or erased
    INVALIDATED = "invalidated"  # by a person


class Stance(StrEnum):
    """What one run did about a recipe or a fact."""

    WORKED = "worked"  # it did the recipe's job
    STATED = "stated"
    CONFIRMED = "confirmed"  # it used what the fact names, with success
    FAILED = "failed"
    REPLACED = "replaced"  # it stated a newer fact


class Piece(NamedTuple):
    """A stretch of a recipe's text. One with a `name` is a value, for which a placeholder may stand."""

    text: str
    name: str = ""


class Line(NamedTuple):
    """One command, statement or request of a recipe."""

    pieces: tuple[Piece, ...]
    # Why it must wait for a person's approval.
    held: str = ""

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


@dataclass(frozen=True)
class Recipe:
    """How one run did a job: its set-up, then the call. The task's own operands are placeholders already."""

    # "Test", "Request", "Query" and so on.
    purpose: str
    # Empty for any shell.
    tool: str
    lines: tuple[Line, ...]
    # The programs, paths, tables and endpoints that it names.
    subjects: tuple[str, ...] = ()
    # The calls that the run spent before it got there, if it had to search.
    cost: int = 0
    # The words of the call with which the run first failed at this very job, if it did.
    failed_with: tuple[str, ...] = ()
    # Runs that keep doing it make it a recipe, even if none had to search.
    routine: bool = True
    # It ran, and said that the code at hand is not right yet.
    found_fault: bool = False

    def to_json(self) -> JsonObject:
        return dict(vars(self))

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        lines = tuple(Line(tuple(Piece(*piece) for piece in pieces), held) for pieces, held in value["lines"])
        lists = {name: tuple(value[name]) for name in ("subjects", "failed_with")}
        return cls(**{**value, **lists, "lines": lines})


@dataclass(frozen=True)
class Statement:
    """What an agent says that it learned, as it said it. It may hold several facts."""

    text: str
    # Its terms that the client found in output which stayed with it.
    seen: tuple[str, ...] = ()
    # The fact that it takes the place of.
    replaces: UUID | None = None
    id: str | None = None
    # Default: the name of the API key.
    author: str | None = None


@dataclass(frozen=True)
class Fact:
    """One thing that a run's agent says it found out."""

    text: str
    author: str
    seen: tuple[str, ...] = ()
    statement_id: str = ""
    # Among the facts that its run stated.
    place: int = 0
    replaces: str = ""
    # The rest comes of checking it against its run.
    backed: bool = False
    held: str = ""
    # Its terms that stand in calls which worked. A later run that fails on one disputes it.
    relied_on: tuple[str, ...] = ()
    # The programs, paths, tables and endpoints that it names.
    subjects: tuple[str, ...] = ()
    cost: int = 0

    def to_json(self) -> JsonObject:
        return dict(vars(self))

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        lists = {name: tuple(value[name]) for name in ("seen", "relied_on", "subjects")}
        return cls(**{**value, **lists})


@dataclass(frozen=True)
class Usage:
    """How a run confirmed a fact, or failed on a recipe or a fact."""

    # Of the call that failed. For a fact: those of its terms that the run used, or that let it down.
    words: tuple[str, ...] = ()
    # The key of the recipe that worked instead.
    instead: str = ""
    # The error itself named them.
    blamed: bool = False
    # The failure says something of this machine only.
    local: bool = False

    def to_json(self) -> JsonObject:
        return dict(vars(self))

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(**{**value, "words": tuple(value["words"])})


@dataclass(frozen=True)
class Testimony:
    """A run's one say on a recipe or a fact. It quotes that run alone, so erasing the run removes it."""

    stance: Stance
    step: int
    content: Recipe | Usage
    # Of a recipe's job.
    key: str = ""


@dataclass(frozen=True)
class StoredTestimony:
    run_id: UUID
    machine: str | None
    at: datetime
    stance: Stance
    content: Recipe | Fact | Usage | None


@dataclass(frozen=True)
class Decisions:
    """What people decided. An approval names a digest of the words, so it covers no later wording."""

    approved: tuple[str, ...] = ()
    # Their own words for it, to be shown in place of the agent's.
    wording: str | None = None


@dataclass(frozen=True)
class Standing:
    """What the evidence for a recipe or a fact amounts to."""

    state: KnowHowState
    source: StoredTestimony | None = None
    # For a brief, without what is held; and whole, for people.
    text: str = ""
    full_text: str = ""
    held: str = ""
    # The digests that an approval must name.
    awaiting: tuple[str, ...] = ()
    backed: bool = False
    # The calls that it took to find out.
    cost: int = 0
    subjects: tuple[str, ...] = ()
    relied_on: tuple[str, ...] = ()
