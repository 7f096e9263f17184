"""Fits a recovery that another call needed to the call at hand."""

import re
from collections.abc import Mapping
from typing import Any

from hark.domain.lessons import Claim
from hark.domain.runs import Call, Failure
from hark.learning.blame import bare_name, culprit, failing_command, failing_query
from hark.learning.calls.arguments import is_name, words
from hark.learning.calls.statements import Statement
from hark.learning.links import Change, renames
from hark.learning.reading import Reading
from hark.learning.shell import Command


def adapt(claim: Claim, now: Reading, failure: Failure) -> tuple[Call, ...]:
    """Empty when the recovery cannot be made to fit."""
    then = Reading(claim.call)
    if then.exact == now.exact:
        return claim.calls
    *repairs, worked = claim.calls
    change, values = claim.detail["change"], _corresponding_values(then, now)
    last: Call | None
    if change == Change.VALUE:
        last = None
    elif change == Change.RETRY:
        last = now.call
    elif now.statement:
        last = _for_statement(claim, then, Reading(worked), now, failure)
    elif failing_query(now, failure):
        last = _for_query(claim, then, Reading(worked), now, failure)
    elif claim.detail.get("names"):
        wrong, right = claim.detail["names"]
        last = (
            now.with_text(_replace(now.text, wrong, right))
            if now.script_name
            else _swapped(now.call, {wrong: right})
        )
    elif now.script_name:
        last = _retargeted_script(then, claim.failure, Reading(worked), now, failure)
    else:
        last = _swapped(worked, _blanks(Reading(worked), everything=change == Change.DETOUR) | values)
        last = Call(last.tool, {**last.arguments, **_carried_over(then.call, worked, now.call)})
    if last is None or (not repairs and Reading(last).exact == now.exact):
        return ()
    return (*(_swapped(repair, values) for repair in repairs), last)


def _corresponding_values(then: Reading, now: Reading) -> dict[str, Any]:
    """Each text or id of the earlier call, to the one that this call has in the same place."""
    places: dict[tuple[str, ...], list[Any]] = {}
    for leaf in reversed(now.leaves):
        places.setdefault(leaf.path, []).append(leaf.value)
    pairs = ((leaf.value, places.get(leaf.path)) for leaf in then.leaves if _is_swappable(leaf.value))
    return {old: found.pop() for old, found in pairs if found}


def _carried_over(then: Call, worked: Call, now: Call) -> dict[str, Any]:
    """The arguments that the earlier fix left alone keep this call's values."""
    kept = (
        name
        for name, value in then.arguments.items()
        if name in worked.arguments and worked.arguments[name] == value
    )
    return {name: now.arguments[name] for name in kept if name in now.arguments}


def _is_swappable(value: object) -> bool:
    return (isinstance(value, str) and value != "") or (type(value) is int and value > 99)


def _blanks(worked: Reading, *, everything: bool) -> dict[str, Any]:
    """The other task's documents and ids are not for this one, so they become `<name>`."""
    texts = (
        []
        if worked.text_name
        else [leaf for leaf in worked.leaves if isinstance(leaf.value, str) and leaf.value]
    )
    return {
        leaf.value: f"<{leaf.name}>"
        for leaf in texts
        if everything or not is_name(leaf.value) or re.search(r"\d{4}|@", leaf.value)
    }


def _swapped(call: Call, values: Mapping[str, Any]) -> Call:
    def swap(value: Any, depth: int) -> Any:
        if _is_swappable(value):
            return values.get(value, value)
        if isinstance(value, Mapping) and depth:
            return {name: swap(item, depth - 1) for name, item in value.items()}
        return [swap(item, depth - 1) for item in value] if isinstance(value, list) and depth else value

    return Call(call.tool, swap(call.arguments, 16))


def _for_statement(
    claim: Claim, then: Reading, worked: Reading, now: Reading, failure: Failure
) -> Call | None:
    blamed, earlier = culprit(now, failure), culprit(then, claim.failure)
    if then.statement and worked.statement and claim.detail["change"] == Change.RENAME:
        pairs = renames(then.statement, worked.statement, bare_name(earlier))
        renamed = _renamed(then.statement, worked, now, pairs)
        if renamed != now.call and blamed not in Reading(renamed).features:
            return renamed
    # Another task's query is an example. Another task's write is a mistake.
    is_example = now.statement is not None and now.statement.verb in ("select", "show")
    return worked.call if is_example and blamed in (None, earlier) else None


