"""The investigation, with no model: preflight, statistics, the plan of one statement, then its tables."""

from collections.abc import Sequence

from hark import Diagnosis, Finding, Investigation

from .catalogue import Name
from .choosing import candidates, fits, further_lists, lead_strength
from .costs import is_trivial
from .evidence import Listing, Statement
from .examining import Examination, Examiner, failure
from .listing import other_tables
from .mentions import Mentions, key, mentions
from .reporting import Choice, conclude, nothing_to_examine
from .tokens import names, spell
from .verdicts import PROBLEMS

_STATEMENTS = 3


def investigate(run: Investigation) -> Diagnosis:
    # Only context: the run goes on when the server refuses this, or memory withholds it.
    run.call("check_settings")
    first = run.call("list_statements")
    if not first.ok:
        return Diagnosis(f"The statement statistics could not be read: {failure(first)}", failed=True)
    earlier = _earlier_findings(run)
    lists = [first]
    for arguments in further_lists(run.task, first.data, earlier):
        if run.calls_left > 2 and (more := run.call("list_statements", **arguments)).ok:
            lists.append(more)
    listings: list[Listing] = [each.data for each in lists]
    named = mentions(run.task, listings)
    listed = {row["statement_id"]: (row, each) for each in reversed(lists) for row in each.data["statements"]}
    statements: list[Statement] = [row for row, _ in listed.values()]
    chosen = candidates(statements, named, earlier)
    idle = [spell(*name) for name in _named_tables(listings[0], named)]
    if not chosen:
        return nothing_to_examine(first, idle)

    examiner = Examiner(run, statements, earlier)
    examined: list[Examination] = []
    for statement in chosen[:_STATEMENTS]:
        if run.calls_left < 2 or any(each.kind in PROBLEMS for each in examined):
            break
        table = spell(*max(names(statement["tables"]), key=lambda name: key(name[-1]) in named.tables))
        schema = _other_schema(statement, named, listings[0])
        examined.append(examiner.examine(statement, listed[statement["statement_id"]][1].step, table, schema))
    if not examined:
        return Diagnosis("The run had no calls left to plan a statement.", failed=True)
    last = examined[-1].statement
    by_task = named.statement_ids or named.tables or named.columns or named.echoes(chosen[0])
    on_named_tables = [each for each in statements if named.tables_in(each)]
    left = [each for each in chosen[len(examined) :] if named.tables_in(each) >= named.tables_in(last)]
    choice = Choice(
        guide="task" if by_task else "lead" if lead_strength(chosen[0], earlier)[0] else "cost",
        unmatched=_unmatched(named, statements, examined[0], idle),
        left=[(each, listed[each["statement_id"]][1].step) for each in left if not is_trivial(each)],
        cheap=[] if named.tables_in(last) or not all(map(is_trivial, on_named_tables)) else on_named_tables,
    )
    return conclude(examined, choice, listings[0])


def _earlier_findings(run: Investigation) -> list[Finding]:
    """The problems that similar runs found, or saw fixed, most similar first."""
    return [
        finding
        for lead in sorted(run.leads, key=lambda lead: -lead.similarity)
        for finding in lead.findings
        if finding.kind in PROBLEMS or finding.subject.get("fixed")
    ]


def _named_tables(listing: Listing, named: Mentions) -> list[Name]:
    return [name for name in other_tables(listing) if key(name[-1]) in named.tables]


def _unmatched(
    named: Mentions, statements: Sequence[Statement], first: Examination, idle: Sequence[str]
) -> str:
    """What the task asks about that no listed statement does."""
    matching = [each for each in statements if fits(each, named)]
    if not matching:
        return f"is on {', '.join(idle[:3])}"
    if named.statement_ids or not named.tables:
        return ""
    if named.verbs and not any(each["kind"] in named.verbs for each in matching):
        return f"{' or '.join(f'{verb}s' for verb in sorted(named.verbs))} there"
    filtered = {name[-1] for each in matching for name in names(each["filter_columns"])}
    columns = [column["column"] for table in first.tables for column in table["columns"]]
    asked = [column for column in columns if key(f"by {column}") in named.phrases]
    return f"searches by {spell(asked[0])}" if asked and filtered.isdisjoint(asked) else ""


def _other_schema(statement: Statement, named: Mentions, listing: Listing) -> str | None:
    """The schema that the task names, when it has a namesake of one of the statement's tables."""
    own = names(statement["tables"])
    if any(map(named.names_schema, own)):
        return None
    others = _named_tables(listing, named)
    matching = (
        name for name in others if named.names_schema(name) and any(name[-1] == each[-1] for each in own)
    )
    return next((name[0] for name in matching), None)
