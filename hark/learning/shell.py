"""One simple command of a shell script, and what can be told about it."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property

from hark.learning.calls.arguments import vocabulary
from hark.learning.sources import Load, files_named, is_source, loads_of, packages_around

_INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|bash|sh|zsh|Rscript)[\d.]*$")
_LAUNCHERS = frozenset({"run", "exec", "compose"})
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]{1,30}$")
_INSTALLS = frozenset({"install", "add", "i", "sync", "ci", "develop"})
_ACTIVATES = frozenset({"source", ".", "export", "conda", "nvm", "pyenv", "eval"})
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_QUERIES = frozenset({"diff", "log", "status", "show", "list", "--version", "--help"})
_LOCATES = vocabulary(
    "-C -f -n -w --directory --cwd --dir --prefix --file --filter --workspace --manifest-path --namespace "
    "--context --project --region"
)
_PRESENTS = vocabulary("--verbose --quiet --json --no-pager --no-headers --no-color --no-cli-pager")
_CHOOSES_FORMAT = re.compile(r"(?:-o|--output|--format)[ =]?(?:json|yaml|wide|name|text|table|tsv|csv)$")

# These show things. They neither repair a failure nor stand in for a program that does something.
VIEWERS = vocabulary(
    "cat head tail less more nl ls tree find fd grep egrep fgrep rg ag wc stat file which type command "
    "whereis echo printf pwd cd sed awk cut sort uniq tr diff cmp test [ du df ps pgrep sleep true "
    "printenv whoami id xargs"
)
FILE_MAKERS = frozenset({"mkdir", "touch", "tee", "cp", "mv", "ln"})


@dataclass(frozen=True)
class Command:
    program: str
    arguments: tuple[str, ...] = ()
    # Assignments in front of it, such as PYTHONPATH=src.
    settings: tuple[str, ...] = ()
    directory: str = ""
    # If it fails, the script fails.
    decisive: bool = True
    # It reads what the command before it prints.
    piped: bool = False
    writes: tuple[str, ...] = ()
    stdin: str = ""
    # As it was written, up to the end of the program's name and after it.
    head: str = ""
    tail: str = ""
    # What the source file that it runs holds, if the run wrote that.
    file_code: str = field(default="", compare=False)

    @property
    def source(self) -> str:
        return self.head + self.tail

    @cached_property
    def name(self) -> str:
        """A project's own scripts/diff is not the system's `diff`, so it keeps its folder."""
        folder, name = posixpath.split(self.program)
        return name if folder in _SYSTEM_FOLDERS or _INTERPRETER.match(name) else self.program

    @property
    def interprets(self) -> bool:
        return _INTERPRETER.match(self.name) is not None

    @property
    def edits(self) -> bool:
        is_in_place = self.name in ("sed", "perl") and any(
            flag.startswith(("-i", "-pi")) for flag in self.options
        )
        return (
            is_in_place
            or self.name in ("patch", "apply_patch")
            or (bool(self.writes) and self.name in VIEWERS)
        )

    @property
    def only_looks(self) -> bool:
        asks = not _QUERIES.isdisjoint(self.arguments[:1]) or (
            self.name == "git" and self.entry[-1] == "grep"
        )
        return (self.name in VIEWERS or asks) and not self.edits

    @property
    def installs(self) -> bool:
        return (
            self.name not in VIEWERS and self.name != "git" and not _INSTALLS.isdisjoint(self.arguments[:4])
        )

    @property
    def prepares(self) -> bool:
        """It changes what the commands after it will find."""
        return self.program in _ACTIVATES or self.installs

    @property
    def makes(self) -> tuple[str, ...]:
        """The packages that it installs, or the files that it creates."""
        if self.installs:
            return tuple(word for word in self.operands if word not in _INSTALLS)
        if self.name in ("cp", "mv", "ln", "virtualenv") or self.entry[-1] == "venv":
            return self.operands[-1:]
        return (*self.writes, *(self.operands if self.name in FILE_MAKERS else ()))

    @cached_property
    def provides(self) -> tuple[str, ...]:
        """What it makes, and the modules that its files amount to."""
        paths = () if self.installs else self.makes
        return (*self.makes, *(module for path in paths for module in packages_around(path)))

    @property
    def code_left(self) -> dict[str, str]:
        """By name, each source file that it touches: its code if that comes from a heredoc."""
        paths = self.makes if self.stdin and self.name in ("cat", "tee") else ()
        written = {posixpath.basename(path): self.stdin for path in paths if is_source(path)}
        return dict.fromkeys(self.touches, "") | written

    @cached_property
    def touches(self) -> list[str]:
        """The source files that it may have written, changed or run."""
        return (
            []
            if self.only_looks
            else files_named(" ".join((*self.writes, *self.arguments, self.inline_code)))
        )

    @property
    def removes(self) -> tuple[str, ...]:
        return self.operands if self.name in ("rm", "rmdir") else ()

    @cached_property
    def inline_code(self) -> str:
        if not self.interprets:
            return ""
        flagged = zip(self.arguments, self.arguments[1:], strict=False)
        return next((code for flag, code in flagged if flag in ("-c", "-e")), self.stdin)

    @property
    def package(self) -> str:
        """What it runs from the usual path. `pytest` and `python -m pytest` both run pytest."""
        if posixpath.dirname(self.program) not in ("", *_SYSTEM_FOLDERS) or self.name in VIEWERS:
            return ""
        if self.interprets:
            return self.entry[-1] if "-m" in self.entry else ""
        return self.name

    @property
    def source_file(self) -> str:
        """The Python or JavaScript file that it runs."""
        return self.entry[1] if self.interprets and len(self.entry) == 2 and is_source(self.entry[1]) else ""

    @cached_property
    def loads(self) -> tuple[Load, ...]:
        return loads_of(self.inline_code or self.file_code)

    @property
    def imports(self) -> set[str]:
        return {load.module for load in self.loads}

    @cached_property
    def entry(self) -> tuple[str, ...]:
        """The words that say what runs: `python -m venv`, `git push`, `npm run build`, `ls`."""
        if self.name in VIEWERS or self.name in FILE_MAKERS or self.name == "rm" or self.inline_code:
            return (self.program,)
        plain = [word for word in self.arguments if not word.startswith("-")]
        if self.interprets and plain:
            return (self.program, "-m", plain[0]) if "-m" in self.arguments[:3] else (self.program, plain[0])
        if self.arguments and _SUBCOMMAND.match(self.arguments[0]):
            return (self.program, *plain[: 2 if plain[0] in _LAUNCHERS else 1])
        return (self.program,)

    @property
    def request(self) -> list[str]:
        """Its arguments, less those that only say how to print the answer."""
        kept: list[str] = []
        for word in self.arguments:
            if kept and _CHOOSES_FORMAT.match(f"{kept[-1]} {word}"):
                kept.pop()
            elif word not in _PRESENTS and not _CHOOSES_FORMAT.match(word):
                kept.append(word)
        return kept

    @cached_property
    def options(self) -> tuple[str, ...]:
        entry = self.entry
        flags = (word.partition("=")[0] for word in self.arguments if re.match(r"--?[a-zA-Z]", word))
        return tuple(flag for flag in flags if flag not in entry)

    @cached_property
    def operands(self) -> tuple[str, ...]:
        entry = self.entry
        return tuple(
            word
            for word in self.arguments
            if word not in entry and 0 < len(word) <= 300 and word[0] != "-" and not re.search(r"\s", word)
        )

    @cached_property
    def settings_given(self) -> tuple[tuple[str, str], ...]:
        """Each option and assignment, with its value or else the word that follows it."""
        given = (*self.settings, *self.arguments)
        pairs = ((*word.partition("="), after) for word, after in zip(given, (*given[1:], ""), strict=False))
        return tuple(
            (name, value if equals else after)
            for name, equals, value, after in pairs
            if equals or name[:1] == "-"
        )

    @property
    def place(self) -> str:
        """Where it acts: its folder, and any project or namespace that an option chooses."""
        is_plain = self.interprets or self.name in VIEWERS
        chosen = [] if is_plain else [value for name, value in self.settings_given if name in _LOCATES]
        return " ".join((self.directory, *chosen))

    @property
    def located_program(self) -> str:
        return self.locate(self.program) if "/" in self.program else self.program

    def locate(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, path))
