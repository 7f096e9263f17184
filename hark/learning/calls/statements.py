"""Reads the names in a SQL statement from sqlglot's tokens.

The tokenizer serves every dialect and statements that do not parse, in linear time and without recursion.
"""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from hark.learning.calls.arguments import vocabulary

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer

LOOKS_LIKE_SQL = re.compile(
    r"(?is)(?:[\s(]|--[^\n]{0,300}\n|/\*.{0,300}?\*/){0,40}+(?:select\s|with\s.{1,200}?\sas\s?\(|insert\s+into\s"
    r"|update\s+\S+\s+set\s|delete\s+from\s|explain\s|(?:show|describe|desc|pragma)\s"
    r"|(?:create|alter|drop)\s.{0,40}?(?:table|view|index|extension|function|schema)\s)"
)
_LONGEST = 16_000
_WORD = re.compile(r"[^\W\d][\w$]*(?:\s+\w+)*$")
_CATALOG = re.compile(r"information_schema\.|pg_|sqlite_(?:master|schema)$")
_LOOKUPS = frozenset({"show", "describe", "desc", "pragma"})
_WRITES = frozenset({"insert", "update", "delete", "create", "alter", "drop"})
_BEFORE_TABLE = frozenset({"from", "join", "into", "update", "table", "view", "extension"})
_CLAUSES = frozenset(
    {"where", "group by", "order by", "having", "limit", "select", "set", "values", "window"}
)
_KEYWORDS = vocabulary(
    "from join into table view extension on using as and or not in is null like ilike between exists case "
    "when then else end distinct all any some union intersect except inner outer left right full cross "
    "natural lateral only asc offset fetch with recursive over true false interval if explain analyze "
    "returning for nulls by filter"
)
_RESERVED = _CLAUSES | _WRITES | _LOOKUPS | _KEYWORDS


class Token(NamedTuple):
    text: str  # lower case, unless it was quoted
    is_name: bool
    start: int
    end: int


class Column(NamedTuple):
    name: str
    # The tables that it could belong to.
    tables: tuple[str, ...]
    written: str
    place: int  # of its last token


@dataclass(frozen=True)
class Statement:
    verb: str
    tokens: tuple[Token, ...]
    # (what is done to it, table)
    tables: tuple[tuple[str, str], ...]
    columns: tuple[Column, ...]
    functions: tuple[str, ...]

    @property
    def table_names(self) -> set[str]:
        return {table.rpartition(".")[2] for _, table in self.tables}

    @property
    def column_names(self) -> set[str]:
        return {column.name for column in self.columns}

    @property
    def content(self) -> set[str]:
        """Its names and literals: what makes it this question and not another."""
        return {token.text for token in self.tokens if token.is_name or token.text[:1] in "'0123456789"}

    @property
    def is_lookup(self) -> bool:
        """It asks what exists."""
        return self.verb in _LOOKUPS or any(_CATALOG.match(table) for _, table in self.tables)


@dataclass
class _Level:
    """One pair of parentheses. Only a query's own list of tables is new."""

    tables: list[str] = field(default_factory=list)
    is_query: bool = False
    in_from: bool = False


@lru_cache(maxsize=256)
def parse(text: str) -> Statement | None:
    tokens = _tokenize(text) if len(text) <= _LONGEST else ()
    if not tokens:
        return None
    verb = next((token.text for token in tokens if token.text in (*_WRITES, *_LOOKUPS, "select")), "select")
    walk = _Walk(tokens, verb)
    walk.run()
    return walk.statement()


