"""Reads a step as attempts at jobs. Two attempts are at the same job whatever their operands."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from hark.learning.calls import Activity, Command, HttpCall, PlainCall, Request, ShellCall, SqlCall, Word
from hark.learning.calls.arguments import INCIDENTAL, is_name, vocabulary, words
from hark.learning.calls.http import request_of
from hark.learning.calls.sql import query_of
from hark.learning.knowhow import effort
from hark.learning.knowhow.pipelines import Pipeline, pipelines_of
from hark.learning.knowhow.placeholders import Task, general_path, general_value, is_choice, is_operand
from hark.learning.outcomes import Status, StepReading

# Every agent knows these, and what it does with them belongs to its task.
_VERSION_CONTROL = vocabulary("git gh glab hg svn jj")
# An agent's tools for keeping itself in order.
_HOUSEKEEPING = vocabulary("task todo todos plan think skill agent ask")
# In a repository of many packages, each has its own jobs.
_CHOOSES_PACKAGE = vocabulary("--filter --workspace --project --prefix --package --manifest-path")
_HOME = re.compile(r"^(?:/(?:home|Users)/[^/]+|\$HOME)")
_COMPUTES = vocabulary("awk jq yq")
_LISTS = vocabulary("ls find fd tree du stat file")
_DATA_FILE = re.compile(r"(?i)\.(?:[ctp]sv|txt|log|dat|out|(?:nd)?jsonl?|xml|gz|bz2|xz|zst|lz4|\d+)$")
_STARTS = vocabulary("start up serve server login signin activate")
_SETS_UP = _STARTS | vocabulary("setup bootstrap init migrate seed generate gen codegen prepare configure")
_STOPS = vocabulary("stop down kill pkill logout exit wait return break continue read local")
_PURPOSES = (
    ("Lint", vocabulary("lint vet clippy ruff eslint flake8 pylint rubocop biome shellcheck")),
    ("Type-check", vocabulary("typecheck mypy pyright tsc")),
    ("Format", vocabulary("fmt format prettier black gofmt")),
    ("Test", vocabulary("test tests pytest unittest jest vitest mocha rspec phpunit ctest spec runtests")),
    ("Build", vocabulary("build compile")),
)


class Role(Enum):
    """When an attempt that worked is worth a recipe."""

    ROUTINE = auto()  # after a search, or when runs keep making it
    ANSWER = auto()  # when it ended a search
    SET_UP = auto()  # as what another job needs, and otherwise as a routine
    SCENE = auto()  # only as what another job needs: a variable, a function, a copied file
    SEQUEL = auto()  # only as what makes sense of the answer of a job before it


@dataclass(frozen=True)
class Attempt:
    step: int
    status: Status
    role: Role
    job: tuple[str, ...]
    purpose: str
    # The step, for a failure's details.
    reading: StepReading
    text: str
    pipeline: Pipeline | None = None
    # The command that does the job, within its pipeline.
    command: Command | None = None
    # Attempts at one job that differ in these get a recipe each, so that neither name is lost.
    choices: tuple[str, ...] = ()

    @property
    def starts_something(self) -> bool:
        return self.command is not None and (
            self.command.in_background or not _STARTS.isdisjoint(_said(self.command))
        )


def attempts_of(number: int, step: StepReading, task: Task) -> Iterator[Attempt]:
    reading = step.reading
    if isinstance(reading, ShellCall):
        yield from _shell_attempts(number, step, reading, task)
        return
    given = {name: value for name, value in reading.call.arguments.items() if not INCIDENTAL.match(name)}
    text = json.dumps(given, ensure_ascii=False)
    if isinstance(reading, SqlCall) and not effort.is_peek(reading):
        text = reading.text.strip() if len(given) == 1 else text
        role, purpose, job = Role.ANSWER, "Query", _query_job(reading, task)
    elif isinstance(reading, HttpCall) and not (effort.reads_manual(reading.request) or "prompt" in given):
        role, purpose, job = Role.ROUTINE, "Request", _request_job(reading.request, task)
    elif isinstance(reading, PlainCall) and _is_repeatable(reading):
        role, purpose, job = Role.ANSWER, "Call", ()
    else:
        return
    choices = tuple(
        leaf.value for leaf in reading.targets if purpose == "Call" and is_choice(leaf.value, task)
    )
    yield Attempt(number, step.status, role, (reading.call.tool, *job), purpose, step, text, choices=choices)


def operands_of(command: Command, task: Task) -> Iterator[tuple[Word, str]]:
    """The arguments that are values, each with the option before it, if any."""
    before = ""
    for word in command.words[command.program_at + 1 :]:
        value = word.value
        is_part_of_job = value in command.entry or before in _CHOOSES_PACKAGE
        if not is_part_of_job and re.fullmatch(r"[^\s$<>|-][^\s$<>]{0,299}", value):
            is_option = before.startswith("-") and "=" not in before and len(before) > 2
            if is_option or is_operand(value, task):
                yield word, before.lstrip("-") if is_option else ""
        before = value


def _is_repeatable(reading: PlainCall) -> bool:
    """Its arguments are choices and ids, and no prose or file of one task's."""
    values = (leaf.value for leaf in reading.leaves if not INCIDENTAL.match(leaf.name))
    is_short = all(is_name(value) for value in values if value and isinstance(value, str))
    is_housekeeping = effort.is_about_files(reading) or not _HOUSEKEEPING.isdisjoint(reading.verbs)
    return bool(reading.leaves) and is_short and not is_housekeeping


