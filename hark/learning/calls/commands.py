"""One simple command of a shell script, and what can be told about it."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hark.learning.calls import programs, sources
from hark.learning.calls.reading import Activity

_ASSIGNMENT = re.compile(r"(?:\$env:)?\w+=")
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.S)
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]{0,30}$")
_PRESENTS = re.compile(r"--(?:verbose|quiet|json|no-(?:pager|headers|color|cli-pager))$")
_CHOOSES_FORMAT = re.compile(r"(?:-o|--output|--format)[ =]?(?:json|yaml|wide|name|text|table|tsv|csv)$")
CLUSTER = re.compile(r"-[a-zA-Z]{2,4}$")


class Word(NamedTuple):
    """As it was written, and where in the script."""

    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        """Without its quotes."""
        return _QUOTED.sub(lambda part: part[1] or (part[2] or "").replace('\\"', '"'), self.text)


@dataclass(frozen=True)
class Command:
    # Assignments, wrappers such as `timeout 60`, the program and its arguments; no redirects.
    words: tuple[Word, ...]
    # Where it stands in the script, with its redirects.
    start: int
    end: int
    # After any `cd` before it. Relative to the repository's root, unless it is absolute.
    directory: str = "."
    # NAME=value, for each variable that earlier commands set.
    inherited: tuple[str, ...] = ()
    # If it fails, the script fails.
    decisive: bool = True
    # It stands in a loop or a condition, so it cannot be lifted out of its script.
    nested: bool = False
    # It stands in an `if` or a `case`, so it may not have run.
    conditional: bool = False
    # What joins it to the command before: "&&", "||", "|", ";" (a new line too), "&", or "" for the first.
    joined_by: str = ""
    in_background: bool = False
    writes: tuple[str, ...] = ()
    # The body of its here-document, and that body with its closing line.
    stdin: str = ""
    heredoc: str = ""
    line: str = ""

    @property
    def source(self) -> str:
        """Its whole text, which runs by itself."""
        return f"{self.line}\n{self.heredoc}" if self.heredoc else self.line

    @property
    def piped(self) -> bool:
        return self.joined_by == "|"

    @cached_property
    def values(self) -> tuple[str, ...]:
        return tuple(word.value for word in self.words)

    @cached_property
    def program_at(self) -> int:
        """The place of the program among the words; past the end, for a bare assignment."""
        wrapped = False
        for place, word in enumerate(self.values):
            if word in programs.WRAPPERS and place + 1 < len(self.values):
                wrapped = True
            elif not (_ASSIGNMENT.match(word) or (wrapped and re.match(r"[-\d]", word))):
                return place
        return len(self.values)

    @cached_property
    def program(self) -> str:
        return "".join(self.values[self.program_at : self.program_at + 1])

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        return self.values[self.program_at + 1 :]

    @property
    def typed(self) -> str:
        """Its words with their quotes, and without its redirections."""
        return " ".join(word.text for word in self.words)

    @cached_property
    def settings(self) -> tuple[str, ...]:
        """The assignments in front of it, such as PYTHONPATH=src."""
        return tuple(word for word in self.values[: self.program_at] if _ASSIGNMENT.match(word))

    @property
    def variables(self) -> tuple[str, ...]:
        """NAME=value, for every variable that the script sets for it."""
        return (*self.inherited, *self.settings)

    @property
    def exports(self) -> tuple[str, ...]:
        """NAME=value, for each variable that it sets for the commands after it."""
        if self.program.startswith("$env:"):
            return ("".join(self.values).removeprefix("$env:"),)
        given = self.arguments if self.program == "export" else () if self.program else self.settings
        return tuple(word.removeprefix("$env:") for word in given if _ASSIGNMENT.match(word))

    @property
    def moves_to(self) -> str:
        return self.locate(self.operands[0]) if self.program in programs.MOVES and self.operands else ""

    def locate(self, path: str) -> str:
        return posixpath.normpath(path if path[:1] in "~$" else posixpath.join(self.directory, path))

    @cached_property
    def name(self) -> str:
        """A project's own scripts/diff is not the system's `diff`, so it keeps its folder."""
        folder, name = posixpath.split(self.program)
        return name if folder in programs.SYSTEM_FOLDERS or programs.INTERPRETER.match(name) else self.program

    @property
    def interprets(self) -> bool:
        return programs.INTERPRETER.match(self.name) is not None

    @cached_property
    def inline_code(self) -> str:
        if not self.interprets:
            return ""
        flagged = zip(self.arguments, self.arguments[1:], strict=False)
        return next((code for flag, code in flagged if flag in ("-c", "-e", "-lc")), self.stdin)

    @cached_property
    def entry(self) -> tuple[str, ...]:
        """The words that say what runs: `python -m venv`, `git push`, `npm run build`, `gh pr view`, `ls`."""
        if self.inline_code or self.name in programs.WITHOUT_SUBCOMMANDS:
            return (self.program,)
        given = self.arguments
        while len(given) > 2 and given[0] in programs.LOCATING_OPTIONS:
            given = given[2:]
        plain = [word for word in given if not word.startswith("-")]
        if self.interprets and plain:
            return (self.program, "-m", plain[0]) if "-m" in given[:3] else (self.program, plain[0])
        if not (given and _SUBCOMMAND.match(given[0])):
            return (self.program,)
        is_launched = given[0] in programs.LAUNCHING_WORDS
        is_grouped = self.name in programs.GROUPED and len(given) > 1 and _SUBCOMMAND.match(given[1])
        return (self.program, *plain[: 2 if is_launched or is_grouped else 1])

    @cached_property
    def options(self) -> tuple[str, ...]:
        flags = (word.partition("=")[0] for word in self.arguments if re.match(r"--?[a-zA-Z]", word))
        return tuple(flag for flag in flags if flag not in self.entry)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """Its options, and each letter of those that may be clusters, as -rn is."""
        letters = (f"-{letter}" for word in self.options if CLUSTER.match(word) for letter in word[1:])
        return tuple(dict.fromkeys((*self.options, *letters)))

    @property
    def request(self) -> list[str]:
        """Its arguments, less those that only say how to print the answer."""
        kept: list[str] = []
        for word in self.arguments:
            if kept and _CHOOSES_FORMAT.match(f"{kept[-1]} {word}"):
                kept.pop()
            elif not _PRESENTS.match(word) and not _CHOOSES_FORMAT.match(word):
                kept.append(word)
        return kept

    @cached_property
    def where(self) -> str:
        """Its folder, and any project or namespace that an option chooses."""
        given = () if self.interprets or self.name in programs.WITHOUT_SUBCOMMANDS else self.arguments
        pairs = ((*word.partition("="), after) for word, after in zip(given, (*given[1:], ""), strict=False))
        chosen = (value or after for name, _, value, after in pairs if name in programs.LOCATING_OPTIONS)
        return " ".join((self.directory, *chosen))

    @property
    def located_program(self) -> str:
        return self.locate(self.program) if "/" in self.program else self.program

    @property
    def source_file(self) -> str:
        """The Python or JavaScript file that it runs."""
        runs_file = self.interprets and len(self.entry) == 2 and sources.is_source(self.entry[1])
        return self.entry[1] if runs_file else ""

    @property
    def edits(self) -> bool:
        """It changes what a file says."""
        is_editor = self.name in programs.VIEWERS or self.name in ("perl", "patch", "apply_patch", "tee")
        return is_editor and self.activity is Activity.WRITES

    @cached_property
    def operands(self) -> tuple[str, ...]:
        """The arguments that name something."""
        rest = (word for word in self.arguments if word not in self.entry)
        return tuple(word for word in rest if re.fullmatch(r"[^\s-]\S{0,299}", word))

    @cached_property
    def activity(self) -> Activity:
        if self.program in programs.PREPARES or self.exports or not self.program:
            return Activity.PREPARES
        found = programs.activity_of(self.name, self.entry, self.arguments)
        if found is Activity.LOOKS and self.writes:
            return Activity.WRITES
        return Activity.RUNS if self.inline_code else found

    @property
    def only_looks(self) -> bool:
        return self.activity is Activity.LOOKS

    @cached_property
    def makes(self) -> tuple[str, ...]:
        """The packages that it installs, or the files that it creates."""
        if self.name in ("cp", "mv", "ln", "virtualenv") or self.entry[-1] == "venv":
            return self.operands[-1:]
        if self.activity is Activity.INSTALLS:
            return tuple(word for word in self.operands if word not in programs.INSTALLING_WORDS)
        return (*self.writes, *(self.operands if self.name in ("mkdir", "touch", "tee") else ()))
