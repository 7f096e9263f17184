"""A warning's width, from evidence alone: it covers the calls that share what the failed ones shared.

Such a dead end is stored under an anchor, such as a program or an endpoint, and narrowed by traits.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from hark.domain.lessons import Traits, Width
from hark.learning.calls import Activity, Command, HttpCall, Reading, Request, ShellCall, SqlCall
from hark.learning.calls.arguments import INCIDENTAL, is_name, short_hash, vocabulary
from hark.learning.calls.commands import CLUSTER
from hark.learning.edits.pieces import PIECE, notation

_MOST_TRAITS = 80
_MOST_ANCHORS = 16
# Marks the trait of an option, a variable, a header or an argument's name, as opposed to a value's.
_OPTION = "-"
# These mark the traits of a number's size, and of how a value is spelled.
_SIZE, _STYLE = ">", "~"
_ROUND_NUMBERS = (10, 30, 100, 300, 1_000, 10_000)
_TOO_MUCH = re.compile(r"(?i)exceed|too (?:large|long|many|big|high)|at most|\bmax|\blimit|less than|<=")
# What one dialect has and another lacks.
_DIALECT = vocabulary("limit ilike top offset interval returning filter nulls qualify fetch :: ||")


class Anchor(NamedTuple):
    key: str
    # Completes "TOOL calls that …".
    words: str
    place: int | None = None
    # A word of the call. Such an anchor holds only a cure that does away with that word.
    word: str = ""


@lru_cache(maxsize=512)
def anchors_of(reading: Reading) -> tuple[Anchor, ...]:
    """Narrowest first, for each command."""

    def anchor(place: int | None, said: str, word: str = "") -> Anchor:
        setup = reading.setup_of(place) if isinstance(reading, ShellCall) and place is not None else ""
        context = reading.context if isinstance(reading, ShellCall | SqlCall) else ""
        return Anchor("w" + short_hash(reading.family, context, setup, said), said, place, word)

    if not isinstance(reading, ShellCall):
        return tuple(anchor(None, *found) for found in islice(_anchors(reading), _MOST_ANCHORS))
    found = []
    for place, command in enumerate(reading.commands):
        asks_for_help = not {"--help", "--version"}.isdisjoint(command.arguments)
        is_idle = command.moves_to or not command.program or command.name in ("echo", "head", "tail")
        if reading.must_work(place) and not (asks_for_help or is_idle):
            request = reading.requests.get(place)
            said = (
                [*_endpoints(request)]
                if request
                else [f"run {' '.join(command.entry)}", f"run {command.program}"]
            )
            found += [anchor(place, words) for words in dict.fromkeys(said)]
    return tuple(found[:_MOST_ANCHORS])


def _anchors(reading: Reading) -> Iterator[tuple[str, ...]]:
    if isinstance(reading, HttpCall):
        yield from ((said,) for said in _endpoints(reading.request))
    elif not isinstance(reading, SqlCall):
        yield ("are like the ones that failed",)
    elif reading.statement and reading.statement.is_lookup:
        yield (f"use {reading.statement.verb.upper()} to look up the schema",)
    elif reading.statement:
        used = (
            *reading.statement.functions,
            *(each.text for each in reading.statement.tokens if each.text in _DIALECT),
        )
        yield from ((f"use {word.upper()}", word) for word in dict.fromkeys(used))
        yield from ((f"use the table {table}",) for _, table in reading.statement.tables[:3])
        yield (f"{reading.statement.verb} like the ones that failed",)


def _endpoints(request: Request) -> Iterator[str]:
    """Its path up to the first part that may be a record's own, and then its server."""
    start = re.match(r"(?:/(?:api|v\d+))*(?:/[a-z_-]+(?=/|$))?", request.path)
    if start and start[0]:
        yield f"{request.method} {request.origin}{start[0]}"
    yield f"call {request.origin or 'the service'}"


@lru_cache(maxsize=512)
def traits_of(reading: Reading, place: int | None) -> Traits:
    found = (
        _command_traits(reading, place)
        if isinstance(reading, ShellCall) and place is not None
        else _traits(reading)
    )
    return _digests(found)


def traits_after(commands: Sequence[Command]) -> Traits:
    return _digests(_after(commands))


def _digests(found: Iterable[str]) -> Traits:
    kept = islice(dict.fromkeys(found), _MOST_TRAITS)
    marked = ((trait[0] if trait[0] in (_OPTION, _SIZE, _STYLE) else "", trait) for trait in kept)
    return frozenset(f"{mark}{crc32(trait.encode(errors='replace')):x}" for mark, trait in marked)


def _command_traits(reading: ShellCall, place: int) -> Iterator[str]:
    command = reading.commands[place]
    yield from (
        f"in {command.where}",
        f"does {reading.activity_of(place)}",
        f"operands {bool(command.operands)}",
    )
    yield from (flag for flag in command.flags if not CLUSTER.match(flag) and flag not in ("-H", "--header"))
    yield f"subcommands {min(len(command.entry), 2)} {'-m' in command.entry}"
    yield from _after(reading.commands[:place])
    if request := reading.requests.get(place):
        yield from _request_traits(request)
    for word in command.words[command.program_at :]:
        if assigned := re.match(r"(\w+)=", word.text):
            yield f"-{assigned[1]}"
        if not re.match(r"--?[a-zA-Z][\w-]*$", word.text):
            yield from _text_traits(word.text)
            yield from _sizes("", word.text.rpartition("=")[2])


