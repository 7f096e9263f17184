"""Which recorded statements a task is about, in the order in which to examine them."""

import re
from collections.abc import Iterable, Sequence

from hark import Finding

from .catalogue import Name
from .costs import is_trivial
from .evidence import Listing, Statement
from .listing import other_tables, weight
from .mentions import Mentions, key, mentions
from .repetition import find_pair
from .tokens import names, spell

_STATEMENT_ID = re.compile(r"(?<![\w-])(?:-?[0-9]{15,19}|[0-9a-f]{16})\b")
# Of `lead_strength`: the finding was on this table and column, if not on this very statement.
_SAME_COLUMN = 2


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
            statement["kind"] in named.verbs,
            len(named.columns_in(statement)),
            lead_strength(statement, earlier),
            not _is_chore(statement, named),
            named.echoes(statement),
            bool(statement["filter_columns"]),
            weight(statement),
        )

    return sorted(statements, key=priority, reverse=True)


def _is_chore(statement: Statement, named: Mentions) -> bool:
    """A one-off or bulk write, such as a clean-up, of a kind that the task does not speak of."""
    is_write = statement["kind"] not in ("select", *named.verbs)
    return is_write and (statement["calls"] == 1 or statement["rows_per_call"] >= 1000)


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
    if named.tables and not (named.tables_in(other) or (named.alludes_to(other) and not named.is_exact)):
        return False
    if other["kind"] == "insert" or _is_chore(other, named) or is_trivial(other):
        return False
    return named.columns_in(other) >= named.columns_in(first) and (other["kind"] in named.verbs) >= (
        first["kind"] in named.verbs
    )


def fits(statement: Statement, named: Mentions) -> bool:
    return bool(
        named.statement_ids or not named.tables or named.tables_in(statement) or named.columns_in(statement)
    )


def candidates(
    statements: Sequence[Statement], named: Mentions, earlier: Sequence[Finding]
) -> list[Statement]:
    """A word can resemble a table by chance. So the statement that it points to yields to a recalled
    finding, and to a slow statement that fits too, unless its own figures make it a suspect."""
    ranked = rank(statements, named, earlier)
    if not ranked:
        return []
    best = ranked[0]
    rivals = [other for other in ranked[1:] if is_rival(other, best, named)]
    is_suspect = fits(best, named) and (not is_trivial(best) or find_pair(best, ranked[1:], None) is not None)
    order = [] if not fits(best, named) else [best, *rivals] if is_suspect else [*rivals, best]
    led = max(ranked, key=lambda statement: lead_strength(statement, earlier))
    if named.statement_ids or lead_strength(led, earlier)[0] < _SAME_COLUMN:
        return order
    order = [each for each in order if each is not led]
    fits_as_well = (
        (
            not named.tables
            or named.tables_in(led) >= named.tables_in(best)
            or (named.alludes_to(led) and not named.is_exact)
        )
        and named.columns_in(led) >= named.columns_in(best)
        and (led["kind"] in named.verbs) >= (best["kind"] in named.verbs)
    )
    return [led, *order] if fits_as_well or not is_suspect else [*order[:1], led, *order[1:]]
