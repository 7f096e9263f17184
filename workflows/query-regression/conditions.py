"""Reads the conditions that a plan prints. Both engines bracket every operand, so no precedence is needed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from .evidence import Test
from .tokens import Token, Tokens, flatten, read, show, split, unwrap

_TESTS: dict[str, Test] = {
    "=": "equality",
    **dict.fromkeys(("in", "is"), "equality"),
    **dict.fromkeys(("<", "<=", ">", ">="), "range"),
    **dict.fromkeys(("~~", "~~*", "~", "~*", "^@", "like", "ilike"), "pattern"),
    **dict.fromkeys(("@>", "<@", "&&", "?", "?|", "?&", "@@", "@?"), "containment"),
}
_CASTS = ("::", ":::")
_TEXT_TYPES = ("character varying", "varchar", "text")


@dataclass(frozen=True)
class Source:
    """A table as a plan refers to it. With no alias, its columns are printed bare."""

    aliases: Collection[str]
    # Name to type.
    columns: Mapping[str, str]


@dataclass(frozen=True)
class Asked:
    column: str
    test: Test
    expression: str | None = None


def asked_of(source: Source, condition: str) -> list[Asked]:
    return list(dict.fromkeys(_asked(source, read(condition))))


def operand(source: Source, text: str, test: Test) -> Asked | None:
    """For a sort key or a join key."""
    tokens = [token for token in read(text) if token.word not in ("desc", "asc", "nulls", "first", "last")]
    return _operand(source, tokens, test)


def _asked(source: Source, tokens: Tokens) -> Iterator[Asked]:
    tokens = unwrap(tokens)
    if len(branches := split(tokens, "or")) > 1:
        found = [list(_asked(source, branch)) for branch in branches]
        # An index helps only if every branch has one.
        if all(found):
            yield from (asked for branch in found for asked in branch)
    elif len(parts := split(tokens, "and")) > 1:
        for part in parts:
            yield from _asked(source, part)
    elif asked := _comparison(source, tokens):
        yield asked


def _comparison(source: Source, tokens: Tokens) -> Asked | None:
    for position, token in enumerate(tokens):
        if test := _TESTS.get(token.word or token.text):
            left, right = tokens[:position], tokens[position + 1 :]
            if any(each.word in ("not", "distinct") for each in (*left[-1:], *right[:1])):
                return None
            if _columns(source, left) and _columns(source, right):
                return None
            # `$1 = ANY (tags)` tests the elements, which no index on the column holds.
            return _operand(source, left, test) or _operand(source, right, test)
    flag = _operand(source, tokens[1:] if tokens and tokens[0].word == "not" else tokens, "equality")
    return flag if flag and flag.expression is None else None


def _operand(source: Source, tokens: Tokens, test: Test) -> Asked | None:
    columns = _columns(source, tokens)
    if not columns:
        return None
    bare = unwrap(_unqualified(source, tokens))
    words = [token.name or token.text for token in flatten(bare) if token.text not in ("(", ")")]
    # varchar is compared as text, and its index serves all the same.
    relabelled = words[1:] == ["::", "text"] and source.columns[columns[0]].startswith(_TEXT_TYPES)
    return Asked(columns[0], test, None if len(words) == 1 or relabelled else show(_tidied(bare))[:200])


def _columns(source: Source, tokens: Tokens) -> list[str]:
    flat = [Token("mark", ""), Token("mark", ""), *flatten(tokens), Token("mark", "")]
    return [
        token.name
        for owner, before, token, after in zip(flat, flat[1:], flat[2:], flat[3:], strict=False)
        if token.name in source.columns
        and after.text not in ("(", ".")
        and (
            before.text == "." and owner.name in source.aliases
            if source.aliases
            else before.text not in _CASTS
        )
    ]


def _unqualified(source: Source, tokens: Tokens) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        if len(kept) > 1 and kept[-1].text == "." and kept[-2].name in source.aliases:
            kept[-2:] = [replace(token, spaced=kept[-2].spaced)]
        else:
            kept.append(replace(token, items=tuple(_unqualified(source, token.items))))
    return kept


def _tidied(tokens: Tokens) -> list[Token]:
    """`lower((email)::text)` as `lower(email::text)`."""
    tidy: list[Token] = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        is_call = bool(tidy and tidy[-1].name and not token.spaced)
        if (
            len(token.items) == 1
            and token.items[0].name
            and following
            and following.text in _CASTS
            and not is_call
        ):
            tidy.append(replace(token.items[0], spaced=token.spaced))
        else:
            tidy.append(replace(token, items=tuple(_tidied(token.items))))
    return tidy


def shape(tokens: Tokens) -> tuple[str, ...]:
    """An expression without its brackets and values, so that a plan's and an index's can be compared."""
    kept: list[str] = []
    in_value = False
    for token in flatten(tokens):
        in_value = token.is_value or (in_value and (token.text in _CASTS or token.kind == "word"))
        if token.word == "from":
            del kept[-1:]  # The field of an EXTRACT, which a recorded statement has lost.
        elif not in_value and token.text not in ("(", ")", ","):
            kept.append(token.name or token.text)
    return tuple(kept)
