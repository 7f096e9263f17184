"""Splits a shell script into simple commands with tree-sitter. PowerShell's everyday lines read the same."""

import re
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from hark.learning.calls.commands import Command, Word

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MOST_COMMANDS = 64
_MOST_WORDS = 100
_DEEPEST = 80
# The grammar's error recovery is not linear, so it gets scripts of an ordinary size and shape only.
_LONGEST = 16_000
_MOST_SYNTAX = 600
_LONGEST_WORD = 600
_SYNTAX = re.compile(r"[|&;()<>{}\[\]`$]")
_HEREDOC = re.compile(r"(?<!<)<<-? ?(['\"]?)\\?(\w{1,40})\1")
_JOIN = re.compile(r"&&|\|\||[|;&\n]")
_SEQUENCES = frozenset({"program", "subshell", "compound_statement", "pipeline", "list"})
_SIMPLE = frozenset({"command", "declaration_command", "unset_command", "variable_assignment"})


class _Heredoc(NamedTuple):
    body: str
    # Of the body with its closing line.
    start: int
    end: int


class Syntax(NamedTuple):
    root: "Node"
    # The text that was parsed, in which each character has its place in the script.
    outline: str
    heredocs: dict[int, _Heredoc]


def parse(script: str, directory: str = ".") -> tuple[Command, ...]:
    syntax = syntax_of(script)
    if syntax is None:
        return ()
    walk = _Walk(script, syntax.outline, syntax.heredocs, directory)
    walk.visit(syntax.root, decisive=True, nested=False, depth=0)
    return walk.finished()


def syntax_of(script: str) -> Syntax | None:
    if len(script) > _LONGEST:
        return None
    outline, heredocs = _outline(script)
    longest_word = max(map(len, outline.split()), default=0)
    if len(_SYNTAX.findall(outline)) > _MOST_SYNTAX or not 0 < longest_word <= _LONGEST_WORD:
        return None
    from tree_sitter import Parser

    root = Parser(bash_grammar()).parse(outline.encode()).root_node
    return None if root.has_error else Syntax(root, outline, heredocs)


def _outline(script: str) -> tuple[str, dict[int, _Heredoc]]:
    """The script in ASCII, each character in its place, with here-documents as plain redirects."""
    outline = list(script.encode("ascii", "replace").decode().replace("?", "x").replace("\r", " "))
    heredocs: dict[int, _Heredoc] = {}
    position = 0
    while (opened := _HEREDOC.search(script, position)) and len(heredocs) < _MOST_COMMANDS:
        start = script.find("\n", opened.end()) + 1
        closed = re.compile(rf"(?m)^[ \t]*{opened[2]}[ \t\r]*$").search(script, start) if start else None
        if closed is None:
            break
        heredocs[opened.start()] = _Heredoc(
            script[start : closed.start()].rstrip("\r\n"), start, closed.end()
        )
        outline[opened.start() : opened.end()] = "<".ljust(len(opened[0]), "x")
        outline[start : closed.end()] = " " * (closed.end() - start)
        position = closed.end()
    return "".join(outline), heredocs


@cache
def bash_grammar() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _Walk:
    def __init__(self, script: str, outline: str, heredocs: dict[int, _Heredoc], directory: str) -> None:
        self.script, self.outline, self.heredocs = script, outline, heredocs
        self.directory = directory
        self.exported: tuple[str, ...] = ()
        self.commands: list[Command] = []

    def visit(self, node: "Node", *, decisive: bool, nested: bool, depth: int) -> None:
        if len(self.commands) >= _MOST_COMMANDS or depth > _DEEPEST or node.type == "function_definition":
            return None
        if node.type in _SIMPLE:
            return self._add(node, decisive, nested)
        if node.type.endswith("_redirect"):
            return self._redirect(node)
        children = [child for child in node.named_children if child.type != "comment"]
        is_sequence = node.type in _SEQUENCES or node.type == "redirected_statement"
        all_decide = node.type == "redirected_statement" or any(each.type == "&&" for each in node.children)
        before, first = (self.directory, self.exported), len(self.commands)
        for child in children:
            decides = decisive and is_sequence and (all_decide or child == children[-1])
            self.visit(child, decisive=decides, nested=nested or not is_sequence, depth=depth + 1)
        if node.type in ("if_statement", "case_statement"):
            self.commands[first:] = [replace(command, conditional=True) for command in self.commands[first:]]
        if node.type == "subshell":
            self.directory, self.exported = before
        return None

    def _add(self, node: "Node", decisive: bool, nested: bool) -> None:
        parts = [node] if node.type == "variable_assignment" else node.children
        spans = [(part.start_byte, part.end_byte) for part in parts if not part.type.endswith("_redirect")]
        words = tuple(Word(self.script[start:end], start, end) for start, end in spans[:_MOST_WORDS])
        command = Command(
            words, node.start_byte, node.end_byte, self.directory, self.exported, decisive, nested
        )
        self.commands.append(command)
        for part in parts:
            if part.type.endswith("_redirect"):
                self._redirect(part)
        self.directory = command.moves_to or self.directory
        self.exported += command.exports

    def _redirect(self, node: "Node") -> None:
        if not self.commands or self.outline[self.commands[-1].end : node.start_byte].strip(" \t\\\n"):
            return
        command = replace(self.commands[-1], end=max(self.commands[-1].end, node.end_byte))
        target = node.child_by_field_name("destination")
        path = Word(self.script[target.start_byte : target.end_byte], 0, 0).value if target else ""
        if heredoc := self.heredocs.get(node.start_byte):
            command = replace(command, stdin=heredoc.body, heredoc=self.script[heredoc.start : heredoc.end])
        elif path not in ("", "/dev/null", "$null") and any(
            child.type in (">", ">>", "&>") for child in node.children
        ):
            command = replace(command, writes=(*command.writes, path))
        self.commands[-1] = command

    def finished(self) -> tuple[Command, ...]:
        """With what only the text between the commands tells."""
        ends = [0, *(command.end for command in self.commands)]
        starts = [*(command.start for command in self.commands), len(self.outline)]
        gaps = (
            re.sub(r"#.*|\\\n|\d?>&\d", "", self.outline[end:start])
            for end, start in zip(ends, starts, strict=True)
        )
        joins = [found[0].replace("\n", ";") if (found := _JOIN.search(gap)) else ";" for gap in gaps]
        return tuple(
            replace(
                command,
                line=self.script[command.start : command.end],
                joined_by=joins[place] if place else "",
                in_background=next(join for join in (*joins[place + 1 :], "") if join != "|") == "&",
            )
            for place, command in enumerate(self.commands)
        )
