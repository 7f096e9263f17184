"""Asks Postgres for the plan of a statement whose values are gone."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import psycopg

from . import statements
from .session import Session, parse, set_search_path
from .tokens import Tokens

_ATTEMPTS = 40
_GUESSES = ("integer", "text", "interval", "timestamptz")
_UNTYPED = "42P18"
_UNGROUPED = ("42803", "42P10")
# No single operator or function fits, or a polymorphic argument has no type.
_MISTYPED = ("42725", "42883", "42804")


def generic_plan(session: Session, query: Tokens, search_path: Sequence[str]) -> dict[str, Any]:
    set_search_path(session, search_path)
    text = _accepted_text(session, statements.mend_constants(query))
    # With no parameters psycopg uses the simple protocol, the only one that leaves $1 unbound.
    explained = session.execute(f"EXPLAIN (GENERIC_PLAN, VERBOSE, FORMAT JSON) {text}".encode()).fetchall()
    set_search_path(session, [])
    root: dict[str, Any] = explained[0]["QUERY PLAN"][0]["Plan"]
    return root


def _accepted_text(session: Session, query: Tokens) -> str:
    """A normalised constant has lost its type. Where the server cannot infer one, likely ones are tried."""
    casts: dict[int, str] = {}
    errors: list[psycopg.Error] = []
    while len(errors) < _ATTEMPTS:
        text, offsets = statements.parameterised(query, casts)
        try:
            parse(session, text)
        except psycopg.ProgrammingError as error:
            errors.append(error)
            if error.sqlstate in _UNGROUPED and (rows := statements.without_grouping(query)):
                query, casts = rows, {}
            elif guess := _next_guess(error, offsets, casts):
                casts |= guess
            elif error.sqlstate in _MISTYPED:
                break
            else:
                raise
        else:
            return text
    raise errors[0]


def _next_guess(error: psycopg.Error, offsets: Mapping[int, int], casts: Mapping[int, str]) -> dict[int, str]:
    if error.sqlstate == _UNTYPED:
        named = re.search(r"\$(\d+)", error.diag.message_primary or "")
        return {int(named[1]): "text"} if named and int(named[1]) not in casts else {}
    if error.sqlstate not in _MISTYPED or not error.diag.statement_position:
        return {}
    place = int(error.diag.statement_position) - 1
    # The parameters just after the operator or function, then the one just before.
    after = [number for offset, number in offsets.items() if offset >= place][:2]
    before = [number for offset, number in offsets.items() if offset < place][-1:]
    for number in (*after[:1], *before, *after[1:]):
        tried = _GUESSES.index(casts[number]) + 1 if number in casts else 0
        if tried < len(_GUESSES):
            return {number: _GUESSES[tried]}
    return {}
