"""What a recorded statement is about, and a form of it that a read-only role can have planned."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from hark import ToolError

from .catalogue import Name
from .tokens import Token, Tokens, find, flatten, read, split, unwrap

_VERBS = ("select", "update", "delete", "insert", "merge", "table", "values")
_BEFORE_TABLE = ("from", "join", "update", "into", "using", "table")
_AFTER_TABLES = ("where", "group", "order", "having", "limit", "select", "set", "returning", "window")
_TYPES = (
    "interval", "date", "timestamp", "timestamptz", "time", "timetz", "uuid", "json", "jsonb", "numeric",
    "decimal", "text", "varchar", "inet", "cidr", "boolean", "bool", "int", "integer", "bigint", "bytea",
)  # fmt: skip


def body(text: str) -> Tokens:
    """The statement, without a final semicolon or the PREPARE that it was recorded under."""
    tokens: Tokens = read(text)
    while tokens and tokens[-1].text == ";":
        tokens = tokens[:-1]
    if tokens and tokens[0].word == "prepare":
        return tokens[find(tokens, "as") + 1 :]
    return tokens


def kind(tokens: Tokens) -> str | None:
    """None for a utility statement, which has no plan and may hold a password."""
    if not tokens:
        return None
    if tokens[0].kind == "group":
        return kind(tokens[0].items)
    position = find(tokens, *_VERBS) if tokens[0].word == "with" else 0
    return tokens[position].word if position < len(tokens) and tokens[position].word in _VERBS else None


def table_names(tokens: Tokens, *, expected: bool = False) -> Iterator[Name]:
    """Every name in a place where a table may stand."""
    listing = False
    for position, token in enumerate(tokens):
        if token.kind == "group":
            is_join = expected and kind(token.items) is None
            # EXTRACT(day FROM x) and its kin hold no table.
            if is_join or not position or tokens[position - 1].word not in ("extract", "substring", "trim"):
                yield from table_names(token.items, expected=is_join)
        elif expected and token.word in ("only", "lateral"):
            continue
        elif expected and token.name and token.word not in _AFTER_TABLES:
            yield _dotted(tokens, position)
        opens = token.word in _BEFORE_TABLE and find(tokens, token.word, start=position) == position
        listing = opens or (listing and token.word not in _AFTER_TABLES)
        expected = opens or (listing and token.text == ",")


def _dotted(tokens: Tokens, position: int) -> Name:
    parts = [tokens[position].name]
    while position + 2 < len(tokens) and tokens[position + 1].text == ".":
        position += 2
        parts.append(tokens[position].name)
    return tuple(parts)


def filter_names(tokens: Tokens) -> list[str]:
    """The names in the clauses that choose and order rows."""
    found: dict[str, None] = {}
    choosing = False
    for token in flatten(tokens):
        if token.word in ("where", "on", "using", "by"):
            choosing = True
        elif token.word in ("select", "join", "returning", "set"):
            choosing = False
        elif choosing and token.name:
            found[token.name] = None
    return list(found)


def as_query(tokens: Tokens) -> list[Token]:
    """A write or a locking read becomes the SELECT of the same rows, which needs no write privilege."""
    if kind(tokens) is None or _has_stray_mark(tokens):
        raise ToolError("Only a single query, insert, update, delete or merge is planned.", kind="invalid")
    return _reading(tokens)


def _has_stray_mark(tokens: Tokens) -> bool:
    return any(
        _has_stray_mark(token.items)
        or (token.kind == "mark" and token.text not in (",", ".", "::", ":::", ":"))
        for token in tokens
    )


def _reading(tokens: Tokens) -> list[Token]:
    tokens = [
        replace(token, items=tuple(_reading(token.items))) if token.items else token for token in tokens
    ]
    verb = kind(tokens)
    start = find(tokens, verb or "")
    if verb is None or start == len(tokens):
        return list(tokens)
    returning = find(tokens, "returning")
    head, rest = list(tokens[:start]), tokens[start + 1 : returning]
    select = [*head, *read("SELECT"), *(tokens[returning + 1 :] or read("NULL")), *read("FROM")]
    where = find(rest, "where")
    if verb == "update":
        others = rest[find(rest, "from") + 1 : where]
        return [*select, *rest[: find(rest, "set")], *(read(",") if others else ()), *others, *rest[where:]]
    if verb == "delete":
        using = min(find(rest, "using"), where)
        return [
            *select,
            *rest[1:using],
            *(read(",") if using < where else ()),
            *rest[using + (using < where) :],
        ]
    if verb == "merge":
        using = find(rest, "using")
        return [
            *select,
            *rest[1:using],
            *read("JOIN"),
            *rest[using + 1 : _pair(rest, "when", ("matched", "not"))],
        ]
    if verb == "insert":
        return [*head, *_inserted_rows(rest)]
    return list(tokens[: _pair(tokens, "for", ("update", "share", "no", "key"))])


def _inserted_rows(rest: Tokens) -> Tokens:
    rest = rest[: _pair(rest, "on", ("conflict",))]
    source = rest[find(rest, "select", "with", "table") :] or unwrap(rest[-1:])
    return _reading(source) if kind(source) in ("select", "table") else read("SELECT NULL")


def _pair(tokens: Tokens, first: str, seconds: tuple[str, ...]) -> int:
    pairs = (
        at for at in range(len(tokens) - 1) if tokens[at].word == first and tokens[at + 1].word in seconds
    )
    return next(pairs, len(tokens))


def mend_constants(tokens: Tokens) -> list[Token]:
    """Undo what normalising does to syntax that takes only a literal: `interval $1`, `EXTRACT($1 FROM x)`."""
    mended: list[Token] = []
    for token in tokens:
        last = [each.word for each in mended[-4:]]
        if token.kind == "group":
            items = mend_constants(token.items)
            if last[-1:] == ["extract"] and len(items) > 2 and items[0].is_value and items[1].word == "from":
                mended[-1:] = read('pg_catalog."extract"')
                items[1:2] = read(",")
            mended.append(replace(token, items=tuple(items)))
        elif token.kind in ("parameter", "string") and (length := _type_length(last)):
            mended[-length:] = [token, *read("::"), *mended[-length:]]
        else:
            mended.append(token)
    return mended


def _type_length(words: list[str]) -> int:
    if words[-3:] in (["with", "time", "zone"], ["without", "time", "zone"]):
        return 4
    return int(bool(words) and words[-1] in _TYPES)


def parameterised(tokens: Tokens, casts: Mapping[int, str]) -> tuple[str, dict[int, int]]:
    """The text to send, and each parameter's offset in it. No string literal is sent.

    Parameters are numbered afresh, since the server refuses a gap and rewriting may leave one.
    """
    numbers: dict[object, int] = {}
    offsets: dict[int, int] = {}
    text = ""
    for position, token in enumerate(flatten(tokens)):
        piece = token.text
        if token.kind in ("parameter", "string"):
            number = numbers.setdefault(piece if piece[1:].isdigit() else position, len(numbers) + 1)
            offsets[len(text)] = number
            piece = f"${number}::{casts[number]}" if number in casts else f"${number}"
        text += f"{piece} "
    return text, offsets


def without_grouping(tokens: Tokens) -> list[Token] | None:
    """Just the rows that a grouped query reads, for when its constants no longer match across clauses."""
    start, group = find(tokens, "select"), find(tokens, "group", start=find(tokens, "from"))
    if group == len(tokens) or len(split(tokens, "select")) != 2:
        return None
    return [*tokens[:start], *read("SELECT count(*)"), *tokens[find(tokens, "from", start=start) : group]]
