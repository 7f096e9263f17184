"""Finds the part of a call, and the command of a script, that a failure is about."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from hark.domain.runs import Failure
from hark.learning.calls import Activity, Reading, ShellCall
from hark.learning.calls.programs import VIEWERS
from hark.learning.causes import cause_of
from hark.learning.parts import Facet, Part, parts_of


def culprit(parts: Sequence[Part], failure: Failure) -> Part | None:
    """The part that the error names."""
    subject = (failure.subject or "").removesuffix(".__main__")
    facets = cause_of(failure).about if subject else ()
    named = (part for facet in facets for part in parts if part.facet is facet)
    return next(
        (part for part in named if any(_is_named(name, subject, part.facet) for name in part.names)), None
    )


def bare_name(part: Part | None) -> str:
    """A table or a column, without what qualifies it."""
    return part.names[0].rpartition(".")[2] if part and part.names else ""


def _is_named(name: str, subject: str, facet: Facet) -> bool:
    """An error may give a name in full: shop.orders for orders, /src/a.py for a.py."""
    if facet is Facet.OPTION:
        return name == subject.partition("=")[0]
    name, subject = name.lower(), subject.lower()
    if facet in (Facet.TABLE, Facet.FUNCTION):
        return f".{subject.replace(':', '.')}".endswith(f".{name}")
    return name == subject or (
        facet is not Facet.PROGRAM and subject.endswith(f"/{posixpath.normpath(name)}")
    )


@lru_cache(maxsize=64)
def suspects(reading: Reading, failure: Failure) -> tuple[int, ...]:
    """The places of the commands that may have printed the error. Each clue narrows them, if any fits it."""
    if not isinstance(reading, ShellCall):
        return ()
    part = culprit(parts_of(reading), failure)
    if part and part.place is not None:
        return (part.place,)
    commands, said = reading.commands, failure.fingerprint
    speaker = posixpath.basename(re.split(r"[: ]", said, maxsplit=1)[0])
    subject = posixpath.basename((failure.subject or "").rstrip("/"))
    places = range(len(commands))
    is_about_sql = {Facet.TABLE, Facet.COLUMN}.intersection(cause_of(failure).about[:1]) or "syntax" in said
    clues = (
        [at for at in places if speaker == posixpath.basename(commands[at].program)],
        [at for at in places if subject and subject in map(posixpath.basename, commands[at].values)],
        [
            at
            for at in places
            if commands[at].name not in VIEWERS and commands[at].activity > Activity.PREPARES
        ],
        [at for at in reading.queries if is_about_sql],
        [at for at in reading.requests if re.search(r"\b[45]\d\d\b|(?i:header|http)", said)],
        [
            at
            for at in places
            if commands[at].activity is Activity.BUILDS and failure.cause == "unfinished_work"
        ],
        [at for at in places if commands[at].interprets and re.match(r"[\w.]+Error\b", said)],
        [at for at in places if not commands[at].piped],
        [at for at in places if commands[at].activity > Activity.PREPARES and commands[at].name != "echo"],
    )
    left = list(places)
    for clue in clues:
        left = [at for at in left if at in clue] or left
    return tuple(left)
