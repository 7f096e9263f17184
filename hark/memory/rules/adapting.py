"""Fits a recovery that another call needed to the call at hand."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from hark.domain.lessons import Claim
from hark.domain.runs import Call, Failure
from hark.memory.rules.blame import failing_command
from hark.memory.rules.fixes import Change, renames
from hark.memory.rules.reading import Reading


def adapt(claim: Claim, now: Reading, failure: Failure) -> tuple[Call, ...]:
    """Empty when the recovery cannot be made to fit."""
    then = Reading(claim.call)
    if then.exact == now.exact:
        return claim.calls
    *repairs, worked = claim.calls
    change = claim.detail.get("change")
    values = _corresponding_values(then, now)
    if change == Change.RETRY:
        return (*(_with_values(repair, values) for repair in repairs), now.call)
    if now.statement:
        renamed = _renamed_statement(then, Reading(worked), now) if change == Change.RENAME else None
        # Another task's query is an example. Another task's write is a mistake.
        return (renamed,) if renamed else (worked,) if now.statement.verb == "select" else ()
    if change == Change.RENAME:
        wrong, right = claim.detail["names"]
        renamed = (
            _with_text(now, _replace(now.text, wrong, right))
            if now.script_name
            else _with_values(now.call, {wrong: right})
        )
        return (renamed if renamed != now.call else worked,)
    if now.script_name:
        return (_retargeted_script(then, claim.failure, Reading(worked), now, failure),)
    return (_with_values(worked, values),)


def _corresponding_values(then: Reading, now: Reading) -> dict[str, str]:
    """Each text of the earlier call, to the text that this call has in the same place."""
    texts: dict[tuple[str, ...], list[str]] = {}
    for leaf in reversed(now.leaves):
        if isinstance(leaf.value, str):
            texts.setdefault(leaf.path, []).append(leaf.value)
    pairs = ((leaf.value, texts.get(leaf.path)) for leaf in then.leaves if isinstance(leaf.value, str))
    return {old: found.pop() for old, found in pairs if found and old}


def _with_values(call: Call, values: Mapping[str, str]) -> Call:
    def swap(value: Any, depth: int) -> Any:
        if isinstance(value, str):
            return values.get(value, value)
        if isinstance(value, Mapping) and depth:
            return {name: swap(item, depth - 1) for name, item in value.items()}
        return [swap(item, depth - 1) for item in value] if isinstance(value, list) and depth else value

    return Call(call.tool, swap(call.arguments, 16))


def _renamed_statement(then: Reading, worked: Reading, now: Reading) -> Call | None:
    """This statement, with every table and column that the earlier one had to rename."""
    if not (then.statement and worked.statement and now.statement):
        return None
    pairs = renames(then, worked)
    real = {table.rpartition(".")[2] for _, table in worked.statement.tables}
    tables = {
        old: new
        for old, new in pairs
        if new in real and any(table.rpartition(".")[2] == old for _, table in then.statement.tables)
    }
    had = {(column.name, table) for column in then.statement.columns for table in column.tables}
    has = {(column.name, table) for column in worked.statement.columns for table in column.tables}
    spelled = {token.text: worked.text[token.start : token.end] for token in worked.statement.tokens}

    changes = {
        place: tables.get(token.text) for place, token in enumerate(now.statement.tokens) if token.is_name
    }
    for column in now.statement.columns:
        fitting = (
            new
            for old, new in pairs
            for table in column.tables
            if old == column.name
            and (old, table) in had
            and (new, tables.get(table, table)) in has
            and (old, tables.get(table, table)) not in has
        )
        changes[column.place] = next(fitting, None)
    parts, end = [], 0
    for place, token in enumerate(now.statement.tokens):
        if name := changes.get(place):
            parts += [now.text[end : token.start], spelled[name]]
            end = token.end
    return _with_text(now, "".join(parts) + now.text[end:]) if parts else None


def _retargeted_script(
    then: Reading, earlier: Failure, worked: Reading, now: Reading, failure: Failure
) -> Call:
    """The command that worked, aimed at this call's files."""
    old, new = failing_command(then, earlier), failing_command(now, failure)
    if not (old and new and old.operands and worked.script_name):
        return worked.call
    aim = new.operands
    if all(re.fullmatch(r"[\w./:@=+-]+", word) for word in aim) and " ".join(old.operands) in worked.text:
        return _with_text(worked, _replace(worked.text, " ".join(old.operands), shlex.join(aim)).strip())
    return worked.call


def _replace(script: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![^\s'\"=]){re.escape(old)}(?![^\s'\";&|)])", lambda _: new, script)


def _with_text(reading: Reading, text: str) -> Call:
    name = reading.text_name or ""
    old = reading.call.arguments[name]
    is_wrapped = isinstance(old, list) and old[-1] == reading.text and len(old) == 3
    value = text if isinstance(old, str) else [*old[:2], text] if is_wrapped else ["sh", "-c", text]
    return Call(reading.call.tool, {**reading.call.arguments, name: value})
