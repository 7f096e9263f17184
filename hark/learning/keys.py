"""The keys under which lessons are stored and found."""

import posixpath
from itertools import islice

from hark.domain.runs import Call, Failure, FailureKind
from hark.learning import files
from hark.learning.blame import bare_name, culprit, failing_command, is_noise
from hark.learning.calls.arguments import short_hash
from hark.learning.failures import is_refusal
from hark.learning.reading import Facet, Reading, tool_key
from hark.learning.sources import loads_of

_MOST_FILES = 16


def call_keys(call: Call) -> tuple[str, ...]:
    """The keys of the dead ends that could cover this call, most specific first."""
    return tuple(feature.key for feature in Reading(call).features)


def script_keys(call: Call) -> dict[str, str]:
    """If the call runs a source file, the keys of that file and of its interpreter.

    The step that wrote the file holds the file's key with each import's after it. The interpreter's key
    with the same ending is that of a dead end about the import, so one statement can find those too.
    """
    reading = Reading(call)
    command = files.runs_earlier_file(reading)
    if command is None:
        return {}
    return {"file_key": _file_key(command.source_file), "interpreter_key": reading.interpreter_key(command)}


def step_keys(call: Call, ok: bool) -> tuple[str, ...]:
    """What a step shows to work, or has put in place."""
    reading = Reading(call)
    keys = [*(feature.key for feature in reading.features), tool_key(call.tool)] if ok else []
    keys += sorted(files.made(reading, ok))
    for name, code in islice(files.code_left(reading, ok).items(), _MOST_FILES):
        keys += [_file_key(name), *(_file_key(name) + load.key for load in loads_of(code))]
    return tuple(keys)


def _file_key(path: str) -> str:
    return "f" + short_hash(posixpath.basename(path))


def recovery_keys(call: Call, failure: Failure) -> tuple[str, ...]:
    """Best first. Empty for a failure that must get no advice."""
    return keys_for(Reading(call), failure)


def keys_for(reading: Reading, failure: Failure) -> tuple[str, ...]:
    """A key for this very call, then one for its kind of failure."""
    if is_refusal(failure) or is_noise(reading, failure):
        return ()
    own = "r" + short_hash(reading.exact.key, failure.fingerprint)
    general = "r" + short_hash(reading.call.tool, *_cause(reading, failure))
    blamed = culprit(reading, failure) if reading.statement and failure.kind is FailureKind.MISSING else None
    return (own, general, renaming_key(reading, bare_name(blamed))) if blamed else (own, general)


def renaming_key(reading: Reading, name: str) -> str:
    """For a name that a statement had to change, whether or not an error pointed at it."""
    return "r" + short_hash(reading.call.tool, reading.context, "rename", name)


def _cause(reading: Reading, failure: Failure) -> tuple[str, ...]:
    blamed = culprit(reading, failure)
    if reading.script_name:
        command = failing_command(reading, failure)
        if (
            failure.kind is FailureKind.MISSING
            and failure.subject
            and not (blamed and blamed.facet is Facet.PATH)
        ):
            # `x: command not found` and `No module named x` have the same cures, if it was x that was run.
            return failure.subject, str(blamed is not None and blamed.facet is not Facet.IMPORT)
        if not blamed:
            return failure.fingerprint, *map(posixpath.basename, command.entry if command else ())
    return (failure.kind, blamed.key) if blamed and reading.text_name else (failure.fingerprint,)
