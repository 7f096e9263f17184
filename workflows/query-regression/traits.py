"""What a statement's text says that its plan does not keep."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from . import statements
from .catalogue import Name
from .tokens import Tokens, find, names, show, spell, split

_DIRECTIONS = ("asc", "desc", "nulls", "first", "last")


@dataclass(frozen=True)
class SortKey:
    # The column, after its table or alias if that is written.
    name: Name
    direction: str = ""

    @property
    def spelled(self) -> str:
        return f"{spell(self.name[-1])} {self.direction}".strip()


def _levels(tokens: Tokens) -> Iterator[Tokens]:
    yield tokens
    for token in tokens:
        if token.items:
            yield from _levels(token.items)


def _column(tokens: Tokens) -> Name | None:
    is_dotted = all(each.name for each in tokens[::2]) and all(each.text == "." for each in tokens[1::2])
    return names(show(tokens))[0] if tokens and is_dotted else None


def has_offset(tokens: Tokens) -> bool:
    return any(find(level, "offset") < len(level) for level in _levels(tokens))


def limited_orders(tokens: Tokens) -> Iterator[list[SortKey]]:
    """Each ORDER BY of plain columns that has a LIMIT, and each min or max, which amounts to one."""
    for level in _levels(tokens):
        start = find(level, "order")
        if find(level, "limit", "fetch", start=start) < len(level):
            clause = level[start + 2 : find(level, "limit", "fetch", "offset", "for", start=start)]
            keys = [_sort_key(part) for part in split(clause, ",")]
            if all(keys):
                yield [key for key in keys if key]
        for function, argument in pairwise(level):
            if function.word in ("min", "max") and (column := _column(argument.items)):
                yield [SortKey(column)]


def _sort_key(tokens: Tokens) -> SortKey | None:
    end = find(tokens, *_DIRECTIONS, start=1)
    column = _column(tokens[:end])
    return (
        SortKey(column, show([each for each in tokens[end:] if each.word != "asc"]).upper())
        if column
        else None
    )


def as_not_exists(tokens: Tokens) -> str | None:
    """The first `x NOT IN (SELECT ...)` or `x <> ALL (SELECT ...)`, rewritten. None if there is none."""
    for level in _levels(tokens):
        for at in range(1, len(level) - 2):
            operator = (level[at].word or level[at].text, level[at + 1].word)
            subquery = level[at + 2].items
            if operator in (("not", "in"), ("<>", "all"), ("!=", "all")) and statements.kind(subquery):
                start = at - 1
                while start > 1 and level[start - 1].text == ".":
                    start -= 2
                before = level[start - 1] if start else None
                is_whole = before is None or before.word in ("where", "and", "or", "on", "having")
                if not (is_whole and _column(level[start:at])):
                    return "NOT EXISTS (SELECT * FROM … WHERE … = …)"
                # Wrapped, so that the subquery's tables cannot capture the outer column's name.
                return (
                    f"NOT EXISTS (SELECT * FROM ({show(subquery)}) AS listed (listed_key) "
                    f"WHERE listed_key = {show(level[start:at])})"
                )
    return None


def written_table(tokens: Tokens) -> Name | None:
    """The table whose rows are deleted or updated, also in a WITH."""
    for level in _levels(tokens):
        if (verb := statements.kind(level)) in ("delete", "update", "merge"):
            return next(statements.table_names(level[find(level, verb or "") :]), None)
    return None
