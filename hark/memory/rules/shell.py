"""Reads a shell script with tree-sitter: which commands it runs, and on which its exit status rests."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MOST_COMMANDS = 64
# The grammar's error recovery is not linear, so it gets scripts of an ordinary size and shape only.
_LONGEST = 16_000
_MOST_HEREDOCS = 12
_MOST_SYNTAX = 600
_SYNTAX = re.compile(r"[|&;()<>{}\[\]`$]")
_HEREDOC = re.compile(r"(?<!<)<<-? ?['\"]?(\w{1,40})")

_WRAPPERS = frozenset({"env", "time", "timeout", "nice", "nohup", "exec", "stdbuf"})
_INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|bash|sh|zsh|Rscript)[\d.]*$")
_LAUNCHERS = frozenset({"run", "exec", "compose"})
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]{1,30}$")
_INSTALLS = frozenset({"install", "add", "i", "sync", "ci", "develop"})
_ACTIVATES = frozenset({"source", ".", "export", "conda", "nvm", "pyenv", "eval"})
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_QUERIES = frozenset({"diff", "log", "status", "show", "list", "--version", "--help"})
_GROUPS = frozenset({"program", "subshell", "compound_statement"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect"})

# These show things. They neither repair a failure nor stand in for a program that does something.
VIEWERS = frozenset(
    "cat head tail less more nl ls tree find fd grep egrep fgrep rg ag wc stat file which type command "
    "whereis echo printf pwd cd sed awk cut sort uniq tr diff cmp test [ du df ps pgrep sleep true "
    "printenv whoami id xargs".split()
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
    writes: tuple[str, ...] = ()
    stdin: str = ""
    # As it was written, up to the end of the program's name and after it.
    head: str = ""
    tail: str = ""

    @property
    def source(self) -> str:
        return self.head + self.tail

    @property
    def name(self) -> str:
        """A project's own bin/test is not the system's `test`, so it keeps its folder."""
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
        if self.name in ("cp", "mv", "ln"):
            return self.operands[-1:]
        return (*self.writes, *(self.operands if self.name in FILE_MAKERS else ()))

    @property
    def inline_code(self) -> str:
        if not self.interprets:
            return ""
        flagged = zip(self.arguments, self.arguments[1:], strict=False)
        return next((code for flag, code in flagged if flag in ("-c", "-e")), self.stdin)

    @property
    def entry(self) -> tuple[str, ...]:
        """The words that say what runs: `python -m pytest`, `git push`, `npm run build`, `ls`."""
        if self.name in VIEWERS or self.name in FILE_MAKERS or self.name == "rm" or self.inline_code:
            return (self.program,)
        plain = [word for word in self.arguments if not word.startswith("-")]
        if self.interprets and plain:
            return (self.program, "-m", plain[0]) if "-m" in self.arguments[:3] else (self.program, plain[0])
        if self.arguments and _SUBCOMMAND.match(self.arguments[0]):
            return (self.program, *plain[: 2 if plain[0] in _LAUNCHERS else 1])
        return (self.program,)

    @property
    def options(self) -> tuple[str, ...]:
        entry = self.entry
        flags = (word.partition("=")[0] for word in self.arguments if re.match(r"--?[a-zA-Z]", word))
        return tuple(flag for flag in flags if flag not in entry)

    @property
    def operands(self) -> tuple[str, ...]:
        entry = self.entry
        return tuple(
            word
            for word in self.arguments
            if word not in entry and 0 < len(word) <= 300 and word[0] != "-" and not re.search(r"\s", word)
        )

    def locate(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, path))


@lru_cache(maxsize=256)
def parse(script: str, directory: str = "") -> tuple[Command, ...]:
    """The simple commands, in order. Empty when the script cannot be read."""
    if not _is_ordinary(script):
        return ()
    from tree_sitter import Parser

    root = Parser(_language()).parse(script.encode(errors="replace")).root_node
    if root.has_error:
        return ()
    commands: list[Command] = []
    pending: list[tuple[Node, bool]] = [(root, True)]
    while pending and len(commands) < _MOST_COMMANDS:
        node, decisive = pending.pop()
        if node.type in ("command", "declaration_command"):
            commands.append(_command(node, directory, decisive))
            if commands[-1].program == "cd" and commands[-1].operands:
                directory = commands[-1].locate(commands[-1].operands[0])
            continue
        if node.type in _REDIRECTS and commands:
            commands[-1] = _redirected(commands[-1], node)
        pending += reversed(_parts(node, decisive))
    return tuple(commands)


def _is_ordinary(script: str) -> bool:
    if len(script) > _LONGEST or script.count("<<") > _MOST_HEREDOCS:
        return False
    syntax, closing = 0, None
    for line in script.split("\n"):
        if closing:
            closing = None if line.strip() == closing else closing
        else:
            syntax += len(_SYNTAX.findall(line))
            closing = opened[1] if (opened := _HEREDOC.search(line)) else None
    return syntax <= _MOST_SYNTAX


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parts(node: "Node", decisive: bool) -> list[tuple["Node", bool]]:
    """The children of a compound node, each with whether its failure fails the script."""
    if node.type in ("function_definition", "heredoc_body", "file_redirect", "variable_assignment"):
        return []
    children = [child for child in node.named_children if child.type != "comment"]
    if node.type == "redirected_statement":
        # The grammar files what follows a heredoc's marker, such as `| tail`, under the redirect.
        rest = [part.type for child in children[1:] for part in child.children]
        hidden = "pipeline" in rest or "||" in rest
        return [(child, decisive and (place > 0 or not hidden)) for place, child in enumerate(children)]
    if node.type == "heredoc_redirect" or (node.type == "list" and _joined_by(node, "&&")):
        return [(child, decisive) for child in children]
    last_decides = decisive and node.type in (*_GROUPS, "pipeline", "list") and not _joined_by(node, "&")
    return [(child, last_decides and place == len(children)) for place, child in enumerate(children, 1)]


def _joined_by(node: "Node", operator: str) -> bool:
    return any(child.type == operator for child in node.children[-2:])


def _command(node: "Node", directory: str, decisive: bool) -> Command:
    parts = [child for child in node.children if not child.type.endswith("_redirect")]
    words = [_text(part) for part in parts]
    settings, start, wrapped = [], 0, False
    for word in words[:-1]:
        if re.match(r"\w+=", word):
            settings.append(word)
        elif word in _WRAPPERS:
            wrapped = True
        elif not (wrapped and re.match(r"[-\d]", word)):
            break
        start += 1
    program, *arguments = words[start:] or [""]
    source, cut = node.text or b"", parts[start].end_byte - node.start_byte if parts else 0
    head, tail = (part.decode(errors="replace") for part in (source[:cut], source[cut:]))
    return Command(program, tuple(arguments), tuple(settings), directory, decisive, head=head, tail=tail)


def _redirected(command: Command, node: "Node") -> Command:
    if node.type == "heredoc_redirect":
        bodies = (_text(child) for child in node.children if child.type == "heredoc_body")
        return replace(command, stdin=next(bodies, ""))
    target = node.child_by_field_name("destination")
    if target is None or not any(child.type in (">", ">>", "&>") for child in node.children):
        return command
    return (
        command if _text(target) == "/dev/null" else replace(command, writes=(*command.writes, _text(target)))
    )


def _text(node: "Node") -> str:
    text = (node.text or b"").decode(errors="replace")
    quoted = len(text) > 1 and text[0] in "'\"" and text[-1] == text[0] and node.type != "heredoc_body"
    return text[1:-1] if quoted else text