class _Walk:
    def __init__(self, tokens: tuple[Token, ...], verb: str) -> None:
        self.tokens, self.verb = tokens, verb
        self.levels = [_Level(is_query=True)]
        self.tables: list[str] = []
        self.names: list[tuple[list[str], str, int]] = []
        self.functions: list[str] = []
        # Each name that the statement itself defines, with the tables that it stands for.
        self.aliases: dict[str, set[str]] = {}

    def text(self, place: int) -> str:
        return self.tokens[place].text if 0 <= place < len(self.tokens) else ""

    def is_name(self, place: int) -> bool:
        return 0 <= place < len(self.tokens) and self.tokens[place].is_name

    def run(self) -> None:
        place = 0
        while place < len(self.tokens):
            if self.is_name(place):
                place = self._name(place)
            else:
                self._keyword(self.text(place))
                place += 1

    def _keyword(self, text: str) -> None:
        level = self.levels[-1]
        if text == "(":
            self.levels.append(_Level(level.tables))
        elif text == ")" and len(self.levels) > 1:
            self.levels.pop()
        elif text == "select":
            self.levels[-1] = _Level(is_query=True)
        elif text == "from" or text in _CLAUSES:
            level.in_from = text == "from" and level.is_query

    def _name(self, start: int) -> int:
        end = start + 1
        while self.text(end) == "." and (self.is_name(end + 1) or self.text(end + 1) == "*"):
            end += 2
        name = "".join(token.text for token in self.tokens[start:end])
        before, level = self.text(start - 1), self.levels[-1]
        if self._is_table_position(start) and (self.text(end) != "(" or before not in ("from", "join", ",")):
            self.tables.append(name)
            level.tables.append(name)
            alias = end + (self.text(end) == "as")
            if self.is_name(alias):
                self.aliases.setdefault(self.text(alias), set()).add(name)
                return alias + 1
        elif (
            before in ("as", ")")
            or self.is_name(start - 1)
            or (self.text(end), self.text(end + 1)) == ("as", "(")
        ):
            self.aliases.setdefault(name, set()).add("")
        elif self.text(end) == "(":
            self.functions.append(name)
        elif before != "::" and not name.endswith("*"):
            self.names.append((level.tables, name, end - 1))
        return end

    def _is_table_position(self, place: int) -> bool:
        before, level = self.text(place - 1), self.levels[-1]
        if before == "from":
            return level.in_from and self.text(place - 2) != "distinct"
        if before == "exists":
            return self.verb == "create"
        return (
            before in _BEFORE_TABLE
            or (before == "," and level.in_from)
            or (place == 1 and before in _LOOKUPS)
        )

    def statement(self) -> Statement:
        tables = [
            table
            for table in dict.fromkeys(self.tables)
            if table not in self.aliases or self.aliases[table] == {table}
        ]
        known, columns = set(tables), []
        for scope, written, place in (
            self.names[:200] if self.verb not in ("create", "alter", *_LOOKUPS) else ()
        ):
            qualifier, _, column = written.rpartition(".")
            owners = self.aliases.get(qualifier, {qualifier}) if qualifier else set(scope[:20])
            is_own = not qualifier and column in self.aliases
            if owners and owners <= known and not is_own and (len(owners) == 1 or not qualifier):
                columns.append(Column(column, tuple(sorted(owners)), written, place))
        return Statement(
            self.verb,
            self.tokens,
            tuple((self.verb if place == 0 else "select", table) for place, table in enumerate(tables)),
            tuple(columns),
            tuple(dict.fromkeys(self.functions)),
        )


def _tokenize(text: str) -> tuple[Token, ...]:
    from sqlglot import TokenType
    from sqlglot.errors import TokenError

    try:
        found = _tokenizer()().tokenize(text)
    except TokenError:
        return ()
    tokens = []
    for token in found:
        if token.token_type is TokenType.IDENTIFIER and text[token.start] == "`" and "." in token.text:
            # BigQuery quotes a whole path at once: `project.dataset.table`.
            start = token.start + 1
            parts = re.finditer(r"\.|[^.]+", token.text)
            tokens += [
                Token(part[0], part[0] != ".", start + part.start(), start + part.end()) for part in parts
            ]
            continue
        if token.token_type is TokenType.IDENTIFIER:
            word, is_name = token.text, True
        elif token.token_type is TokenType.STRING:
            word, is_name = f"'{token.text}'", False
        else:
            word = token.text.lower()
            is_name = word not in _RESERVED and " " not in word and _WORD.match(word) is not None
            is_name &= not (word == "top" and re.match(r"\s*[\d(]", text[token.end + 1 : token.end + 9]))
        tokens.append(Token(word, is_name, token.start, token.end + 1))
    return tuple(tokens)


@cache
def _tokenizer() -> "type[Tokenizer]":
    from sqlglot.tokens import Tokenizer

    class AnyDialect(Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012
        # By default, whatever follows SHOW or EXPLAIN is one token.
        COMMANDS = set()  # noqa: RUF012

    return AnyDialect
