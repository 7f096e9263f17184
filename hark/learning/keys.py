"""The keys under which lessons are stored and found."""

import posixpath
import re
from itertools import islice

from hark.domain.runs import Call, Failure
from hark.learning import provisions
from hark.learning.blame import bare_name, culprit, suspects
from hark.learning.calls import HttpCall, Reading, ShellCall, read_call
from hark.learning.calls.arguments import short_hash
from hark.learning.calls.sources import loads_of
from hark.learning.causes import Teaches, cause_of
from hark.learning.edits.pieces import pieces
from hark.learning.failures import is_unfinished_work
from hark.learning.outcomes import Status, StepReading
from hark.learning.parts import Facet, Part, interpreter_key, parts_of
from hark.learning.widths import anchors_of

_MOST_FILES = 16
# Tests that fail have at least been started.
_STARTED = (Facet.PROGRAM, Facet.SCRIPT, Facet.ENTRY, Facet.OPTION)


def call_keys(call: Call) -> tuple[str, ...]:
    """The keys of the dead ends that could cover this call, most specific first."""
    reading = read_call(call)
    return (
        *(part.key for part in parts_of(reading) if part.facet is not Facet.NEW_PATH),
        *(anchor.key for anchor in anchors_of(reading)),
    )


def script_keys(call: Call) -> dict[str, str]:
    """If the call runs a source file, the keys of that file and of its interpreter.

    The step that wrote the file holds the file's key with each import's after it. The interpreter's key
    with the same ending is that of a dead end about the import, so one statement can find those too.
    """
    reading = read_call(call)
    if not isinstance(reading, ShellCall) or (place := provisions.runs_earlier_file(reading)) is None:
        return {}
    return {
        "file_key": _file_key(reading.commands[place].source_file),
        "interpreter_key": interpreter_key(reading, place),
    }


def step_keys(step: StepReading) -> tuple[str, ...]:
    """What a step shows to work, or has put in place."""
    # A service that was started in the background may be the repair that a warning asks for.
    ok = step.failure is None
    keys = [part.key for part in parts_of(step.reading) if is_proven(part, step)]
    keys += [*(provisions.acts(step.reading) if ok else ()), *sorted(provisions.made(step.reading, ok))]
    for name, code in islice(provisions.code_left(step.reading, ok).items(), _MOST_FILES):
        keys += [_file_key(name), *(_file_key(name) + load.key for load in loads_of(code))]
    return tuple(keys)


def is_proven(part: Part, step: StepReading) -> bool:
    """The step shows that this part of its call works."""
    if part.place is None:
        return step.status is Status.WORKED and Status.UNKNOWN not in step.statuses
    has_run = step.failure is not None and is_unfinished_work(step.failure) and part.place == step.blamed
    return step.statuses[part.place] is Status.WORKED or (has_run and part.facet in _STARTED)


def _file_key(path: str) -> str:
    return "f" + short_hash(posixpath.basename(path))


def recovery_keys(call: Call, failure: Failure) -> tuple[str, ...]:
    """One for failures about this subject, if there is one, and one for those that read alike.

    Empty for a failure that must get no advice.
    """
    if cause_of(failure).teaches in (Teaches.NOTHING, Teaches.DEAD_ENDS):
        return ()
    reading = read_call(call)
    alike = "r" + short_hash(
        reading.family, failure.cause, _actor(reading, failure), _wording(reading, failure)
    )
    if not failure.subject:
        return (alike,)
    if failure.cause == "missing_path":
        # Where one file was found says little of where another is.
        return (subject_key(reading, failure, failure.subject, is_sql=False),)
    blamed = culprit(parts_of(reading), failure)
    is_sql = blamed is not None and blamed.facet in (Facet.TABLE, Facet.COLUMN)
    return subject_key(
        reading, failure, bare_name(blamed) if is_sql else failure.subject, is_sql=is_sql
    ), alike


def subject_key(reading: Reading, failure: Failure, subject: str, *, is_sql: bool) -> str:
    # A missing program has the same cures whether the shell or `python -m` says so.
    actor = (
        "" if is_sql or failure.cause in ("missing_program", "missing_module") else _actor(reading, failure)
    )
    return "r" + short_hash(reading.family, failure.kind, actor, subject)


def way_key(reading: Reading, way: str) -> str:
    """By which a warning finds the very cure that it was learned from."""
    return "r" + short_hash(reading.family, way)


def _actor(reading: Reading, failure: Failure) -> str:
    """The program or the server that failed."""
    if isinstance(reading, HttpCall):
        return reading.request.origin
    if not isinstance(reading, ShellCall) or not (places := suspects(reading, failure)):
        return ""
    if request := reading.requests.get(places[-1]):
        return request.origin
    return "script" if "/" in reading.commands[places[-1]].name else reading.commands[places[-1]].name


def _wording(reading: Reading, failure: Failure) -> str:
    """The error's words, less those that it took from the call."""
    if failure.subject:
        return ""
    own = pieces(reading.text, *(str(leaf.value) for leaf in reading.leaves))
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\S*[/\\]\S*|\S*\w\.\w\S*|<\w+>""", "", failure.fingerprint)
    said = (word for word in re.findall(r"[^\W_]+", unquoted) if word not in own)
    return " ".join(islice(said, 5))
