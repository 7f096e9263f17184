"""The parts of a call that an error can name, each with the key that a dead end about it is stored under.

A part is as narrow as the call allows: a table with what is done to it, a program as it was spelled, one
argument's value. It carries the call's context, so a table missing from one database says nothing of another.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from hark.learning import provisions
from hark.learning.calls import Activity, Command, PlainCall, Reading, ShellCall, SqlCall, sources
from hark.learning.calls.arguments import INCIDENTAL, short_hash, spelling, value_at, words
from hark.learning.calls.programs import WRAPPERS
from hark.learning.calls.statements import Statement

MOST_PARTS = 40


class Facet(StrEnum):
    CALL = "call"
    TABLE = "table"
    COLUMN = "column"
    COLUMN_NAME = "column_name"
    SPELLING = "spelling"
    FUNCTION = "function"
    COMMAND = "command"
    PROGRAM = "program"
    SCRIPT = "script"  # a program that is run by its path
    ENTRY = "entry"
    IMPORT = "import"
    OPTION = "option"
    OPERATOR = "operator"
    PATH = "path"
    NEW_PATH = "new_path"  # one that the call creates, and so does not need
    TARGET = "target"
    ID = "id"
    ID_FORM = "id_form"
    TOOL = "tool"


@dataclass(frozen=True)
class Part:
    facet: Facet
    key: str
    # Completes "TOOL calls that …".
    words: str
    # How an error would name it.
    names: tuple[str, ...] = ()
    # Of its command, in a script.
    place: int | None = None


@lru_cache(maxsize=512)
def parts_of(reading: Reading) -> tuple[Part, ...]:
    """Most specific first, beginning with the whole call."""
    return parts_given(reading, {})


def parts_given(reading: Reading, written: Mapping[str, str]) -> tuple[Part, ...]:
    """`written` is the code of the source files that the call's run has written, by name."""
    if isinstance(reading, ShellCall):
        found = _script_parts(reading, written)
    elif isinstance(reading, SqlCall) and reading.statement:
        found = _statement_parts(reading, reading.statement)
    else:
        found = _argument_parts(reading)
    whole = _whole(reading)
    unique = {whole.key: whole}
    for part in found:
        if len(unique) == MOST_PARTS:
            break
        unique.setdefault(part.key, part)
    return tuple(unique.values())


def interpreter_key(reading: ShellCall, place: int) -> str:
    """Where a command's code looks for modules. With a module's hash after it, it is an import's key."""
    command = reading.commands[place]
    family = "python" if command.program == "python3" else command.located_program
    folder = posixpath.dirname(posixpath.normpath(command.source_file))
    return _part(reading, Facet.IMPORT, "", f"{reading.setup_of(place)} {family} {folder}").key


def _part(reading: Reading, facet: Facet, said: str, identity: str, *names: str) -> Part:
    has_context = isinstance(reading, ShellCall | SqlCall) and facet is not Facet.CALL
    # What an id names is absent for every tool.
    family = "" if facet is Facet.ID else reading.family
    key = "d" + short_hash(family, facet, reading.context if has_context else "", identity)
    return Part(facet, key, said, names)


def _path_part(path: str, located: str, context: str = "[]") -> Part:
    """A file that is not there is not there for any tool."""
    return Part(Facet.PATH, "d" + short_hash(Facet.PATH, context, located), f"use the path {path}", (path,))


def _whole(reading: Reading) -> Part:
    if isinstance(reading, ShellCall):
        return _part(reading, Facet.CALL, "", f"{reading.context} {reading.directory} {reading.text.strip()}")
    # An incidental argument's value is ignored, but leaving it out may be the very mistake.
    given = {
        name: None if INCIDENTAL.match(name) else value for name, value in reading.call.arguments.items()
    }
    return _part(reading, Facet.CALL, "", spelling(given))


def _statement_parts(reading: Reading, statement: Statement) -> Iterator[Part]:
    for verb, table in statement.tables:
        if verb not in ("create", "drop"):
            action = {"select": "read", "insert": "insert into", "delete": "delete from"}.get(verb, verb)
            yield _part(
                reading, Facet.TABLE, f"{action} {table}", f"{verb} {table}", table, *table.split(".")
            )
    for column, tables, written, _ in statement.columns:
        said = f"use the column {column} of {' or '.join(tables)}"
        yield _part(reading, Facet.COLUMN, said, f"{tables} {column}", written)
    if any("_" in name for name in statement.column_names) and not statement.is_lookup:
        yield _part(reading, Facet.SPELLING, "spell a column with underscores", "")
    for name in sorted(statement.column_names):
        yield _part(reading, Facet.COLUMN_NAME, f"use a column called {name}", name, name)
    for function in statement.functions:
        yield _part(reading, Facet.FUNCTION, f"use the function {function}", function, function)


