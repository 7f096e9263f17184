"""A script given to a shell, under whatever name the agent's client has for that tool."""

import posixpath
import shlex
from functools import cached_property

from hark.domain.runs import Call
from hark.learning.calls import scripts
from hark.learning.calls.arguments import vocabulary, words
from hark.learning.calls.commands import Command
from hark.learning.calls.http import Request, request_of
from hark.learning.calls.reading import Activity, Reading
from hark.learning.calls.sql import SqlCall, query_of
from hark.learning.calls.statements import LOOKS_LIKE_SQL

_SCRIPT_ARGUMENTS = ("command", "cmd", "script", "commands", "code", "input")
_SHELL_TOOLS = vocabulary("bash shell sh zsh terminal powershell pwsh")
_DIRECTORIES = ("cwd", "workdir", "directory", "dir_path", "working_directory", "working_dir")


class ShellCall(Reading):
    @property
    def family(self) -> str:
        return "shell"

    @cached_property
    def text(self) -> str:
        value = self.call.arguments[self.text_name]
        if isinstance(value, str):
            return value
        return str(value[-1]) if _is_wrapped(value) else shlex.join(value)

    def with_text(self, text: str) -> Call:
        old = self.call.arguments[self.text_name]
        value = text if isinstance(old, str) else [*(old[:-1] if _is_wrapped(old) else ["sh", "-c"]), text]
        return Call(self.call.tool, {**self.call.arguments, self.text_name: value}, self.call.cwd)

    @cached_property
    def directory(self) -> str:
        """Where the script starts. "." is the repository's root, and also stands for a folder not stated."""
        given = (self.call.arguments.get(name) for name in _DIRECTORIES)
        stated = self.call.cwd or next((value for value in given if isinstance(value, str)), "")
        return posixpath.normpath(stated)

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        """The simple commands, in order. Empty when the script cannot be read."""
        return scripts.parse(self.text, self.directory)

    @cached_property
    def requests(self) -> dict[int, Request]:
        """The HTTP requests that its commands make, by each command's place."""
        return {place: found for place, each in enumerate(self.commands) if (found := request_of(each))}

    @cached_property
    def queries(self) -> dict[int, SqlCall]:
        """The statements that its commands hand to a database's client, by each command's place."""
        return {place: found for place, each in enumerate(self.commands) if (found := query_of(each))}

    def setup_of(self, place: int) -> str:
        """What was activated, installed or assigned for a command."""
        before = (
            each for each in self.commands[:place] if each.activity in (Activity.PREPARES, Activity.INSTALLS)
        )
        steps = (
            " ".join(each.values)[:200] for each in before if not each.moves_to and each.program != "set"
        )
        return " ".join((*steps, *self.commands[place].settings))

    def must_work(self, place: int) -> bool:
        """The script makes no allowance for the command's failure, as `||`, `if` and `2>/dev/null` do."""
        command = self.commands[place]
        after = next((each.joined_by for each in self.commands[place + 1 :] if not each.piped), "")
        is_hushed = not command.decisive and "2>/dev/null" in command.line.replace(" ", "")
        return not (command.nested or is_hushed or "||" in (command.joined_by, after))

    def activity_of(self, place: int) -> Activity:
        """As the command's own, but knowing what its request or statement does."""
        if place in self.requests:
            return Activity.LOOKS if self.requests[place].only_reads else Activity.WRITES
        return self.queries[place].activity if place in self.queries else self.commands[place].activity

    @cached_property
    def activity(self) -> Activity:
        return max(map(self.activity_of, range(len(self.commands))), default=Activity.RUNS)

    @cached_property
    def context(self) -> str:
        local = (*_DIRECTORIES, "shell", "sandbox_permissions")
        return repr([tuple(leaf) for leaf in self.targets if len(leaf.path) == 1 and leaf.name not in local])


def _is_wrapped(argv: list[str]) -> bool:
    return len(argv) >= 3 and argv[-2].lower() in ("-c", "-lc", "-command") and "sh" in argv[0].lower()


def script_argument(call: Call) -> str | None:
    for position, name in enumerate(_SCRIPT_ARGUMENTS):
        value = call.arguments.get(name)
        is_argv = isinstance(value, list) and bool(value) and all(isinstance(word, str) for word in value)
        if not (isinstance(value, str) or (is_argv and name != "commands")):
            continue
        if _SHELL_TOOLS.intersection(words(call.tool)):
            return name
        # An editor's {"command": "view", "path": …} is a choice, and a database's {"command": …} is SQL.
        is_other = isinstance(value, str) and (
            (value.isidentifier() and "path" in call.arguments)
            or value.startswith("*** Begin Patch")
            or LOOKS_LIKE_SQL.match(value)
        )
        if position < 2 and not is_other:
            return name
    return None