def _shell_attempts(number: int, step: StepReading, reading: ShellCall, task: Task) -> Iterator[Attempt]:
    functions: dict[str, Pipeline] = {}
    found = []
    # The variables and files in which a job of this call has left its answer.
    answers: set[str] = set()
    for pipeline in pipelines_of(reading):
        scene = Attempt(number, _status(step, pipeline), Role.SCENE, (), "", step, pipeline.text, pipeline)
        if pipeline.function:
            functions[pipeline.function] = pipeline
            found.append(scene)
            continue
        attempt = _working_attempt(scene, pipeline, functions, task)
        only_computes = attempt is None or (attempt.role is Role.ANSWER and attempt.purpose == "Run")
        if only_computes and pipeline.takes & answers:
            found += [replace(scene, role=Role.SEQUEL)] * bool(attempt or pipeline.gives)
            answers |= pipeline.gives
        elif attempt:
            found.append(attempt)
            answers |= pipeline.gives if attempt.role is not Role.SCENE else set()
        elif pipeline.gives or any(map(_sets_scene, pipeline.commands.values())):
            found.append(scene)
    jobs = [attempt for attempt in found if attempt.job]
    # A failure that no command owns up to is the job's, if there is only one. Requests fail together.
    are_suspect = len(jobs) == 1 or all(attempt.purpose == "Request" for attempt in jobs)
    is_theirs = step.status is Status.FAILED and step.blamed is None and are_suspect
    for attempt in found:
        yield replace(attempt, status=Status.FAILED) if is_theirs and attempt.job else attempt


def _status(step: StepReading, pipeline: Pipeline) -> Status:
    statuses = [step.statuses[place] for place in pipeline.commands]
    if Status.FAILED in statuses:
        return Status.FAILED
    # What stands in a loop, a condition or the background has no status of its own, so its call's counts.
    silent = [
        each.nested or each.in_background or each.activity is Activity.PREPARES
        for place, each in pipeline.commands.items()
        if step.statuses[place] is Status.UNKNOWN and not each.piped
    ]
    is_sound = step.status is Status.WORKED or all(
        each.activity is Activity.PREPARES for each in pipeline.commands.values()
    )
    return Status.WORKED if not silent or (is_sound and all(silent)) else Status.UNKNOWN


def _sets_scene(command: Command) -> bool:
    if command.activity is Activity.PREPARES:
        return not command.moves_to and command.program not in ("set", "cd", "popd") and not command.nested
    return command.name in ("cp", "ln", "mkdir", "chmod", "sleep")


def _working_attempt(
    scene: Attempt, pipeline: Pipeline, functions: dict[str, Pipeline], task: Task
) -> Attempt | None:
    outer = list(pipeline.commands.values())
    if any(map(_is_version_control, outer)):
        return None
    # `TOKEN=$(login)` is there for the sake of what follows it.
    is_assigned = all(each.activity is Activity.PREPARES for each in outer)
    inner = [
        each
        for each in pipeline.inner
        if is_assigned or each.program in functions or request_of(each) or query_of(each)
    ]
    found = []
    for command in (each for each in (*outer, *inner) if not each.piped):
        called = functions.get(command.program)
        for doer in called.inner if called else (command,):
            given = tuple(f"{place}={word}" for place, word in enumerate(command.arguments, 1))
            if described := _job_of(
                replace(doer, inherited=(*command.inherited, *given)) if called else doer, task
            ):
                role, purpose, job = described
                role = Role.SCENE if is_assigned and purpose == "Run" else role
                found.append(replace(scene, role=role, purpose=purpose, job=job, command=command))
    if found:
        # A loop or a group is there for its most telling command, and not for the set-up in it.
        return min(found, key=lambda each: (each.role in (Role.SET_UP, Role.SCENE), each.purpose == "Run"))
    return _computation(scene, pipeline.filtered or pipeline, task)


