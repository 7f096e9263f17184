"""Notices the fields that a procedure reads and no answer has. JMESPath alone reads them as null."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any

import jmespath  # type: ignore[import-untyped, unused-ignore]

_MOST_NAMED = 12


class Use(Enum):
    # Compared or repeated over: without it, nothing can be concluded.
    NEEDED = auto()
    # Shown, passed on, or tested for being there.
    WANTED = auto()
    # The expression says what stands in for it.
    OPTIONAL = auto()


@dataclass(frozen=True)
class Lack:
    message: str
    # Finding nothing is then no all-clear.
    decisive: bool


class FieldReader:
    """Evaluates one run's expressions. A field lacks when none of the items that it was read from had it."""

    def __init__(self, options: Any) -> None:
        self._options = options
        self._found: set[tuple[str, str]] = set()
        self._absent: dict[tuple[str, str], tuple[Use, Any]] = {}
        # The objects in which a needed field was an empty list.
        self._empty: list[Any] = []

    def search(self, expression: str, names: Any, use: Use) -> Any:
        tree = jmespath.compile(expression).parsed
        uses = dict(_uses(tree, use))
        interpreter = jmespath.visitor.TreeInterpreter(self._options)

        def visit_field(node: Any, value: Any) -> Any:
            place = (expression, node["value"])
            if isinstance(value, dict) and node["value"] in value:
                self._found.add(place)
                if value[node["value"]] == [] and uses[id(node)] is Use.NEEDED:
                    self._empty.append(value)
                return value[node["value"]]
            # A step that was skipped or failed reads as null, and so do its fields.
            if value is not None:
                self._absent.setdefault(place, (uses[id(node)], value))
            return None

        interpreter.visit_field = visit_field
        return interpreter.visit(tree, names)

    def needed_empty(self, holder: Any) -> bool:
        return any(each is holder for each in self._empty)

    @property
    def lacks(self) -> list[Lack]:
        lacks: dict[str, Lack] = {}
        for (expression, name), (use, answer) in self._absent.items():
            if (expression, name) in self._found:
                continue
            fields = list(answer) if isinstance(answer, dict) else []
            meant = _meant(name, fields, exactly=use is Use.OPTIONAL)
            if use is Use.OPTIONAL and not meant:
                continue
            message = f"The procedure reads {name}, which the answer lacks, in: {expression}. "
            lack = Lack(message + _instead(name, answer, meant), bool(meant) or use is Use.NEEDED)
            if name not in lacks or lack.decisive > lacks[name].decisive:
                lacks[name] = lack
        return list(lacks.values())


def _meant(name: str, fields: list[str], exactly: bool) -> str | None:
    """The field that differs only in case and punctuation or, unless `exactly`, by a slip."""
    plain = {re.sub(r"[\W_]", "", field).lower(): field for field in fields}
    close = get_close_matches(re.sub(r"[\W_]", "", name).lower(), plain, 1, 1 if exactly else 0.92)
    return plain[close[0]] if close else None


def _instead(name: str, answer: Any, meant: str | None) -> str:
    if meant:
        return f"It has {meant}."
    if not isinstance(answer, dict):
        return f"It is {'a list' if isinstance(answer, list) else 'a single value'}, with no fields."
    if name == "data" and "matches" in answer:
        return "The output is not JSON, or was cut short."
    return f"It has: {', '.join(field[:60] for field in list(answer)[:_MOST_NAMED]) or 'no field'}."


def _uses(node: Any, use: Use) -> Iterator[tuple[int, Use]]:
    if not isinstance(node, dict):
        return
    kind, children = node["type"], node["children"]
    if kind == "field":
        yield id(node), use
    uses = [use] * len(children)
    if kind == "or_expression":
        uses[0] = Use.OPTIONAL
    elif kind == "comparator":
        with_null = any(child["type"] == "literal" and child["value"] is None for child in children)
        uses = [Use.OPTIONAL if with_null else Use.NEEDED] * 2
    elif kind == "filter_projection":
        uses[1:] = [Use.WANTED, Use.WANTED]
    elif kind == "function_expression" and node["value"] == "not_null":
        uses[:-1] = [Use.OPTIONAL] * (len(children) - 1)
    for child, its_use in zip(children, uses, strict=True):
        yield from _uses(child, its_use)