def _after(commands: Sequence[Command]) -> list[str]:
    return [f"-after {each.entry}" for each in commands if each.activity > Activity.LOOKS]


def _traits(reading: Reading) -> Iterator[str]:
    if isinstance(reading, HttpCall):
        yield from (*_request_traits(reading.request), *_text_traits(reading.text))
    elif isinstance(reading, SqlCall) and reading.statement:
        yield from (f"column {name}" for name in sorted(reading.statement.column_names))
        yield from (f"quotes with {quote}" for quote in "'\"" if quote in reading.text)
        yield from _text_traits(reading.text.lower())
    for leaf in reading.leaves:
        name = ".".join(leaf.path)
        if not INCIDENTAL.match(leaf.name):
            given = reading.call.arguments[leaf.path[0]]
            yield from (f"-{name}", f"{name} is {type(given).__name__} of {type(leaf.value).__name__}")
            if is_name(leaf.value) or not isinstance(leaf.value, str):
                for trait in _text_traits(str(leaf.value)):
                    yield f"{trait} {name}" if trait.startswith(_STYLE) else f"{name} {trait}"
                yield f"{name} in capitals {str(leaf.value).isupper()}"
                yield from _sizes(name, str(leaf.value))


def _request_traits(request: Request) -> Iterator[str]:
    yield f"method {request.method}"
    yield from (f"-{name.lower()}" for name, _ in (*request.headers, *request.query))
    yield from (size for name, value in request.query for size in _sizes(name, value))


def _sizes(name: str, value: str) -> list[str]:
    """The round numbers that a count reaches, so that larger counts have all the traits of smaller ones."""
    count = int(value) if re.fullmatch(r"[0-9]{2,6}", value) else 0
    return [f"{_SIZE}{name} {size}" for size in _ROUND_NUMBERS if size <= count]


def _text_traits(text: str) -> Iterator[str]:
    """Its pieces, its signs, and the signs with which it begins and ends."""
    text = text[:2_000].replace('"', "'")
    found = PIECE.findall(text)
    joins = re.findall(r"(?<=[^\W_])[-_](?=[^\W_])", text)
    yield from (*found, *(_STYLE + style for style in (*map(notation, found), *joins) if style))
    yield from (f"ends in {word}" for word in re.findall(r"(?<=[a-z])[A-Z][a-z]+\b", text))
    yield from (f"sign {sign}" for sign in re.findall(r"''|[^\w\s'-]", text))
    bare = text.strip("'").partition("?")[0]
    yield from (
        f"{end} {sign}" for end, sign in (("begins", text[:1]), ("ends", bare[-1:])) if not sign.isalnum()
    )


def telling(traits: Traits, error: str) -> Traits:
    """A failed call's numbers are large to the point only if its error says so."""
    return traits if _TOO_MUCH.search(error) else frozenset(it for it in traits if not it.startswith(_SIZE))


def width_of(failed: Traits, worked: Traits, *, is_named: bool) -> Width:
    """As one run knows it. `is_named`: the error says that what the cure adds is what is wanted."""
    added = telling(worked, "") - failed
    # A spelling that the cure kept was not at fault.
    shared = frozenset(trait for trait in failed if not (trait.startswith(_STYLE) and trait in worked))
    return Width(shared, added, _options(failed) if _options(added) and not is_named else None)


def width_without_cure(failed: Traits, *, lacks_argument: bool) -> Width:
    shared = frozenset(trait for trait in failed if trait[0] not in (_SIZE, _STYLE))
    return Width(shared, options=_options(failed) if lacks_argument else None)


def joined(widths: Iterable[Width]) -> Width:
    first, *others = widths
    # Calls that failed with different options show that options make no difference.
    options = first.options if all(other.options == first.options for other in others) else None
    shared = first.shared.intersection(*(other.shared for other in others))
    narrower = first.narrower if all(other.narrower == first.narrower for other in others) else ""
    # A cure by a variable adds no trait, so it is left to the others, if there are two to agree.
    cures = [width.added for width in (first, *others) if width.added]
    return Width(shared, frozenset.intersection(*cures) if cures[1:] else frozenset(), options, narrower)


def covers(width: Width, traits: Traits) -> bool:
    # Half of a cure may be another way to write it.
    made = width.added & traits
    has_cure = bool(made) and (2 * len(made) >= len(width.added) or bool(_options(made)))
    return (
        width.shared <= traits
        and not has_cure
        and (width.options is None or _options(traits) <= width.options)
    )


def _options(traits: Traits) -> Traits:
    return frozenset(trait for trait in traits if trait.startswith(_OPTION))
