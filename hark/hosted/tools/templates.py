"""Placeholders in a declaration: {name} for an argument, ${NAME} for a secret, and :name in SQL."""

import re
from collections.abc import Callable
from typing import Any

# {{name}} stands for the text {name}. Any other brace is text, so '{{.Id}}' and 'a{2}' need no escape.
_PLACEHOLDER = re.compile(r"(?P<secret>\$?)\{(?P<escaped>\{)?(?P<name>[A-Za-z_]\w*)\}(?(escaped)\})")
_SQL_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(?<!\w)(\$(?:[A-Za-z_]\w*)?\$).*?\1"""
    r"""|::|(?<!\w):(?P<name>[A-Za-z_]\w*)|(?P<end>;)""",
    re.DOTALL,
)
_CONDITION_STARTS = re.compile(r"(?:\(|\b(?:where|and|or|not|on|when|having))\s*\Z", re.IGNORECASE)
_NULL_TEST = re.compile(r"\s+is\s+(?:not\s+)?null\b", re.IGNORECASE)


def arguments_in(template: str) -> list[str]:
    return [m["name"] for m in _PLACEHOLDER.finditer(template) if not m["escaped"] and not m["secret"]]


def secrets_in(template: str) -> list[str]:
    return [m["name"] for m in _PLACEHOLDER.finditer(template) if not m["escaped"] and m["secret"]]


def sole_argument(template: str) -> str | None:
    """The argument's name, when the template is nothing else."""
    return template[1:-1] if arguments_in(template) == [template[1:-1]] else None


def fill(template: str, argument: Callable[[str], str], secret: Callable[[str], str]) -> str:
    """One pass, so a placeholder inside an argument stays text."""

    def value(match: re.Match[str]) -> str:
        if match["escaped"]:
            return f"{match['secret']}{{{match['name']}}}"
        return secret(match["name"]) if match["secret"] else argument(match["name"])

    return _PLACEHOLDER.sub(value, template)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def strings_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text
            for item in (value.values() if isinstance(value, dict) else value)
            for text in strings_in(item)
        ]
    return [value] if isinstance(value, str) else []


def numbered(sql: str) -> tuple[str, list[str]]:
    """The statement with $1, $2 for its :names, and the name that each number binds."""
    bound: list[tuple[str, str]] = []

    def number(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        # The server cannot type ":name IS NULL". That use gets a number of its own, so that its cast
        # leaves the others to take their columns' types.
        tested = _NULL_TEST.match(sql, match.end()) and _CONDITION_STARTS.search(sql, 0, match.start())
        use = (match["name"], "::text" if tested else "")
        if use not in bound:
            bound.append(use)
        return f"${bound.index(use) + 1}{use[1]}"

    return _SQL_TOKEN.sub(number, sql), [name for name, _ in bound]


def count_statements(sql: str) -> int:
    bare = _SQL_TOKEN.sub(lambda match: ";" if match["end"] else "" if match[0][0] in "-/" else "x", sql)
    return sum(1 for statement in bare.split(";") if statement.strip())
