"""Reads a shell script with tree-sitter: which commands it runs, and on which its exit status rests."""

import re
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from hark.learning.shell import Command

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MOST_COMMANDS = 64
_MOST_WORDS = 100
# The grammar's error recovery is not linear, so it gets scripts of an ordinary size and shape only.
_LONGEST = 16_000
_MOST_HEREDOCS = 12
_MOST_SYNTAX = 600
_LONGEST_WORD = 600
_SYNTAX = re.compile(r"[|&;()<>{}\[\]`$]")
_HEREDOC = re.compile(r"(?<!<)<<-? ?['\"]?(\w{1,40})")
_STUB = "hark_heredoc_"
_WRAPPERS = frozenset({"env", "time", "timeout", "nice", "nohup", "exec", "stdbuf"})
_GROUPS = frozenset({"program", "subshell", "compound_statement"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect"})


@lru_cache(maxsize=256)
def parse(script: str, directory: str = "") -> tuple[Command, ...]:
    """The simple commands, in order. Empty when the script cannot be read."""
    outline, bodies = _without_heredocs(script) if len(script) <= _LONGEST else ("", [])
    if not _is_ordinary(outline):
        return ()
    from tree_sitter import Parser

    root = Parser(_language()).parse(outline.encode(errors="replace")).root_node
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
    return tuple(_with_heredocs(command, bodies) if bodies else command for command in commands)


def _without_heredocs(script: str) -> tuple[str, list[str]]:
    """The script with a numbered stub in place of each heredoc's text, which is not shell."""
    kept: list[str] = []
    bodies: list[str] = []
    lines = iter(script.split("\n"))
    for line in lines:
        kept.append(line)
        if opened := _HEREDOC.search(line):
            body: list[str] = []
            for inner in lines:
                if inner.strip() == opened[1]:
                    kept += [f"{_STUB}{len(bodies)}", inner]
                    bodies.append("\n".join(body))
                    break
                body.append(inner)
            else:
                kept += body
    return "\n".join(kept), bodies


def _with_heredocs(command: Command, bodies: list[str]) -> Command:
    stubs = {f"{_STUB}{place}": body for place, body in enumerate(bodies)}

    def restored(text: str) -> str:
        return "\n".join(stubs.get(line, line) for line in text.split("\n"))

    arguments = tuple(map(restored, command.arguments))
    return replace(command, arguments=arguments, stdin=restored(command.stdin), tail=restored(command.tail))


def _is_ordinary(outline: str) -> bool:
    return (
        outline.count("<<") <= _MOST_HEREDOCS
        and len(_SYNTAX.findall(outline)) <= _MOST_SYNTAX
        and 0 < max(map(len, outline.split()), default=0) <= _LONGEST_WORD
    )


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
    program, *arguments = words[start : start + _MOST_WORDS] or [""]
    source, cut = node.text or b"", parts[start].end_byte - node.start_byte if parts else 0
    head, tail = (part.decode(errors="replace") for part in (source[:cut], source[cut:]))
    return Command(
        program, tuple(arguments), tuple(settings), directory, decisive, _is_piped(node), head=head, tail=tail
    )


def _is_piped(node: "Node") -> bool:
    parent = node.parent
    whole = parent if parent and parent.type == "redirected_statement" else node
    return whole.prev_sibling is not None and whole.prev_sibling.type in ("|", "|&")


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
