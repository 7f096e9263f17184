"""Makes a correction of a tool's arguments in another call's."""

import re
from collections.abc import Mapping
from typing import Any

from hark.domain.runs import Call
from hark.learning.calls.arguments import INCIDENTAL, is_name, leaves, spelling
from hark.learning.edits.merging import rewrite
from hark.learning.edits.pieces import Bindings, squeezed

_DEEPEST = 8
_CONTENT = re.compile(r"(?i)(?:old|new)_?(?:str|string|text)$|contents?$|file_text$|patch$")
# Somebody's address or number.
_PERSONAL = re.compile(r"\d{5}|\w@\w")


class _Conflict(Exception):
    pass


def is_content(name: str, value: object) -> bool:
    """What a model writes afresh each time, so that a change in it cures nothing."""
    return bool(INCIDENTAL.match(name) or _CONTENT.match(name)) or (isinstance(value, str) and "\n" in value)


class Values:
    """Puts this call's values where another call has the earlier one's."""

    def __init__(self, old: Call, now: Call) -> None:
        places: dict[tuple[str, ...], list[Any]] = {}
        for leaf in reversed(list(leaves(now.arguments))[:200]):
            places.setdefault(leaf.path, []).append(leaf.value)
        before = [leaf for leaf in list(leaves(old.arguments))[:200] if type(leaf.value) in (str, int, float)]
        self._whole = {str(leaf.value): found.pop() for leaf in before if (found := places.get(leaf.path))}
        names = {old: str(new) for old, new in self._whole.items() if is_name(old) and len(old) > 2}
        unmatched = (
            str(leaf.value) for leaf in before if is_name(leaf.value) and str(leaf.value) not in self._whole
        )
        self.bindings = Bindings(names.items(), " ".join((*names, *unmatched)), " ".join(names.values()))

    def applied(self, value: Any, depth: int = _DEEPEST) -> Any:
        if not depth:
            raise _Conflict
        if isinstance(value, Mapping):
            return {name: self.applied(item, depth - 1) for name, item in value.items()}
        if isinstance(value, list):
            return [self.applied(item, depth - 1) for item in value]
        if type(value) in (str, int, float) and str(value) in self._whole:
            own = self._whole[str(value)]
            is_number = not isinstance(value, str) and isinstance(own, str) and own.isdecimal()
            return str(own) if isinstance(value, str) else int(own[:18]) if is_number else own
        if isinstance(value, str) and (value := self.bindings.applied(value)) is None:
            raise _Conflict
        return value

    def call(self, other: Call) -> Call | None:
        try:
            return Call(other.tool, self.applied(other.arguments), other.cwd)
        except _Conflict:
            return None


def edited(failed: Call, worked: Call, now: Call) -> Call | None:
    values = Values(failed, now)
    if worked.tool != failed.tool:
        return values.call(Call(worked.tool, worked.arguments, now.cwd))
    try:
        return Call(
            now.tool, _merged(failed.arguments, worked.arguments, now.arguments, values, _DEEPEST), now.cwd
        )
    except _Conflict:
        return None


def _merged(
    old: Mapping[str, Any], new: Mapping[str, Any], now: Mapping[str, Any], values: Values, depth: int
) -> dict[str, Any]:
    merged = {
        name: value for name, value in now.items() if name in new or name not in old or INCIDENTAL.match(name)
    }
    for name, value in new.items():
        if name not in old:
            given = merged.get(name)
            both = isinstance(value, Mapping) and isinstance(given, Mapping)
            merged[name] = (
                {**values.applied(value), **merged[name]} if both else merged.get(name, values.applied(value))
            )
        elif spelling({name: value}) != spelling({name: old[name]}) and not is_content(name, old[name]):
            if name not in now or not depth:
                raise _Conflict
            merged[name] = _changed(old[name], value, now[name], values, depth - 1)
    return merged


def _changed(old: Any, new: Any, now: Any, values: Values, depth: int) -> Any:
    if now == old:
        return new
    if all(isinstance(each, Mapping) for each in (old, new, now)):
        return _merged(old, new, now, values, depth)
    if type(old) is not type(now):
        raise _Conflict
    if isinstance(old, list) and isinstance(new, list) and old and len(old) == len(new) and depth:
        return [_changed(old[0], new[0], item, values, depth - 1) for item in now]
    if isinstance(old, str) and isinstance(new, list):
        separator = next((sign for sign in (", ", ",", " ") if old.split(sign) == new), None)
        return now.split(separator) if separator else _retyped(old, new, values)
    if isinstance(old, list) and isinstance(new, str):
        separator = next((sign for sign in (",", ", ", " ") if sign.join(map(str, old)) == new), None)
        return separator.join(map(str, now)) if separator else _retyped(old, new, values)
    if type(old) is not type(new):
        return _retyped(old, new, values)
    text = rewrite(str(old), str(new), str(now)) if type(old) in (str, int, float) else None
    # A query's parameters were compared one by one, and one did not fit.
    if text is None and isinstance(old, str) and "?" not in old and (text := values.applied(new)) == new:
        text = None
    if text is None:
        raise _Conflict
    return text if isinstance(old, str) else new


def _retyped(old: Any, new: Any, values: Values) -> Any:
    """This call has another value than `old`, so what stood for `old` cannot stand for it too."""
    if type(new) is int and isinstance(old, str) and squeezed(old) == str(new):
        digits = values.applied(str(new))
        retyped = int(digits[:18]) if digits.isdecimal() else new
    else:
        retyped = values.applied(new)
    if retyped == new:
        raise _Conflict
    return retyped


def without_own_values(failed: Call, worked: Call, *, any_text: bool = False) -> Call:
    """The prose, addresses and ids that the cure brought in were its own task's, and become `<name>`."""
    given = [str(leaf.value) for leaf in list(leaves(failed.arguments))[:200]]

    def blanked(name: str, value: Any, depth: int) -> Any:
        if isinstance(value, Mapping) and depth:
            return {inner: blanked(inner, item, depth - 1) for inner, item in value.items()}
        if isinstance(value, list) and depth:
            return [blanked(name, item, depth - 1) for item in value]
        if type(value) not in (str, int) or str(value) in given:
            return value
        rest = str(value)
        for known in given:
            rest = re.sub(re.escape(known), "", rest, flags=re.I) if 2 < len(known) < 300 else rest
        is_text = isinstance(value, str) and (any_text or not is_name(rest or "-"))
        is_new = not any(
            found in known or found in squeezed(known)
            for known in given
            for found in re.findall(r"\d{5,}|\S+@\S+", rest)
        )
        return f"<{name}>" if is_text or (_PERSONAL.search(rest) and is_new) else value

    return Call(worked.tool, blanked("", worked.arguments, _DEEPEST), worked.cwd)
