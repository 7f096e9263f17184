"""Reads a call as a set of features: the things that a dead end can be about.

A feature is as narrow as the call allows: a table with what is done to it, a program as it was spelled, one
argument's value. It carries the call's context, so a table missing from one database says nothing of another.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import takewhile

from hark.domain.runs import Call
from hark.learning import clients, scripts, shell, sources
from hark.learning.calls import statements as sql
from hark.learning.calls.arguments import (
    INCIDENTAL,
    Leaf,
    is_name,
    leaves,
    short_hash,
    spelling,
    value_at,
    words,
)

MOST_FEATURES = 40
_MOST_LEAVES = 200
_SHELL_ARGUMENTS = ("command", "cmd", "script", "commands", "code", "input")
_SHELL_TOOLS = frozenset({"bash", "shell", "sh", "zsh", "terminal"})
_DIRECTORIES = ("cwd", "workdir", "directory", "working_directory", "working_dir")
PATHS = re.compile(r"(?i)(?:path|file|file_?name|directory)$")
_MAKES = frozenset({"write", "create", "mkdir", "make", "save", "upload", "put", "add", "install"})


class Facet(StrEnum):
    CALL = "call"
    TABLE = "table"
    COLUMN = "column"
    COLUMN_NAME = "column_name"
    SPELLING = "spelling"
    BRACKETS = "brackets"
    FUNCTION = "function"
    COMMAND = "command"
    PROGRAM = "program"
    ENTRY = "entry"
    PACKAGE = "package"
    IMPORT = "import"
    OPTION = "option"
    PATH = "path"
    TARGET = "target"
    ID = "id"
    ID_FORM = "id_form"
    SHAPE = "shape"
    TOOL = "tool"


@dataclass(frozen=True)
class Feature:
    facet: Facet
    key: str
    # Completes "TOOL calls that …".
    words: str
    # How an error would name it.
    names: tuple[str, ...] = ()


def provision_key(name: str) -> str:
    """Held by a step that installed, created or wrote something of this name."""
    return "p" + short_hash(re.split(r"[\[=<>@]", posixpath.basename(name.rstrip("/")))[0].lower())


def own_name(tool: str) -> str:
    """Without the name of an MCP server."""
    return tool.rpartition("/")[2].rpartition("__")[2]


def tool_key(tool: str) -> str:
    """Held by any successful call of the tool."""
    return "t" + short_hash(tool)


class Reading:
    """One call, read on demand. `written` is the code of the source files that its run wrote, by name."""

    def __init__(self, call: Call, written: Mapping[str, str] | None = None) -> None:
        self.call = call
        self._written = written or {}
        self.script_name = _shell_argument(call)
        self.sql_name = None if self.script_name else _sql_argument(call)

    @property
    def text_name(self) -> str | None:
        """The argument that holds a script or a statement."""
        return self.script_name or self.sql_name

    @cached_property
    def text(self) -> str:
        value = self.call.arguments[self.text_name] if self.text_name else ""
        if isinstance(value, str):
            return value
        is_wrapped = len(value) == 3 and value[1] in ("-c", "-lc") and value[0].endswith("sh")
        return str(value[2]) if is_wrapped else shlex.join(value)

    def with_text(self, text: str) -> Call:
        """The call with another script or statement, in the form that the tool takes."""
        name = self.text_name or ""
        old = self.call.arguments[name]
        shell_words = old[:2] if old[-1:] == [self.text] and len(old) == 3 else ["sh", "-c"]
        value = text if isinstance(old, str) else [*shell_words, text]
        return Call(self.call.tool, {**self.call.arguments, name: value})

    @cached_property
    def commands(self) -> tuple[shell.Command, ...]:
        if not self.script_name:
            return ()
        given = (self.call.arguments.get(name) for name in _DIRECTORIES)
        parsed = scripts.parse(self.text, next((value for value in given if isinstance(value, str)), ""))
        written, commands = dict(self._written), []
        for command in parsed:
            code = written.get(posixpath.basename(command.source_file))
            commands.append(replace(command, file_code=code) if code else command)
            written |= command.code_left
        return tuple(commands)

    @cached_property
    def acts(self) -> list[shell.Command]:
        """Its commands, less those that only set the scene."""
        return [each for each in self.commands if each.name not in ("cd", "echo") and not each.prepares]

    @cached_property
    def statement(self) -> sql.Statement | None:
        return sql.parse(self.text) if self.sql_name else None

    @cached_property
    def query(self) -> "Reading | None":
        """The statement that a script hands to a database's client, as a call of its own."""
        found = [
            (each, query) for each in self.commands if each.decisive and (query := clients.query_of(each))
        ]
        if len(found) != 1:
            return None
        command, query = found[0]
        connection = short_hash(self.context, self._setup(command), query.connection)
        return Reading(Call(self.call.tool, {"query": query.text, "connection": connection}))

    @cached_property
    def leaves(self) -> list[Leaf]:
        found = zip(range(_MOST_LEAVES), leaves(self.call.arguments), strict=False)
        return [leaf for _, leaf in found if leaf.path[0] != self.text_name]

    @cached_property
    def targets(self) -> list[Leaf]:
        """The arguments that name something."""
        return [leaf for leaf in self.leaves if is_name(leaf.value) and not INCIDENTAL.match(leaf.name)]

    @cached_property
    def shape(self) -> frozenset[str]:
        return frozenset(".".join(leaf.path) for leaf in self.leaves)

    @cached_property
    def exact(self) -> Feature:
        # An incidental argument's value is ignored, but leaving it out may be the very mistake.
        arguments = {
            name: None if INCIDENTAL.match(name) else value for name, value in self.call.arguments.items()
        }
        if self.text_name:
            arguments.pop("description", None)
        return self._feature(Facet.CALL, "", spelling(arguments))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """Most specific first."""
        if self.script_name:
            found = self._shell_features()
        else:
            found = self._sql_features(self.statement) if self.statement else self._argument_features()
        unique = {self.exact.key: self.exact}
        for feature in found:
            if len(unique) == MOST_FEATURES:
                break
            unique.setdefault(feature.key, feature)
        return tuple(unique.values())

    @cached_property
    def provides(self) -> frozenset[str]:
        """The provision keys of whatever the call installs, creates or writes."""
        names = [name for command in self.commands for name in command.provides]
        if self.statement and self.statement.verb in ("create", "alter"):
            names = [token.text for token in self.statement.tokens if token.is_name]
        elif not self.text_name and _MAKES.intersection(words(self.call.tool)):
            names = [leaf.value for leaf in self.targets if PATHS.search(leaf.name) or len(self.targets) == 1]
            names += [module for name in names for module in sources.packages_around(name)]
        created = self.query.provides if self.query else ()
        return frozenset(map(provision_key, names[:MOST_FEATURES])).union(created)

    @cached_property
    def context(self) -> str:
        """The database, the host: whatever else says where a script or a statement runs."""
        where = (leaf for leaf in self.targets if leaf.name not in _DIRECTORIES and len(leaf.path) == 1)
        return repr([leaf for leaf in where if leaf.name != "shell"]) if self.text_name else ""

    def _feature(self, facet: Facet, words: str, identity: str, *names: str) -> Feature:
        context = "" if facet is Facet.CALL else self.context
        # What an id names is absent for every tool.
        tool = "" if facet is Facet.ID else self.call.tool
        return Feature(facet, "d" + short_hash(tool, facet, context, identity), words, names)

    def interpreter_key(self, command: shell.Command) -> str:
        """Where a command's code looks for modules. With a module's hash after it, it is an import's key."""
        family = "python" if command.program == "python3" else command.located_program
        folder = posixpath.dirname(posixpath.normpath(command.source_file))
        return self._feature(Facet.IMPORT, "", f"{self._setup(command)} {family} {folder}").key

    def _setup(self, command: shell.Command) -> str:
        """What was activated, installed or assigned for it."""
        before = takewhile(lambda other: other is not command, self.commands)
        steps = (" ".join((other.program, *other.arguments))[:200] for other in before if other.prepares)
        return " ".join((*steps, *command.settings))

    def _sql_features(self, statement: sql.Statement) -> Iterator[Feature]:
        for verb, table in statement.tables:
            if verb not in ("create", "drop"):
                action = {"select": "read", "insert": "insert into", "delete": "delete from"}.get(verb, verb)
                yield self._feature(
                    Facet.TABLE, f"{action} {table}", f"{verb} {table}", table, *table.split(".")
                )
        for column, tables, written, _ in statement.columns:
            said = f"use the column {column} of {' or '.join(tables)}"
            yield self._feature(Facet.COLUMN, said, f"{tables} {column}", written)
        if any("_" in name for name in statement.column_names) and not statement.is_lookup:
            yield self._feature(Facet.SPELLING, "spell a column with underscores", "")
        if not statement.is_balanced:
            yield self._feature(Facet.BRACKETS, "have unbalanced parentheses", "")
        for name in sorted(statement.column_names):
            yield self._feature(Facet.COLUMN_NAME, f"use a column called {name}", name, name)
        for function in statement.functions:
            yield self._feature(Facet.FUNCTION, f"use the function {function}", function, function)

    def _shell_features(self) -> Iterator[Feature]:
        made: set[str] = set()
        for command in self.commands:
            if command.decisive:
                for feature in self._command_features(command):
                    if not any(provision_key(name) in made for name in feature.names):
                        yield feature
            made.update(provision_key(name) for name in command.provides[:MOST_FEATURES])
        yield from self.query.features[1:] if self.query else ()

    def _command_features(self, command: shell.Command) -> Iterator[Feature]:
        setup = self._setup(command)
        entry, runner = command.entry, f"{setup} {command.located_program}"
        # Any command before it may be the repair.
        if command is next(iter(self.acts), None) and not command.inline_code:
            asked = " ".join(command.request)
            identity = f"{runner} {command.directory} {asked} {command.stdin} {command.writes}"
            yield self._feature(Facet.COMMAND, f"run {command.program} {asked}".strip(), identity)
        if len(entry) > 1:
            place = "" if "-m" in entry else command.place
            identity = f"{runner} {place} {entry[1:]}"
            yield self._feature(Facet.ENTRY, f"run {' '.join(entry)}", identity, entry[-1])
        if command.name not in ("cd", "echo"):
            yield self._feature(Facet.PROGRAM, f"run {command.program}", runner, command.program)
        if command.package:
            said = f"run {command.package}, by itself or with python -m"
            yield self._feature(Facet.PACKAGE, said, f"{setup} {command.package}", command.package)
        for load in command.loads:
            said = f"list {load.module} in {load.listed_in}" if load.listed_in else f"import {load.module}"
            key = self.interpreter_key(command) + load.key
            top = load.module.partition(".")[0]
            names = (load.module, sources.as_module(top), top)
            yield Feature(Facet.IMPORT, key, f"{said} with {command.program}", names)
        if command.name not in shell.VIEWERS:
            for option in command.options[:6]:
                said = f"pass {option} to {' '.join(entry)}"
                yield self._feature(Facet.OPTION, said, f"{entry} {option}", option)
        if command.name not in ("rm", "echo", "printf", *shell.FILE_MAKERS) and not command.installs:
            paths = (command.source_file, *command.operands)
            for path in [word for word in paths if re.search(r"/|\.[a-z]", word)][:4]:
                yield self._feature(Facet.PATH, f"use the path {path}", command.locate(path), path)

    def _argument_features(self) -> Iterator[Feature]:
        if not self.leaves:
            return
        choices = [leaf for leaf in self.targets if leaf.value == value_at(self.call.arguments, leaf.path)]
        numbers = (leaf for leaf in self.leaves if type(leaf.value) is int)
        choices += [leaf for leaf in numbers if {"id", "number"}.intersection(words(leaf.name))]
        for leaf in self.targets[:12]:
            said = f"have {leaf.name} {leaf.value}"
            yield self._feature(Facet.TARGET, said, repr((leaf, choices)), leaf.value)
        for leaf in [leaf for leaf in self.targets if words(leaf.name)[-1:] == ["id"]][:4]:
            yield self._feature(Facet.ID, f"have {leaf.name} {leaf.value}", repr(leaf), leaf.value)
            if form := re.fullmatch(r"([a-z_]{3,40}_)\d+", leaf.value):
                said = f"have a {leaf.name} that starts with {form[1]}"
                yield self._feature(
                    Facet.ID_FORM, said, f"{leaf.path} {form[1]}", leaf.value, form[1], leaf.name
                )
        shape = ", ".join(sorted(self.shape))
        yield self._feature(Facet.SHAPE, f"have only the arguments {shape}", shape)
        yield self._feature(Facet.TOOL, "have any arguments", "", self.call.tool, own_name(self.call.tool))


def _shell_argument(call: Call) -> str | None:
    for position, name in enumerate(_SHELL_ARGUMENTS):
        value = call.arguments.get(name)
        is_argv = isinstance(value, list) and bool(value) and all(isinstance(word, str) for word in value)
        if not (isinstance(value, str) or (is_argv and name != "commands")):
            continue
        if _SHELL_TOOLS.intersection(words(call.tool)):
            return name
        # An editor's {"command": "view", "path": …} is a choice, and a database's {"command": …} is SQL.
        is_choice = isinstance(value, str) and value.isidentifier() and "path" in call.arguments
        if (
            position < 2
            and not is_choice
            and not (isinstance(value, str) and sql.LOOKS_LIKE_SQL.match(value))
        ):
            return name
    return None


def _sql_argument(call: Call) -> str | None:
    for name, value in call.arguments.items():
        if isinstance(value, str) and sql.LOOKS_LIKE_SQL.match(value):
            is_named = re.search(r"(?i)sql|query|statement|stmt|command|^q$", name[:100])
            if is_named or (len(call.arguments) == 1 and value.startswith("SELECT")):
                return name
    return None
