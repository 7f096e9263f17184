"""What a task names. The task is only compared with names; it never becomes SQL."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .catalogue import Name
from .evidence import Listing, Statement
from .listing import other_tables
from .tokens import names

_LONGEST_NAME = 8
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_AS_A_TABLE = re.compile(r"(\w+) table\b|(?:\btable |\b(?:FROM|JOIN|UPDATE) |\w\.|[`\"])(\w+)|\b(\w+_\w+)")
# Not "since the update", nor "after removing the cache".
_VERBS = {
    "delete": r"(?<!after )(?<!since )\b(?:delet(?:es?|ing|ions?)|removing|purging)\b",
    "update": r"(?<!after )(?<!since )\bupdating\b|\b(?-i:UPDATE)\b|\bupdates (?:to|of|on)\b",
    "insert": r"(?<!after )(?<!since )\binsert(?:s|ing)?\b",
}
# Everyday phrases that hold a common table's name.
_IDIOMS = re.compile(
    r"\border by\b|\bin order to\b|\borders? of magnitude\b"
    r"|\b(?:user|customer|client)s? (?:are |have |keep )?(?:report|say|said|complain|tell|notic)\w*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mentions:
    """What a task names. Tables and columns are keys, each with its length in words."""

    statement_ids: frozenset[str]
    tables: Mapping[str, int]
    columns: Mapping[str, int]
    # Every word and run of words, as keys.
    phrases: frozenset[str]
    # A table is named as one, as in "the orders table", and not by a word that resembles it.
    is_exact: bool
    # The kinds of statement that it speaks of.
    verbs: frozenset[str]

    def tables_in(self, statement: Statement) -> int:
        return sum(
            self.tables.get(each, 0) for each in {key(name[-1]) for name in names(statement["tables"])}
        )

    def columns_in(self, statement: Statement) -> set[str]:
        return {key(name[-1]) for name in names(statement["filter_columns"])} & self.columns.keys()

    def echoes(self, statement: Statement) -> int:
        """How many parts of its names the task uses, like "orders" for shop_order."""
        own = (name[-1] for name in (*names(statement["tables"]), *names(statement["filter_columns"])))
        parts = {key(word) for name in own for word in _words(_HUMP.sub(" ", name)) if len(word) > 3}
        return len(parts & self.phrases)

    def alludes_to(self, statement: Statement) -> bool:
        """A "customer lookup" may be one by customer_id, in another table."""
        parts = {key(word) for word in _words(_HUMP.sub(" ", statement["filter_columns"]))}
        return bool(parts & self.tables.keys())

    def names_schema(self, table: Name) -> bool:
        return key(table[0]) in self.phrases


def key(text: str) -> str:
    """The same for `order_items`, `OrderItems` and "order item"."""
    joined = "".join(_words(text))
    stem = re.sub(r"(?<=[sxzh])es?$", "", re.sub(r"(?:ies?|y)$", "i", joined))
    return stem.rstrip("s") or joined


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"['\u2019]s\b", "", text.casefold()))


def mentions(task: str, listings: Iterable[Listing]) -> Mentions:
    """The longest name wins, so "customer id" names a column and not the table customers."""
    spellings: set[str] = set()
    columns: set[str] = set()
    ids: set[str] = set()
    for listing in listings:
        spellings |= {name[-1] for name in other_tables(listing)}
        for statement in listing["statements"]:
            spellings |= {name[-1] for name in names(statement["tables"])}
            columns |= {key(name[-1]) for name in names(statement["filter_columns"])}
            ids.add(statement["statement_id"])
    tables = set(map(key, spellings))
    # An identifier in the task is matched whole: `order_notes` does not name the table orders.
    words = re.findall(r"\w+", re.sub(r"['\u2019]s\b", "", _IDIOMS.sub(" ", task)))
    named_tables: dict[str, int] = {}
    named_columns: dict[str, int] = {}
    phrases: set[str] = set()
    taken = 0
    for start in range(len(words)):
        for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
            text = " ".join(words[start:end])
            phrases.add(phrase := key(text))
            if start >= taken and (phrase in tables or phrase in columns):
                (named_tables if phrase in tables else named_columns)[phrase] = len(_words(text))
                taken = end
    if not named_tables:
        # On its own, a word such as "time" or "status" may be just a word.
        named_columns = {
            name: length
            for name, length in named_columns.items()
            if length > 1 or not name.isalpha() or f"by{name}" in phrases
        }
    named_ids = frozenset(each for each in ids if each.lstrip("-") in words)
    is_exact = any(key("".join(name)) in named_tables for name in _AS_A_TABLE.findall(task))
    verbs = frozenset(verb for verb, pattern in _VERBS.items() if re.search(pattern, task, re.IGNORECASE))
    return Mentions(named_ids, named_tables, named_columns, frozenset(phrases), is_exact, verbs)
