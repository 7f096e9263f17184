"""How hard a run had to search or struggle, step by step."""

import re

from hark.learning.calls import Activity, Command, HttpCall, PlainCall, Reading, Request, ShellCall, SqlCall
from hark.learning.calls.arguments import vocabulary
from hark.learning.calls.programs import PREPARES, VIEWERS
from hark.learning.causes import Teaches, cause_of
from hark.learning.outcomes import Status, StepReading

# One obstacle, two questions about the place, or six searches.
STRUGGLE = 6
_QUESTION = 3
_SEARCH = 1

_NEEDS_SET_UP = ("service_down", "expired_login")
_UNEXPLAINED = ("failed_task", "crash", "unknown")
_IDLE = VIEWERS | PREPARES | vocabulary(": [[ seq ss netstat ip hostname uptime free getent man strings")
_SEARCHES = vocabulary("ls find fd tree grep egrep rg ag glob search list describe dir Get-ChildItem")
_GIT_SEARCHES = ("grep", "ls-files")
_FINDS_PROGRAMS = vocabulary("which type command whereis printenv env Get-Command")
_ASKS_FOR_HELP = vocabulary("--help -help help --version")
# Files that say how things are done here, as opposed to the code that a task is about.
_MANUAL = re.compile(
    r"(?i)(?:^|/)(?:readme|contributing|install|hacking|runbook|makefile|justfile|taskfile|package\.json"
    r"|pyproject|tox\.ini|setup\.cfg|openapi|swagger|docker-compose|\.env)|(?:^|/)(?:docs?|bin|scripts|etc|config)/"
)
_API_MANUAL = re.compile(
    r"(?i)/?$|.*/(?:docs?|help|openapi|swagger|schema|spec|health\w*|version)(?:\.\w+)?/?$"
)
_CLIENT_LOOKUP = re.compile(r"\.(?:schema|tables)\b|\\d\w?\b")


def effort_of(step: StepReading) -> int:
    if is_obstacle(step):
        return _SEARCH if is_about_files(step.reading) else STRUGGLE
    if is_doubtful(step):
        return _SEARCH
    return _looking(step.reading) if step.status is Status.WORKED else 0


def is_obstacle(step: StepReading) -> bool:
    """The call was wrong for this place or lacked its set-up: neither the code nor the moment was."""
    if step.status is not Status.FAILED or step.failure is None or is_doubtful(step):
        return False
    return (
        cause_of(step.failure).teaches in (Teaches.BOTH, Teaches.DEAD_ENDS)
        or step.failure.cause in _NEEDS_SET_UP
    )


def is_groping(step: StepReading) -> bool:
    """A script failed or only looked about, and not as any agent looks at its repository's state."""
    commands = step.reading.commands if isinstance(step.reading, ShellCall) else ()
    is_routine = all(each.name == "git" and each.entry[-1] not in _GIT_SEARCHES for each in commands)
    return not is_routine and (step.status is Status.FAILED or step.reading.only_looks)


def is_doubtful(step: StepReading) -> bool:
    """A check, or the agent's own code, failed without saying whether the call or the code is at fault."""
    if step.status is not Status.FAILED or step.failure is None or step.failure.cause not in _UNEXPLAINED:
        return False
    commands = step.reading.commands if isinstance(step.reading, ShellCall) else ()
    return any(each.activity is Activity.BUILDS or each.inline_code for each in commands)


def condemns(step: StepReading) -> bool:
    """The failure speaks against the call itself, and will not pass."""
    return is_obstacle(step) and step.failure is not None and step.failure.cause not in _NEEDS_SET_UP


def finds_fault(step: StepReading) -> bool:
    """Tests or a compiler ran, and did not like the code."""
    return step.failure is not None and step.failure.cause == "unfinished_work"


def is_local(step: StepReading) -> bool:
    """The failure says something of this machine, and maybe of no other."""
    return step.failure is not None and cause_of(step.failure).local


def is_about_files(reading: Reading) -> bool:
    """An editor's or a viewer's call."""
    if isinstance(reading, ShellCall):
        return not any(map(does_work, reading.commands))
    return isinstance(reading, PlainCall) and (bool(reading.paths) or "pattern" in reading.call.arguments)


def does_work(command: Command) -> bool:
    return bool(command.program) and command.name not in _IDLE


def asks_for_help(command: Command) -> bool:
    return not _ASKS_FOR_HELP.isdisjoint(command.arguments) or command.arguments[-1:] == ("-h",)


def is_peek(query: SqlCall) -> bool:
    """It asks what tables there are, or what is in one."""
    statement = query.statement
    if statement is None or statement.is_lookup:
        return True
    said = [token.text for token in statement.tokens]
    is_plain = len(statement.tables) < 2 and "where" not in said
    counts_only = set(statement.functions) <= {"count", "min", "max"}
    return statement.verb == "select" and is_plain and counts_only


def reads_manual(request: Request) -> bool:
    return request.method == "OPTIONS" or _API_MANUAL.match(request.path) is not None


def _looking(reading: Reading) -> int:
    if isinstance(reading, SqlCall):
        return _QUESTION * is_peek(reading)
    if isinstance(reading, HttpCall):
        return _QUESTION * reads_manual(reading.request)
    if isinstance(reading, ShellCall):
        is_question = (
            any(map(_is_question, reading.commands))
            or any(map(is_peek, reading.queries.values()))
            or any(map(reads_manual, reading.requests.values()))
        )
        searches = any(each.name in _SEARCHES and not each.piped for each in reading.commands)
        return _QUESTION if is_question else _SEARCH * searches
    if not isinstance(reading, PlainCall):
        return 0
    if "help" in reading.verbs or (reading.only_looks and any(map(_MANUAL.search, reading.paths))):
        return _QUESTION
    searches = not _SEARCHES.isdisjoint(reading.verbs)
    asks_what_there_is = not is_about_files(reading) and not {"list", "describe"}.isdisjoint(reading.verbs)
    return _QUESTION if asks_what_there_is else _SEARCH * searches


def _is_question(command: Command) -> bool:
    return (
        asks_for_help(command)
        or command.name in _FINDS_PROGRAMS
        or any(map(_CLIENT_LOOKUP.match, command.arguments))
        or (command.only_looks and command.name != "git" and any(map(_MANUAL.search, command.operands)))
    )
