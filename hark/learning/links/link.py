"""What ties a later call to one that failed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning.calls import Request
from hark.learning.edits.pieces import likeness, pieces, stem

_DOES_NOTHING = re.compile(
    r"(?i)--?help|--version|--if-present|-*(?:dry[-_]?run|(?:check|count|validate|collect)[-_]?only)(?:=.*)?"
)


class Match(IntEnum):
    """How surely a later call does the failed one's job."""

    NONE = 0
    # Only runs that agree can tell.
    LIKELY = 1
    # The change is plainly about the error, and brings in nothing that may be the task's own.
    SURE = 2

    @classmethod
    def sure_if(cls, condition: object) -> "Match":
        return cls.SURE if condition else cls.LIKELY

    @classmethod
    def likely_if(cls, condition: object) -> "Match":
        return cls.LIKELY if condition else cls.NONE


@dataclass(frozen=True)
class Link:
    # The part of the later call that does the job. For a retry, the failed call itself.
    call: Call
    # Equal in runs that made the same change. Empty for a retry.
    way: str = ""
    sure: bool = False
    # In scripts: the places of the failed command and of the later one.
    old: int | None = None
    new: int | None = None


def is_named(failure: Failure, added: set[str]) -> bool:
    """The error speaks of something that the cure brings in."""
    said = pieces(failure.fingerprint.lower())
    return any(len(piece) > 2 and piece.lower() in said for piece in added)


def does_nothing(names: Iterable[str]) -> bool:
    """One of these options or arguments lets a call succeed without doing its job."""
    return any(map(_DOES_NOTHING.fullmatch, names))


def correction(wrong: str, right: str, failure: Failure) -> Match:
    """For another name in place of the one that the error is about."""
    if failure.cause == "missing_path":
        return Match.SURE if stem(wrong) == stem(right) else Match.NONE
    # A like number or address is somebody else's, and a copy of what is denied is no cure.
    if not right or failure.kind is FailureKind.DENIED or re.search(r"\d{3}|\w@", failure.subject or ""):
        return Match.NONE
    return Match.sure_if(likeness(wrong, right) > 0.75 and not re.search(r"\d", right))


def is_same_request(old: Request, failure: Failure, new: Request) -> bool:
    """Another endpoint is another job, such as looking a value up, unless the path was at fault."""
    # Looking does not do the job of sending, unless the endpoint takes nothing else.
    wants_get = re.search(r"\b405\b|(?i:method)|\bCannot [A-Z]+ /", failure.fingerprint)
    if new.method != old.method and new.method in ("HEAD", "OPTIONS", "" if wants_get else "GET"):
        return False
    is_about_path = failure.kind is FailureKind.MISSING or re.search(
        r"\b405\b|(?i:deprecated|moved)", failure.fingerprint
    )
    before, after = (re.sub(r"/v\d+\b|/$|/[^/]*\d[^/]*", "", each.path) for each in (old, new))
    return bool(is_about_path) or before == after