def _script_parts(reading: ShellCall, written: Mapping[str, str]) -> Iterator[Part]:
    # What the script has made, changed or asked about by the time that a command runs.
    seen_to: set[str] = set()
    written = dict(written)
    for place, command in enumerate(reading.commands):
        if command.joined_by in ("&&", "||"):
            operator = command.joined_by
            yield _part(reading, Facet.OPERATOR, f"join commands with {operator}", operator, operator)
        if reading.must_work(place):
            code = command.inline_code or written.get(posixpath.basename(command.source_file), "")
            query = parts_of(reading.queries[place])[1:] if place in reading.queries else ()
            for part in (*_command_parts(reading, place), *_import_parts(reading, place, code), *query):
                if seen_to.isdisjoint(map(provisions.key_of, part.names)):
                    yield replace(part, place=place)
        asked = command.operands if command.name in ("which", "command", "test", "[", "chmod") else ()
        seen_to.update(map(provisions.key_of, (*provisions.made_by(command), *asked)))
        written |= provisions.code_left_by(command)


def _command_parts(reading: ShellCall, place: int) -> Iterator[Part]:
    command = reading.commands[place]
    entry, runner = command.entry, f"{reading.setup_of(place)} {command.located_program}"
    if not command.program or command.name == "echo":
        return
    # Any command before it may have been the repair.
    is_first = all(other.activity <= Activity.LOOKS for other in reading.commands[:place])
    if is_first and not (command.inline_code or command.piped or command.activity is Activity.PREPARES):
        asked = " ".join(command.request)
        identity = f"{runner} {command.directory} {asked} {command.stdin} {command.writes}"
        yield _part(reading, Facet.COMMAND, f"run {command.program} {asked}".strip(), identity)
    if len(entry) > 1:
        identity = f"{runner} {'' if '-m' in entry else command.where} {entry[1:]}"
        yield _part(reading, Facet.ENTRY, f"run {' '.join(entry)}", identity, *entry[:0:-1])
    if not command.moves_to:
        facet = Facet.SCRIPT if "/" in command.program else Facet.PROGRAM
        yield _part(reading, facet, f"run {command.program}", runner, command.program)
    for wrapper in [word for word in command.values[: command.program_at] if word in WRAPPERS]:
        yield _part(reading, Facet.PROGRAM, f"run {wrapper}", f"{reading.setup_of(place)} {wrapper}", wrapper)
    for option in command.flags[:8]:
        said = f"pass {option} to {' '.join(entry)}"
        yield _part(reading, Facet.OPTION, said, f"{runner} {entry[1:]} {option}", option, option.lstrip("-"))
    if command.activity not in (Activity.WRITES, Activity.INSTALLS) and command.name != "printf":
        for path in _paths(command, is_first)[:4]:
            yield _path_part(path, command.locate(path), reading.context)


def _paths(command: Command, is_first: bool) -> list[str]:
    """After a build or another program, only the file that it runs: the rest may be that program's output."""
    given = (command.source_file, *(command.operands if is_first else ()))
    return [word for word in given if re.search(r"/|\.[a-z]", word) and "://" not in word]


def _import_parts(reading: ShellCall, place: int, code: str) -> Iterator[Part]:
    for load in sources.loads_of(code) if code else ():
        said = f"list {load.module} in {load.listed_in}" if load.listed_in else f"import {load.module}"
        top = load.module.partition(".")[0]
        yield Part(
            Facet.IMPORT,
            interpreter_key(reading, place) + load.key,
            f"{said} with {reading.commands[place].program}",
            (load.module, sources.as_module(top), top),
        )


def _argument_parts(reading: Reading) -> Iterator[Part]:
    if not reading.leaves:
        return
    cwd = reading.call.cwd
    for path in (
        reading.paths[:4] if isinstance(reading, PlainCall) and reading.own_name == reading.call.tool else ()
    ):
        if cwd or path.startswith("/"):
            part = _path_part(path, posixpath.normpath(posixpath.join(cwd or "", path)))
            yield part if reading.only_looks else replace(part, facet=Facet.NEW_PATH)
    choices = [leaf for leaf in reading.targets if leaf.value == value_at(reading.call.arguments, leaf.path)]
    numbers = (leaf for leaf in reading.leaves if type(leaf.value) is int)
    choices += [leaf for leaf in numbers if {"id", "number"}.intersection(words(leaf.name))]
    for leaf in reading.targets[:12] if isinstance(reading, PlainCall) else ():
        yield _part(
            reading, Facet.TARGET, f"have {leaf.name} {leaf.value}", repr((leaf, choices)), leaf.value
        )
    for leaf in [leaf for leaf in reading.targets if words(leaf.name)[-1:] == ["id"]][:4]:
        yield _part(reading, Facet.ID, f"have {leaf.name} {leaf.value}", repr(leaf), leaf.value)
        if form := re.fullmatch(r"([a-z_]{3,40}_)\d+", leaf.value):
            said = f"have a {leaf.name} that starts with {form[1]}"
            yield _part(
                reading, Facet.ID_FORM, said, f"{leaf.path} {form[1]}", leaf.value, form[1], leaf.name
            )
    if isinstance(reading, PlainCall):
        yield _part(reading, Facet.TOOL, "have any arguments", "", reading.call.tool, reading.own_name)
