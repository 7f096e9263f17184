"""The expressions of a declared procedure: JMESPath, alone or between braces in text."""

import json
import re
from collections.abc import Iterator
from typing import Any

import jmespath  # type: ignore[import-untyped, unused-ignore]

from hark.domain.values import JsonObject, canonical
from hark.hosted.tools.templates import strings_in
from hark.hosted.workflows.fields import FieldReader, Use

_BRACED = re.compile(r"\{\{|\}\}|\{((?:[^{}']|'[^']*')+)\}")
# In these nodes only the first child starts from the top; the others start from its result.
_CHAINS = ("subexpression", "index_expression", "projection", "value_projection", "filter_projection", "pipe")


class ExpressionError(Exception):
    pass


class _Functions(jmespath.functions.Functions):  # type: ignore[misc, unused-ignore]
    @jmespath.functions.signature({"types": ["array", "null"]}, {"types": ["string"]}, {"types": []})  # type: ignore[untyped-decorator, unused-ignore]
    def _func_find(self, items: list[Any] | None, key: str, value: Any) -> Any:
        """The first item whose key has this value. A filter cannot do it, as it sees only its own item."""
        return next((item for item in items or () if isinstance(item, dict) and item.get(key) == value), None)

    @jmespath.functions.signature({"types": ["array"]}, {"types": ["expref"]})  # type: ignore[untyped-decorator, unused-ignore]
    def _func_group(self, items: list[Any], key: Any) -> list[list[Any]]:
        """The items in lists, one for each value of the key."""
        groups: dict[str, list[Any]] = {}
        for item in items:
            groups.setdefault(canonical(key.visit(key.expression, item)), []).append(item)
        return list(groups.values())


class Evaluator:
    """Evaluates the expressions of one run, and keeps track of the fields that they miss."""

    def __init__(self) -> None:
        self.fields = FieldReader(jmespath.Options(custom_functions=_Functions()))

    def evaluate(self, expression: str, names: JsonObject, use: Use = Use.WANTED) -> Any:
        try:
            return self.fields.search(expression, names, use)
        except (ValueError, TypeError) as error:
            raise ExpressionError(f"{expression}: {str(error)[:300]}") from None

    def holds(self, expression: str | None, names: JsonObject) -> bool:
        """No condition holds. As in JMESPath, null, false and what is empty do not, and zero does."""
        value = True if expression is None else self.evaluate(expression, names)
        return value is not False and value not in (None, "", [], {})

    def render(self, template: Any, names: JsonObject) -> Any:
        """Text that is one expression and nothing else keeps the type of its value."""
        if isinstance(template, dict):
            return {key: self.render(item, names) for key, item in template.items()}
        if isinstance(template, list):
            return [self.render(item, names) for item in template]
        if not isinstance(template, str):
            return template if isinstance(template, int | float) else str(template)
        if (whole := _BRACED.fullmatch(template)) and whole[1]:
            return self.evaluate(whole[1], names)
        return self.render_text(template, names)

    def render_text(self, template: str, names: JsonObject) -> str:
        return _BRACED.sub(
            lambda match: _prose(self.evaluate(match[1], names)) if match[1] else match[0][0], template
        )


def expressions_in(template: Any) -> list[str]:
    return [match[1] for text in strings_in(template) for match in _BRACED.finditer(text) if match[1]]


def stray_braces(template: Any) -> list[str]:
    """For each text with a brace that is neither doubled nor half of a pair, the text around it."""
    strays = []
    for text in strings_in(template):
        blanked = _BRACED.sub(lambda match: " " * len(match[0]), text)
        if stray := re.search("[{}]", blanked):
            at = stray.start()
            strays.append(text[at : at + 30] if stray[0] == "{" else text[max(0, at - 29) : at + 1])
    return strays


def names_in(expression: str) -> set[str]:
    """The top-level names that an expression reads."""
    try:
        return set(_roots(jmespath.compile(expression).parsed))
    except ValueError as error:
        raise ExpressionError(str(error).splitlines()[0].rstrip(":")) from None


def _roots(node: Any) -> Iterator[str]:
    if not isinstance(node, dict) or node["type"] == "expref":
        return
    if node["type"] == "field":
        yield node["value"]
    if node["type"] == "function_expression" and not hasattr(_Functions, f"_func_{node['value']}"):
        raise ValueError(f"there is no function {node['value']}")
    for child in node["children"][:1] if node["type"] in _CHAINS else node["children"]:
        yield from _roots(child)


def _prose(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_prose, value)) or "none"
    if value is None:
        return "unknown"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