def _for_query(claim: Claim, then: Reading, worked: Reading, now: Reading, failure: Failure) -> Call | None:
    """As for a statement, in a script that hands it to a client."""
    if not (then.query and worked.query and now.query):
        return None
    fitted = _for_statement(claim, then.query, worked.query, now.query, failure)
    if fitted is None or fitted == worked.query.call:
        return fitted and worked.call
    old, new = now.query.text, Reading(fitted).text
    # A name that needs quoting could end the shell's own quotes.
    is_plain = re.sub(r"\w", "", old) == re.sub(r"\w", "", new)
    return now.with_text(now.text.replace(old, new, 1)) if is_plain and old in now.text else None


def _renamed(then: Statement, worked: Reading, now: Reading, pairs: list[tuple[str, str]]) -> Call:
    """This statement, with each table and column that the earlier one had to rename."""
    if not worked.statement or not now.statement:
        return now.call
    tables = {
        old: new for old, new in pairs if old in then.table_names and new in worked.statement.table_names
    }
    real = {(column.name, table) for column in worked.statement.columns for table in column.tables}
    changes = {
        place: tables.get(token.text) for place, token in enumerate(now.statement.tokens) if token.is_name
    }
    for column in now.statement.columns:
        owners = [tables.get(table, table) for table in column.tables]
        is_real = any((column.name, owner) in real for owner in owners)
        fitting = (
            new for old, new in pairs for owner in owners if old == column.name and (new, owner) in real
        )
        changes[column.place] = None if is_real else next(fitting, None)

    spelled = {token.text: worked.text[token.start : token.end] for token in worked.statement.tokens}
    parts, end = [], 0
    for place, token in enumerate(now.statement.tokens):
        if name := changes.get(place):
            parts += [now.text[end : token.start], spelled.get(name, name)]
            end = token.end
    return now.with_text("".join(parts) + now.text[end:])


def _retargeted_script(
    then: Reading, earlier: Failure, worked: Reading, now: Reading, failure: Failure
) -> Call | None:
    """The command that worked, aimed at this call's files."""
    old, new = failing_command(then, earlier), failing_command(now, failure)
    if worked.text == then.text:
        return worked.with_text(now.text)
    if not (old and new and worked.commands):
        return _swapped(
            worked.call, dict(zip(old.operands, new.operands, strict=False)) if old and new else {}
        )
    last = worked.commands[-1]
    if old.inline_code:
        # This call's code, with the interpreter, settings and folder that worked.
        start = worked.text.rpartition(last.source)[0] + last.head
        rest = new.tail + now.text.rpartition(new.source)[2]
        return worked.with_text(start + rest) if new.inline_code else None
    if old.program == new.program and old.installs != new.installs:
        return None
    if stand_in := _stand_in(old, last, new):
        if len(worked.commands) == 1:
            return now.with_text(now.text.replace(new.source, stand_in, 1))
        if last.directory == new.directory:
            return worked.with_text(worked.text.replace(last.source, stand_in, 1))
    if old.program == new.program and not old.interprets and old.entry != new.entry:
        # Another subcommand is another job.
        return None
    # Paths can stand in for paths, but not for the dotted names that another runner takes.
    given, taken, wanted = (_paths(command) for command in (old, last, new))
    if (
        not (given and taken and wanted)
        or " ".join(taken) not in worked.text
        or last.directory != new.directory
    ):
        return worked.call
    return worked.with_text(_replace(worked.text, " ".join(taken), " ".join(wanted)))


def _stand_in(old: Command, worked: Command, new: Command) -> str | None:
    """Where only the start of the command had to change, that start with this command's arguments."""
    if not old.tail or old.head != new.head or not worked.source.endswith(old.tail):
        return None
    start = worked.source.removesuffix(old.tail)
    # Another program may not take this one's options. Another spelling of it does.
    is_respelled = "".join(words(start)).endswith("".join(words(old.program)))
    return start + new.tail if is_respelled or set(new.options) <= set(old.options) else None


def _paths(command: Command) -> list[str]:
    return [
        word
        for word in command.operands
        if re.fullmatch(r"[\w./:@+-]+", word) and re.search(r"/|\.[a-z]{1,3}\b", word)
    ]


def _replace(script: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![^\s'\"=]){re.escape(old)}(?![^\s'\";&|)])", lambda _: new, script)
