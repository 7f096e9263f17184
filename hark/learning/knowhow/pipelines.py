"""Cuts a script into the parts that can be lifted out of it whole: pipelines, loops and definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from hark.learning.calls import Command, ShellCall, scripts
from hark.learning.calls.arguments import vocabulary

if TYPE_CHECKING:
    from tree_sitter import Node

_JOINS = frozenset({"program", "list", "pipeline", "redirected_statement"})
_PAGES = vocabulary("head tail cat less tee fold column")
# At the end of a pipeline, these only cut the output down to what one task wanted to see.
_TRIMS = _PAGES | vocabulary("grep egrep rg wc cut sed sort uniq tr")
_MERGES_STREAMS = re.compile(r"\s+2>(?:&1|/dev/null)$")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_FILE = re.compile(r"[\w~.-]{0,200}[/.][\w./-]{1,200}")
_OVERWRITES = re.compile(r"(?:(?<!>)>|-o |--output ) ?[\w~./-]+")


@dataclass(frozen=True)
class Pipeline:
    start: int
    text: str
    # Its commands, by their place in the call.
    commands: dict[int, Command]
    # Those inside `$(…)` or a function's body, with positions of their own.
    inner: tuple[Command, ...]
    # The name of the function that it defines.
    function: str = ""
    # Where each stage after the first begins, counting its `|`.
    stages: tuple[int, ...] = ()
    # With the filters at its end, which are the point of it when all that it does is read.
    filtered: "Pipeline | None" = None

    @cached_property
    def gives(self) -> set[str]:
        """The variables, function and files that it leaves for what follows."""
        found = {each.partition("=")[0] for command in self.commands.values() for each in command.exports}
        for command in self.commands.values():
            pairs = zip(command.arguments, command.arguments[1:], strict=False)
            found.update(command.writes, (path for option, path in pairs if option in ("-o", "--output")))
            found.update(command.operands if command.name == "tee" else ())
        return (found | {self.function}) - {"", "/dev/null"}

    @cached_property
    def takes(self) -> set[str]:
        """The variables, functions and files that it may need. It needs a file that it adds to."""
        programs = (each.program for each in (*self.commands.values(), *self.inner))
        read = _OVERWRITES.sub(" ", self.text)
        return {*_VARIABLE.findall(self.text), *_FILE.findall(read), *programs}

    def first_stages(self, count: int) -> "Pipeline":
        if count > len(self.stages):
            return self
        end = self.stages[count - 1]
        kept = {place: each for place, each in self.commands.items() if each.start < self.start + end}
        if any(each.heredoc for each in kept.values()):
            return self
        text = _MERGES_STREAMS.sub("", self.text[:end].rstrip(" \t\n\\"))
        return replace(self, text=text, commands=kept, stages=self.stages[: count - 1])


def pipelines_of(reading: ShellCall) -> list[Pipeline]:
    syntax = scripts.syntax_of(reading.text) if reading.commands else None
    if syntax is None:
        return []
    groups: list[list[Node]] = []
    for node in _atoms(syntax.root):
        gap = syntax.outline[groups[-1][-1].end_byte : node.start_byte] if groups else ";"
        if node.type.endswith("_redirect") and groups or ("|" in gap and "||" not in gap):  # noqa: RUF021
            groups[-1].append(node)
        else:
            groups.append([node])
    wholes = (_pipeline(reading, syntax, group) for group in groups)
    return [replace(_trimmed(whole, _TRIMS), filtered=_trimmed(whole, _PAGES)) for whole in wholes]


def _atoms(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in _JOINS:
            pending += reversed(node.named_children)
        elif node.type != "comment":
            yield node


def _pipeline(reading: ShellCall, syntax: scripts.Syntax, nodes: list["Node"]) -> Pipeline:
    start, end = nodes[0].start_byte, nodes[-1].end_byte
    commands = {place: each for place, each in enumerate(reading.commands) if start <= each.start < end}
    outer = next((each for each in reading.commands if each.start >= start), reading.commands[-1])
    known = {each.start for each in commands.values()}
    inner = tuple(
        replace(command, inherited=outer.inherited)
        for node in _commands_under(nodes)
        if node.start_byte not in known
        for command in scripts.parse(reading.text[node.start_byte : node.end_byte], outer.directory)[:1]
    )
    text = reading.text[start:end]
    if any(each.in_background and not each.nested for each in commands.values()):
        text += " &"
    bodies = [found for at, found in syntax.heredocs.items() if start <= at < end < found.end]
    text = "\n".join([text, *(reading.text[found.start : found.end] for found in bodies)])
    name = nodes[0].child_by_field_name("name") if nodes[0].type == "function_definition" else None
    stages = tuple(
        syntax.outline.rindex("|", start, node.start_byte) - start
        for node in nodes[1:]
        if not node.type.endswith("_redirect")
    )
    function = reading.text[name.start_byte : name.end_byte] if name else ""
    return Pipeline(start, text, commands, inner, function, stages)


def _commands_under(nodes: list["Node"]) -> Iterator["Node"]:
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.type == "command":
            yield node
        pending += reversed(node.named_children)


def _trimmed(pipeline: Pipeline, trims: frozenset[str]) -> Pipeline:
    while pipeline.stages and pipeline.commands and not pipeline.text.endswith("&"):
        last = pipeline.commands[max(pipeline.commands)]
        shorter = pipeline.first_stages(len(pipeline.stages))
        if last.name not in trims or last.nested or shorter is pipeline:
            break
        pipeline = shorter
    return replace(pipeline, text=_MERGES_STREAMS.sub("", pipeline.text))
