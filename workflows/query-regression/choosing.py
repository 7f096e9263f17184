"""Which recorded statement a task is about. The task is only compared with names; it never becomes SQL."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hark import Finding

from .catalogue import Name
from .evidence import Listing, Statement
from .listing import other_tables, steady_ms, weight
from .tokens import names, spell

_LONGEST_NAME = 8
_STATEMENT_ID = re.compile(r"(?<![\w-])(?:-?[0-9]{15,19}|[0-9a-f]{16})\b")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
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
    # A table is spelled as the catalogue spells it, and not merely alluded to.
    is_exact: bool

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
        parts = {key(word) for word in _words(statement["filter_columns"])}
        return not self.is_exact and bool(parts & self.tables.keys())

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
    is_exact = not spellings.isdisjoint(words)
    return Mentions(named_ids, named_tables, named_columns, frozenset(phrases), is_exact)


def further_lists(task: str, listing: Listing, earlier: Sequence[Finding]) -> list[dict[str, str]]:
    """The arguments that would list what the task or a lead points to, when the first list lacks it."""
    named = mentions(task, [listing])
    ids = [each for each in dict.fromkeys(_STATEMENT_ID.findall(task)) if each not in named.statement_ids]
    tables = _tables_to_list(listing, named, earlier)
    return [*({"statement_id": each} for each in ids[:1]), *({"table": table} for table in tables[:2])]


def _tables_to_list(listing: Listing, named: Mentions, earlier: Sequence[Finding]) -> list[str]:
    """The tables that matter and have statements beyond the first list: the task's, or else the leads'."""
    partly_shown = [name for name, has_more in other_tables(listing).items() if has_more]
    if named.tables:
        wanted = [name for name in partly_shown if key(name[-1]) in named.tables]
        return [spell(*name) for name in sorted(wanted, key=lambda name: not named.names_schema(name))]
    shown = [statement["statement_id"] for statement in listing["statements"]]
    missed = (each for each in earlier if each.subject.get("statement_id") not in shown)
    tables = dict.fromkeys(name for finding in missed for name in _tables_of(finding))
    return [spell(*name) for name in tables if name in partly_shown]


def _tables_of(finding: Finding) -> list[Name]:
    return names(str(finding.subject.get("table") or ""))


def rank(statements: Iterable[Statement], named: Mentions, earlier: Sequence[Finding]) -> list[Statement]:
    """What the task names comes first; then what similar runs found; then what costs most."""

    def priority(statement: Statement) -> tuple[object, ...]:
        return (
            statement["statement_id"] in named.statement_ids,
            named.tables_in(statement),
            len(named.columns_in(statement)),
            lead_strength(statement, earlier),
            named.echoes(statement),
            key(statement["kind"]) in named.phrases,
            bool(statement["filter_columns"]),
            weight(statement),
        )

    return sorted(statements, key=priority, reverse=True)


def lead_strength(statement: Statement, earlier: Sequence[Finding]) -> tuple[int, int]:
    """An id changes when its table is rebuilt, so a finding's table and column count too, for less."""
    strengths = [(0, 0)]
    for position, finding in enumerate(earlier):
        subject = finding.subject
        on_table = bool(set(_tables_of(finding)) & set(names(statement["tables"])))
        if subject.get("statement_id") == statement["statement_id"]:
            strengths.append((3, -position))
        elif on_table:
            strengths.append(
                (1 + ((subject.get("column"),) in names(statement["filter_columns"])), -position)
            )
    return max(strengths)


def is_rival(other: Statement, first: Statement, named: Mentions) -> bool:
    """Whether the task could as well mean this statement, once the first has been found sound."""
    if named.statement_ids:
        return other["statement_id"] in named.statement_ids
    if named.tables and not (named.tables_in(other) or named.alludes_to(other)):
        return False
    is_slow = steady_ms(other) >= 1 or other.get("pages_per_call", 0) >= 25
    return is_slow and other["kind"] != "insert" and named.columns_in(other) >= named.columns_in(first)
