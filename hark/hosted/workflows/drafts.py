"""Reads a workflow.toml past its mistakes, so that one does not hide the next.

What cannot be read gives way to a stand-in, which is only ever checked and never run.
"""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hark.hosted.tools.tables import IDENTIFIER, Mistake, is_unknown
from hark.hosted.workflows.format import Manifest

_Path = tuple[str | int, ...]

_TOOL = {"description": "-", "files": "list"}
_STEP = {"id": "_", "tool": "-"}
# The parts that are read one by one, by the table or list that holds them.
_PARTS: dict[_Path, dict[str, Any]] = {
    ("environments",): {},
    ("tools",): _TOOL,
    ("mcp",): {"command": ["-"], "tools": ["-"]},
    ("procedure", "steps"): _STEP,
    ("procedure", "findings"): {"kind": "-", "summary": "-"},
    ("examples",): {"task": "-"},
}
# A key that is not here is simply left out.
_STAND_INS: dict[str | int, Any] = {
    "format": 1,
    **dict.fromkeys(("name", "description", "kind", "task"), "unread"),
    "environments": {"unread": {}},
    "tools": {"unread": _TOOL},
    "mcp": {"unread": _PARTS["mcp",]},
    "steps": [_STEP],
}
# No other check reads these, so a part with one of them wrong can still be checked.
_ASIDE = re.compile(
    "description|seconds|rows|failures|private|hosts|include|ok_output|ok_exit_codes|target|default_target"
    "|revision|revision_files|secrets|extract|limit|optional|kind|task|expect"
)
# The names that each kind of part declares. An environment's adapter has tools.
_DECLARES = {
    "environments": ("environment", "tool"),
    "tools": ("tool",),
    "mcp": ("tool",),
    "procedure": ("earlier step",),
}


@dataclass
class Draft:
    manifest: Manifest = field(init=False)
    mistakes: list[Mistake] = field(default_factory=list)
    # The keys that have a stand-in.
    unread: set[str] = field(default_factory=set)
    # The kinds of name, such as "tool", of which some may be among what was not read.
    unsure: set[str] = field(default_factory=set)

    def is_read(self, key: str) -> bool:
        return not any(_is_under(key, each) for each in self.unread)

    def is_sound(self, key: str) -> bool:
        return self.is_read(key) and not any(_is_under(each, key) for each, _ in self.mistakes)

    def is_independent(self, mistake: Mistake) -> bool:
        """False for what may only follow from a mistake that is already known."""
        key, message = mistake
        return self.is_read(key) and not any(is_unknown(message, what) for what in self.unsure)


def read_draft(document: dict[str, Any]) -> Draft:
    """Changes `document`."""
    draft = Draft()
    mistakes: dict[str, str] = {}
    while True:
        try:
            draft.manifest = Manifest.model_validate(document)
        except ValidationError as refused:
            errors = {_place(document, error): error for error in reversed(refused.errors())}
        else:
            draft.mistakes = list(mistakes.items())
            return draft
        for path, error in reversed(errors.items()):
            mistakes.setdefault(_key(path), error["msg"])
        # A misspelt key goes first, since it may be the one that is missing.
        strangers = {path: error["ctx"]["meant"] for path, error in errors.items() if "meant" in error["ctx"]}
        for path, meant in strangers.items():
            table = _at(document, path[:-1])
            value = table.pop(path[-1])
            if meant:
                table.setdefault(meant, value)
        replaced: list[_Path] = []
        for path, error in () if strangers else errors.items():
            if not any(path[: len(each)] == each for each in replaced):
                misnamed = error["loc"][len(path) :] == ("[key]",)
                replaced.append(_stand_in(draft, document, path, misnamed=misnamed))


def _stand_in(draft: Draft, document: dict[str, Any], path: _Path, *, misnamed: bool) -> _Path:
    """Replaces as little around `path` as will do, and says what."""
    holder = next((each for each in _PARTS if path[: len(each)] == each and path != each), None)
    if holder is None:
        path = path[: 2 if path[0] == "procedure" else 1]
        if path in _PARTS and path[-1] != "findings":
            draft.unsure.update(_DECLARES.get(str(path[0]), ()))
        return _replace(draft, document, path)
    part, inside = path[: len(holder) + 1], path[len(holder) + 1 :]
    if inside and _ASIDE.fullmatch(str(inside[0])):
        return _replace(draft, document, (*part, inside[0]))
    parts, name = _at(document, holder), part[-1]
    stand_in = deepcopy(_PARTS[holder])
    # What refers to a tool or a step by name can still be checked.
    keeps_its_names = holder in (("tools",), ("procedure", "findings"), ("examples",))
    own_id = parts[name].get("id") if "id" in stand_in and isinstance(parts[name], dict) else None
    if isinstance(own_id, str) and re.fullmatch(IDENTIFIER, own_id):
        stand_in["id"], keeps_its_names = own_id, True
    if misnamed and not inside:
        del parts[name]
        name, keeps_its_names = f"unread{len(draft.unread)}", False
    if not keeps_its_names:
        draft.unsure.update(_DECLARES[str(holder[0])])
    if holder == ("mcp",):
        stand_in["tools"] = [f"unread{len(draft.unread)}_"]
    parts[name] = stand_in
    draft.unread |= {_key(part), _key((*holder, name))}
    return part


def _replace(draft: Draft, document: dict[str, Any], path: _Path) -> _Path:
    table = _at(document, path[:-1])
    table.pop(path[-1], None)
    if path[-1] in _STAND_INS:
        table[path[-1]] = deepcopy(_STAND_INS[path[-1]])
    draft.unread.add(_key(path))
    return path


def _place(document: dict[str, Any], error: ErrorDetails) -> _Path:
    """The error's place in the file, without what pydantic adds to it for each type that it tried."""
    value: Any = document
    for depth, step in enumerate(error["loc"]):
        places = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        if step not in places:
            return error["loc"][: depth + ("missing" in error["ctx"])]
        value = value[step]
    return error["loc"]


def _at(document: dict[str, Any], path: _Path) -> Any:
    value: Any = document
    for step in path:
        value = value[step]
    return value


def _key(path: _Path) -> str:
    return ".".join(map(str, path))


def _is_under(key: str, outer: str) -> bool:
    return f"{key}.".startswith(f"{outer}.")
