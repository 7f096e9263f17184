"""What a call puts in place for later ones: packages, files, tables, scripts' code, started services."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from hark.learning.calls import Activity, Command, PlainCall, Reading, ShellCall, SqlCall, sources
from hark.learning.calls.arguments import short_hash, vocabulary

_MOST = 40
_MAKES = vocabulary("write create mkdir make save upload put add install")
_CONTENTS = ("content", "contents", "file_text", "text")


class Fate(Enum):
    INSTALLED = auto()
    KEPT = auto()
    DISCARDED = auto()


@lru_cache(maxsize=2_048)
def key_of(name: str) -> str:
    """Held by a step that installed, created or wrote something of this name."""
    return "p" + short_hash(re.split(r"[\[=<>@]", posixpath.basename(name.rstrip("/")))[0].lower())


def made_by(command: Command) -> tuple[str, ...]:
    """What it makes, and the modules that its files amount to."""
    paths = () if command.activity is Activity.INSTALLS else command.makes
    return (*command.makes, *(module for path in paths for module in sources.packages_around(path)))[:_MOST]


def made(reading: Reading, ok: bool = True) -> frozenset[str]:
    """As keys. A script that failed has still written what came before its last command."""
    return frozenset(map(key_of, islice(_names_made(reading, ok), _MOST)))


def _names_made(reading: Reading, ok: bool) -> Iterator[str]:
    if isinstance(reading, ShellCall):
        for command in reading.commands if ok else reading.commands[:-1]:
            yield from made_by(command) if ok or command.activity is not Activity.INSTALLS else ()
        for query in reading.queries.values():
            yield from _names_made(query, ok)
    elif ok and isinstance(reading, SqlCall):
        if reading.statement and reading.statement.verb in ("create", "alter"):
            yield from (token.text for token in reading.statement.tokens if token.is_name)
    elif ok and isinstance(reading, PlainCall) and not _MAKES.isdisjoint(reading.verbs):
        for name in reading.paths or [leaf.value for leaf in reading.targets if len(reading.targets) == 1]:
            yield from (name, *sources.packages_around(name))


def acts(reading: Reading) -> list[str]:
    """A key for each thing that the call does, by which a later run is known to have made the same repair."""
    if isinstance(reading, ShellCall):
        done = [each for each in reading.commands if not each.only_looks and not each.moves_to]
        return ["a" + short_hash(*each.entry, *each.operands) for each in done[:8]]
    return ["a" + short_hash(reading.family, reading.text, *(leaf.value for leaf in reading.targets[:4]))]


def fates(steps: Iterable[tuple[Reading, bool]]) -> dict[str, Fate]:
    """What became of each thing that a run made, by its key."""
    found: dict[str, Fate] = {}
    for reading, ok in steps:
        commands = reading.commands if isinstance(reading, ShellCall) else ()
        installs = any(command.activity is Activity.INSTALLS for command in commands)
        found |= dict.fromkeys(made(reading, ok), Fate.INSTALLED if installs else Fate.KEPT)
        # An `rm` that fails on one file has removed the others.
        removed = [path for each in commands if each.name in ("rm", "rmdir") for path in each.operands][
            :_MOST
        ]
        keys = (key_of(name) for path in removed for name in (path, sources.as_module(path.rstrip("/"))))
        found |= {key: Fate.DISCARDED for key in keys if key in found}
    return found


def code_left_by(command: Command) -> dict[str, str]:
    """By name, each source file that it may have changed or run: its code, if that is a here-document."""
    if command.only_looks:
        return {}
    touched = sources.files_named(" ".join((*command.writes, *command.arguments, command.inline_code)))
    paths = command.makes if command.stdin and command.name in ("cat", "tee") else ()
    written = {posixpath.basename(path): command.stdin for path in paths if sources.is_source(path)}
    return dict.fromkeys(touched, "") | written


def code_left(reading: Reading, ok: bool) -> dict[str, str]:
    if isinstance(reading, ShellCall):
        return {name: code for command in reading.commands for name, code in code_left_by(command).items()}
    if not ok or reading.only_looks or not isinstance(reading, PlainCall):
        return {}
    code = next((leaf.value for leaf in reading.leaves if leaf.name in _CONTENTS), None)
    if isinstance(code, str) and len(reading.paths) == 1:
        return {posixpath.basename(path): code for path in reading.paths if sources.is_source(path)}
    texts = (leaf.value for leaf in reading.leaves if isinstance(leaf.value, str))
    return dict.fromkeys(sources.files_named("\n".join(texts)), "")


def runs_earlier_file(reading: ShellCall) -> int | None:
    """The place of the first command that runs a source file as an earlier step left it."""
    touched: set[str] = set()
    for place, command in enumerate(reading.commands):
        name = posixpath.basename(command.source_file)
        if name and reading.must_work(place) and name not in touched:
            return place
        touched.update(code_left_by(command))
    return None