def _computation(scene: Attempt, pipeline: Pipeline, task: Task) -> Attempt | None:
    """It only reads, and works something out. Its job is the file that it reads."""
    stages = [each for each in pipeline.commands.values() if not each.nested]
    if not stages or not all(each.only_looks for each in pipeline.commands.values()):
        return None
    first = stages[0]
    source = "".join(first.operands[-1:])
    is_data = task.is_question and _DATA_FILE.search(source) and first.name not in _LISTS
    sifts = is_data and (len(stages) > 1 or ("-c" in first.flags and "grep" in first.name))
    if not sifts and _COMPUTES.isdisjoint(each.name for each in stages):
        return None
    job = ("read", general_value(source, task))
    return replace(
        scene, role=Role.ANSWER, purpose="Run", job=job, command=first, pipeline=pipeline, text=pipeline.text
    )


def _is_version_control(command: Command) -> bool:
    return not _VERSION_CONTROL.isdisjoint((command.name, *command.arguments[:2]))


def _job_of(command: Command, task: Task) -> tuple[Role, str, tuple[str, ...]] | None:
    if request := request_of(command):
        request = replace(request, url=_expanded(request.url, command))
        return (
            None if effort.reads_manual(request) else (Role.ROUTINE, "Request", _request_job(request, task))
        )
    if query := query_of(command):
        return None if effort.is_peek(query) else (Role.ANSWER, "Query", _query_job(query, task))
    said = _said(command)
    is_incidental = (
        _is_version_control(command) or effort.asks_for_help(command) or not _STOPS.isdisjoint(said)
    )
    if not effort.does_work(command) or command.activity is Activity.WRITES or is_incidental:
        return None
    if command.inline_code:
        return Role.ANSWER, "Run", (command.directory, command.name, "-c")
    if any(posixpath.basename(file) in map(posixpath.basename, command.entry) for file in task.created):
        return None
    job = (_HOME.sub("~", command.directory), *_job_words(command, task))
    if command.activity is Activity.INSTALLS and command.makes:
        return Role.SCENE, "Install", job
    sets_up = not command.only_looks and not _SETS_UP.isdisjoint(said)
    if command.activity is Activity.INSTALLS or command.in_background or sets_up:
        return Role.SET_UP, "Set up", job
    purposes = (name for name, known in _PURPOSES if command.activity is Activity.BUILDS and known & said)
    return Role.ROUTINE, next(purposes, "Run"), job


def _said(command: Command) -> set[str]:
    plain = [word for word in command.arguments[:3] if re.fullmatch(r"[a-z][a-z:_-]*", word)]
    return {part for word in (*command.entry, *plain) for part in words(posixpath.basename(word))}


def _job_words(command: Command, task: Task) -> list[str]:
    """The same for `pytest` and `.venv/bin/python -m pytest`, and for `./x.sh` and `bash x.sh`."""
    entry = command.entry[-1:] if command.interprets else command.entry
    values = {word for word, _ in operands_of(command, task)}
    rest = (word.value for word in command.words[command.program_at + 1 :] if word not in values)
    subcommands = [
        word for word in rest if word not in command.entry and re.fullmatch(r"[@a-z][\w:/.-]*", word)
    ]
    return [posixpath.basename(entry[0]), *entry[1:], *subcommands[:2]]


def _expanded(text: str, command: Command) -> str:
    values = dict(each.partition("=")[::2] for each in command.inherited)
    return re.sub(r"\$\{?(\w+)\}?", lambda found: values.get(found[1], found[0]), text)


def _request_job(request: Request, task: Task) -> tuple[str, ...]:
    return request.method, request.host, general_path(request.path, task)


def _query_job(query: SqlCall, task: Task) -> tuple[str, ...]:
    """Its tables and columns, and the codes that it filters by."""
    statement = query.statement
    if statement is None:
        return ()
    pairs = zip(statement.tokens, statement.tokens[1:], strict=False)
    codes = {
        token.text
        for before, token in pairs
        if before.text in ("=", "<>", "!=")
        and re.fullmatch(r"\d\d?", token.text)
        and not task.names(token.text)
    }
    return statement.verb, *sorted(statement.table_names), *sorted(statement.column_names), *sorted(codes)
