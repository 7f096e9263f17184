"""SQL as a tree of tokens.

Recorded statements are often not valid SQL (`interval $1`), and must reach the planner otherwise unchanged,
so they are never parsed and printed again. Comments are dropped here, since they carry users' data.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

HIDDEN = "$?"
_DEEPEST = 100
_LETTER = r"A-Za-z_\x80-\U0010ffff"
# An unclosed string runs to the end of the text, so that a truncated statement leaks nothing.
_TOKEN = re.compile(
    rf"""(?P<space>\s+|--[^\n\r]*)
    |(?P<comment>/\*)
    |(?P<string>[eE]'(?:[^'\\]|\\.?|'')*+'?|(?:[bBxXnN]|[uU]&)?'(?:[^']|'')*+'?
        |(?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?:(?P=tag)|\Z))
    |(?P<quoted>(?:[uU]&)?"(?:[^"]|"")++")
    |(?P<parameter>\$(?:[0-9]+|\?))
    |(?P<number>(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9]+)(?:[eE][-+][0-9]+|\w*))
    |(?P<word>[{_LETTER}][{_LETTER}0-9$]*)
    |(?P<operator>(?:(?!--|/\*)[-+*/<>=~!@\#%^&|`?])+)
    |(?P<mark>:::?|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]"}
# The reserved words that people name things with.
_RESERVED = re.compile(
    "all|check|column|default|desc|end|from|group|limit|offset|order|primary|select|table|to|user|when|window"
)


@dataclass(frozen=True, slots=True)
class Token:
    """A group's text is its opening bracket."""

    kind: str
    text: str
    items: tuple["Token", ...] = ()
    spaced: bool = True

    @property
    def word(self) -> str:
        """The keyword that this may be, in lower case."""
        return self.text.lower() if self.kind == "word" else ""

    @property
    def name(self) -> str:
        """The catalogue name that this may be."""
        if self.kind == "quoted":
            return self.text[self.text.index('"') + 1 : -1].replace('""', '"')
        # Postgres folds only ASCII letters.
        return self.text.encode(errors="replace").lower().decode() if self.kind == "word" else ""

    @property
    def is_value(self) -> bool:
        return self.kind in ("string", "number", "parameter")


Tokens = Sequence[Token]


def read(text: str) -> tuple[Token, ...]:
    """Any text can be read. Brackets left open are closed, and nothing past a depth of 100 is kept."""
    levels: list[list[Token]] = [[]]
    openers: list[Token] = []

    def close() -> None:
        items = tuple(levels.pop())
        levels[-1].append(replace(openers.pop(), kind="group", items=items))

    for token in _scan(text):
        if token.text in _CLOSERS:
            if len(openers) == _DEEPEST:
                levels[-1].append(token)
                break
            openers.append(token)
            levels.append([])
        elif openers and token.text == _CLOSERS[openers[-1].text]:
            close()
        else:
            levels[-1].append(token)
    while openers:
        close()
    return tuple(levels[0])


def _scan(text: str) -> Iterator[Token]:
    position, spaced = 0, False
    while match := _TOKEN.match(text, position):
        kind, position = match.lastgroup or "mark", match.end()
        if kind == "comment":
            position = _end_of_comment(text, position)
        elif kind != "space":
            yield Token(kind, match.group(), spaced=spaced)
        spaced = kind in ("space", "comment")


def _end_of_comment(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge.group() == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(text)


def flatten(tokens: Tokens) -> Iterator[Token]:
    """Every token in order, with brackets as marks."""
    for token in tokens:
        if token.kind == "group":
            yield Token("mark", token.text, spaced=token.spaced)
            yield from flatten(token.items)
            yield Token("mark", _CLOSERS[token.text], spaced=False)
        else:
            yield token


def show(tokens: Tokens) -> str:
    """The text on one line, with no literal in it."""
    return "".join(
        " " * token.spaced + (HIDDEN if token.kind in ("string", "number") else token.text)
        for token in flatten(tokens)
    ).strip()


def mask(text: str, longest: int = 400) -> str:
    shown = show(read(text))
    return shown if len(shown) <= longest else f"{shown[: longest // 2]} … {shown[-longest // 2 :]}"


def split(tokens: Tokens, separator: str) -> list[list[Token]]:
    """Split at a keyword or a mark, outside brackets."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if separator in (token.word, token.text):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def find(tokens: Tokens, *words: str, start: int = 0) -> int:
    """Where the first of these keywords is, outside brackets, or the end."""
    for position in range(start, len(tokens)):
        before = tokens[position - 1] if position else None
        # Not a column such as t.from, nor the end of IS DISTINCT FROM.
        is_clause = before is None or (before.text != "." and before.word != "distinct")
        if tokens[position].word in words and is_clause:
            return position
    return len(tokens)


def unwrap(tokens: Tokens) -> Tokens:
    while len(tokens) == 1 and tokens[0].kind == "group" and tokens[0].text == "(":
        tokens = tokens[0].items
    return tokens


def spell(*parts: str) -> str:
    """A dotted name as SQL writes it."""
    return ".".join(
        part
        if re.fullmatch("[a-z_][a-z0-9_]*", part) and not _RESERVED.fullmatch(part)
        else '"' + part.replace('"', '""') + '"'
        for part in parts
    )


def names(text: str) -> list[tuple[str, ...]]:
    """The parts of each name in a list such as `public.orders, "Sales"."Items"`."""
    found = (tuple(token.name for token in name if token.name) for name in split(read(text), ","))
    return [parts for parts in found if parts]
