"""What a call's arguments hold, whatever the tool."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hark.domain.values import canonical

# Arguments that say why or how long, and not what.
INCIDENTAL = re.compile(
    r"(?i)(?:description|justification|explanation|reason(?:ing)?|thoughts?|comment|summary"
    r"|time_?out\w*|yield\w*|max_?output\w*|(?:request|trace|call|correlation)_?id|idempotency_?key)$"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DEEPEST_PATH = 6


class Leaf(NamedTuple):
    """A scalar argument. List positions are left out of its path."""

    path: tuple[str, ...]
    value: Any

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""


def leaves(arguments: Mapping[str, Any]) -> Iterator[Leaf]:
    """In the order of sorted keys. An empty list or object is a leaf whose value is None."""
    pending: list[tuple[tuple[str, ...], Any]] = [((), arguments)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield Leaf(path, value)
        elif isinstance(value, Mapping) and value:
            parent = path[: _DEEPEST_PATH - 1]
            pending += [((*parent, str(name)), value[name]) for name in sorted(value, key=str, reverse=True)]
        elif isinstance(value, list | tuple) and value:
            pending += [(path, item) for item in reversed(value)]
        elif path:
            yield Leaf(path, None if isinstance(value, Mapping | list | tuple) else value)


def value_at(arguments: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    """None for what lies inside a list."""
    value: Any = arguments
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def spelling(arguments: Mapping[str, Any]) -> str:
    try:
        return canonical(arguments)
    except RecursionError:
        return canonical(list(leaves(arguments)))


def short_hash(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def is_name(value: object) -> bool:
    """A path, an id or a choice, as opposed to prose or a document."""
    return isinstance(value, str) and 0 < len(value) <= 300 and "\n" not in value and value.count(" ") < 3


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


def singular_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)}


def words(name: str) -> list[str]:
    """`deleteUser` and `delete_user` both give delete, user."""
    return [word.lower() for word in _WORD.findall(name[:300])]
