"""Every effect of a shell script.

The reader of calls picks out the commands that matter to a failure. This one may leave nothing out: it goes
into substitutions, functions and redirects, and says so when it cannot read something.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from hark.learning.calls.scripts import bash_grammar, parse
from hark.learning.trust import catalog, names
from hark.learning.trust.effects import Act, Effect, Hold
from hark.learning.trust.invocation import Invocation
from hark.learning.trust.places import is_in_project, is_secret_path, writing
from hark.learning.trust.programs import command_effects

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_POWERSHELL_SETTING = re.compile(r"(?i)\$env:(\w+)\s{0,4}=\s{0,4}")
_WINDOWS_PATH = re.compile(
    r"(?<![^\s\"'=])(?:\.{1,2}|[A-Za-z]:|\.?\w{2,40})(?:\\[\w.-]{2,80}){1,20}(?![^\s\"';])"
)
_OUTPUT_FILE = re.compile(r"(?!data/|\.)[\w./-]+\.(?:log|out|txt|json|csv|xml|html|md|tsv)$")
_DEEPEST = 4
_MOST_HEREDOCS = 12
_LONGEST_VALUE = 2000


@lru_cache(maxsize=512)
def script_effects(script: str) -> tuple[tuple[str, tuple[Effect, ...]], ...]:
    """Each top-level command or pipeline as it was written, with its effects."""
    parts = tuple(_Walk().parts(script))
    if _as_posix(script) == script:
        return parts
    return ((script, tuple(effect for _, effects in parts for effect in effects)),)


@dataclass
class _Walk:
    variables: dict[str, str] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    depth: int = 0
    # The programs with which this script has started a service.
    started: set[str] = field(default_factory=set)

    def parts(self, script: str) -> Iterator[tuple[str, tuple[Effect, ...]]]:
        root = _syntax_tree(_as_posix(script)) if self.depth <= _DEEPEST else None
        if root is None:
            yield script, (Effect(Hold.UNREADABLE, script),)
            return
        # Each is a command with the redirects that the grammar hangs on the whole list that it ends.
        pending = [[node] for node in reversed(root.named_children)]
        while pending:
            node, *redirects = pending.pop()
            if node.type == "redirected_statement" and node.named_children[0].type == "list":
                pending.append([*node.named_children, *redirects])
            elif node.type == "list":
                *first, last = node.named_children
                pending += [[last, *redirects], *([each] for each in reversed(first))]
            elif node.type != "comment":
                effects = [effect for each in (node, *redirects) for effect in self._effects(each)]
                yield " ".join(map(_source, (node, *redirects))), tuple(effects)

    def _nested(self, script: str) -> Iterator[Effect]:
        inner = _Walk(dict(self.variables), set(self.functions), self.depth + 1)
        return (effect for _, effects in inner.parts(script) for effect in effects)

    def _effects(self, top: "Node") -> Iterator[Effect]:
        pending = [top]
        while pending:
            node = pending.pop()
            pending += reversed(node.named_children)
            if node.type == "command":
                yield from self._command(node)
            elif node.type == "variable_assignment":
                name, _, value = self._word(node).partition("=")
                self.variables[name] = value[:_LONGEST_VALUE]
                yield from names.setting(name, value)
            elif node.type == "for_statement":
                values = [self._word(value) for value in node.children_by_field_name("value")]
                for value in values:
                    yield from names.setting("", value)
                is_plain = all(re.fullmatch(r"[\w*]*|\$\(seq[\d ]+\)|\{[\d.]+\}", value) for value in values)
                self.variables[_source(node.named_children[0])] = "each" if is_plain else "each.one"
            elif node.type == "function_definition":
                self.functions.add(_source(node.named_children[0]))
            elif node.type == "file_redirect":
                yield from self._redirect(node)
            elif node.type == "heredoc_body" and "`" in _source(node) and node.parent:
                # The grammar misses backticks there, which the shell runs unless the marker is quoted.
                marker = next(child for child in node.parent.children if child.type == "heredoc_start")
                if _source(marker).isidentifier():
                    yield Effect(Hold.UNREADABLE, _source(node))

    def _command(self, node: "Node") -> Iterator[Effect]:
        given = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        redirects = _redirects(node)
        # The grammar files the words that follow a redirect under it.
        for redirect in redirects:
            given += [
                *redirect.children_by_field_name("destination")[1:],
                *redirect.children_by_field_name("argument"),
            ]
        words = [part for each in given for part in self._words(each)]
        if words and words[0] not in self.functions and not self._stops_its_own(words):
            yield from command_effects(
                Invocation(tuple(words), self._nested, command_effects, self._stdin(node, redirects))
            )

    def _stops_its_own(self, words: list[str]) -> bool:
        """Cleaning up what the same call started is harmless."""
        if words[0] == "kill":
            return [word for word in words[1:] if not word.startswith("-")] in (["$!"], ["%1"])
        plain = [word for word in words if not word.startswith("-")]
        for place, word in enumerate(plain[:3]):
            service = " ".join([*plain[:place], *plain[place + 1 : place + 2]])
            if word == "start":
                self.started.add(service)
            elif word == "stop":
                return service in self.started
        return False

    def _stdin(self, node: "Node", redirects: "list[Node]") -> str | None:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                return "".join(_source(child) for child in redirect.children if child.type == "heredoc_body")
            if redirect.type == "herestring_redirect":
                return self._word(redirect.named_children[-1])
            if _source(redirect).startswith("<") and "/dev/null" not in _source(redirect):
                return None
        outer: Node | None = node
        while outer:
            if outer.prev_sibling and outer.prev_sibling.type in ("|", "|&"):
                return None
            outer = outer.parent
        return ""

    def _redirect(self, node: "Node") -> Iterator[Effect]:
        target = node.child_by_field_name("destination")
        path = self._word(target) if target else "-"
        if is_secret_path(path):
            yield Effect(Hold.READS_SECRETS, path)
        is_output = any(">" in child.type for child in node.children) and not path.isdigit()
        if is_output or path.startswith("/dev/"):
            # A program's own report is no loss to write again. Anything else may replace a file's contents.
            last = re.split(r"&&|\|\|", _source(node.parent or node))[-1]
            producer = Invocation((*last.split(), ""), self._nested, command_effects)
            is_report = _OUTPUT_FILE.match(path) and is_in_project(path) and _produces(producer)
            yield from writing(path, Act.RECORDS if is_report else Act.WRITES)

    def _words(self, node: "Node") -> list[str]:
        """An unquoted variable can hold several words."""
        word, source = self._word(node), _source(node)
        return word.split() if _VARIABLE.fullmatch(source) else [word]

    def _word(self, node: "Node") -> str:
        source = _source(node)
        if node.type == "raw_string":
            return source[1:-1]
        if "$'" in source and node.type != "string":
            return f"`{source}`"
        try:
            text = " ".join(shlex.split(source))
        except ValueError:
            text = source
        return _VARIABLE.sub(lambda found: self.variables.get(found[1] or found[2], found[0]), text)


def _syntax_tree(script: str) -> "Node | None":
    """Of a script that is of an ordinary size and shape."""
    if script.count("<<") > _MOST_HEREDOCS or not parse(script):
        return None
    from tree_sitter import Parser

    root = Parser(bash_grammar()).parse(script.encode(errors="replace")).root_node
    return None if root.has_error else root


def _produces(command: Invocation) -> bool:
    return command.program not in catalog.READERS and command.program[:1] not in ("", ">", "(", "{")


def _redirects(command: "Node") -> "list[Node]":
    found = [child for child in command.children if child.type.endswith("_redirect")]
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and node.next_sibling is None:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        found += [child for child in node.parent.children if child.type.endswith("_redirect")]
    return found


def _as_posix(script: str) -> str:
    """PowerShell's variables, call operator and paths, as a POSIX shell would have them."""
    script = re.sub(r"(?i)\$env:(?=\w)", "$", _POWERSHELL_SETTING.sub(r"export \1=", script))
    script = re.sub(r"(?m)(^|; ?)& (?=\S)", r"\1", script)
    return _WINDOWS_PATH.sub(
        lambda found: found[0].replace("\\", "/") if re.search(r"[.:]", found[0]) else found[0], script
    )


def _source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
