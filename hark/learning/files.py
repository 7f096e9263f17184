"""What a step leaves in its run's files: what it made, what it removed, and the code that it wrote.

A script that failed has still done what came before its last command.
"""

import posixpath
from collections.abc import Iterable
from enum import Enum, auto

from hark.learning import sources
from hark.learning.effects import only_looks
from hark.learning.reading import MOST_FEATURES, PATHS, Reading, provision_key
from hark.learning.shell import Command

_CONTENTS = ("content", "contents", "file_text", "text")


class Fate(Enum):
    INSTALLED = auto()
    KEPT = auto()
    DISCARDED = auto()


def made(reading: Reading, ok: bool) -> frozenset[str]:
    """As provision keys."""
    if ok:
        return reading.provides
    names = [name for command in reading.commands[:-1] if not command.installs for name in command.provides]
    return frozenset(map(provision_key, names[:MOST_FEATURES]))


def fates(steps: Iterable[tuple[Reading, bool]]) -> dict[str, Fate]:
    """What became of each thing that a run made, by provision key."""
    found: dict[str, Fate] = {}
    for reading, ok in steps:
        installs = any(command.installs for command in reading.commands)
        found |= dict.fromkeys(made(reading, ok), Fate.INSTALLED if installs else Fate.KEPT)
        found |= {key: Fate.DISCARDED for key in _removed(reading) if key in found}
    return found


def _removed(reading: Reading) -> frozenset[str]:
    """An `rm` that fails on one file has removed the others."""
    paths = [path.rstrip("/") for command in reading.commands for path in command.removes][:MOST_FEATURES]
    return frozenset(provision_key(name) for path in paths for name in (path, sources.as_module(path)))


def code_left(reading: Reading, ok: bool) -> dict[str, str]:
    """By name, each source file that the step may have changed or run: its code if it was written whole."""
    if reading.commands:
        return {name: code for command in reading.commands for name, code in command.code_left.items()}
    texts = [leaf.value for leaf in reading.leaves if isinstance(leaf.value, str)]
    named = sources.files_named("\n".join((reading.text, *texts)))
    if not named or not ok or only_looks(reading):
        return {}
    paths = [leaf.value for leaf in reading.targets if PATHS.search(leaf.name)]
    code = next((leaf.value for leaf in reading.leaves if leaf.name in _CONTENTS), None)
    if isinstance(code, str) and len(paths) == 1:
        return {posixpath.basename(paths[0]): code} if sources.is_source(paths[0]) else {}
    return dict.fromkeys(named, "")


def runs_earlier_file(reading: Reading) -> Command | None:
    """The first command that runs a source file as an earlier step left it."""
    touched: set[str] = set()
    for command in reading.commands:
        name = posixpath.basename(command.source_file)
        if name and command.decisive and name not in touched:
            return command
        touched.update(command.touches)
    return None
