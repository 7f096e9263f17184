"""The investigation, with no model: preflight, statistics, the plan of one statement, then its tables."""

from collections.abc import Sequence

from hark import Diagnosis, Finding, Investigation, Observation

from .analysis import INCONCLUSIVE, NOTHING_WRONG, PROBLEMS, Verdict, is_small, judge
from .catalogue import Name
from .choosing import Mentions, further_lists, is_rival, key, lead_strength, mentions, rank
from .evidence import Listing, Plan, Statement
from .listing import other_tables
from .reporting import Examination, Guide, conclude, failure, nothing_to_examine
from .tokens import names, spell

_STATEMENTS = 3
_TABLES = 3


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
    ranked = rank((row for row, _ in listed.values()), named, earlier)
    if not ranked or not _fits(ranked[0], named):
        return nothing_to_examine(first, [spell(*name) for name in _named_tables(listings[0], named)])

    rivals = [other for other in ranked[1:] if is_rival(other, ranked[0], named)]
    examined: list[Examination] = []
    for statement in [ranked[0], *rivals][:_STATEMENTS]:
        if run.calls_left < 2 or any(each.kind in PROBLEMS for each in examined):
            break
        schema = _other_schema(statement, named, listings[0])
        examined.append(_examine(run, statement, listed[statement["statement_id"]][1], schema, named))
    if not examined:
        return Diagnosis("The run had no calls left to plan a statement.", failed=True)
    by_task = named.statement_ids or named.tables or named.columns or named.echoes(ranked[0])
    guide: Guide = "task" if by_task else "lead" if lead_strength(ranked[0], earlier)[0] else "cost"
    as_fitting = (
        each for each in rivals[len(examined) - 1 :] if named.tables_in(each) >= named.tables_in(ranked[0])
    )
    left = [(each, listed[each["statement_id"]][1].step) for each in as_fitting]
    return conclude(examined, left, earlier, listings[0], guide)


def _earlier_findings(run: Investigation) -> list[Finding]:
    """The problems that similar runs found, or saw mended, most similar first."""
    return [
        finding
        for lead in sorted(run.leads, key=lambda lead: -lead.similarity)
        for finding in lead.findings
        if finding.kind in PROBLEMS or finding.subject.get("fixed")
    ]


def _named_tables(listing: Listing, named: Mentions) -> list[Name]:
    return [name for name in other_tables(listing) if key(name[-1]) in named.tables]


def _fits(statement: Statement, named: Mentions) -> bool:
    return bool(
        named.statement_ids or not named.tables or named.tables_in(statement) or named.columns_in(statement)
    )


def _other_schema(statement: Statement, named: Mentions, listing: Listing) -> str | None:
    """The schema that the task names, when it has a namesake of one of the statement's tables."""
    own = names(statement["tables"])
    if any(map(named.names_schema, own)):
        return None
    others = _named_tables(listing, named)
    fitting = (
        name for name in others if named.names_schema(name) and any(name[-1] == each[-1] for each in own)
    )
    return next((name[0] for name in fitting), None)


def _examine(
    run: Investigation, statement: Statement, listed: Observation, schema: str | None, named: Mentions
) -> Examination:
    arguments = {"statement_id": statement["statement_id"], **({"schema": schema} if schema else {})}
    explained = run.call("explain_statement", **arguments)
    table = spell(*max(names(statement["tables"]), key=lambda name: key(name[-1]) in named.tables))
    if not explained.ok:
        verdict = Verdict(INCONCLUSIVE, table, None, f"it could not be planned: {failure(explained)}")
        return Examination(statement, listed.step, explained.step, [(verdict, None)])
    plan: Plan = explained.data
    verdicts = _judge_scans(run, statement, plan) or [
        (Verdict(INCONCLUSIVE, table, None, "its plan searches no table, so its time goes elsewhere"), None)
    ]
    if all(verdict.kind == NOTHING_WRONG for verdict, _ in verdicts) and _waits(statement):
        seen = "its plan is sound and its calls read little, so the time goes elsewhere"
        advice = "Look at lock waits, triggers and the functions that it calls."
        verdicts = [(Verdict(INCONCLUSIVE, verdicts[0][0].table, None, seen, advice=advice), None)]
    return Examination(statement, listed.step, explained.step, verdicts, plan["notes"])


def _judge_scans(
    run: Investigation, statement: Statement, plan: Plan
) -> Sequence[tuple[Verdict, int | None]]:
    scans = [scan for scan in plan["scans"] if not is_small(scan)] or plan["scans"][:1]
    described: dict[str, Observation] = {}
    verdicts: list[tuple[Verdict, int | None]] = []
    for scan in sorted(scans, key=lambda scan: not scan["wasteful"]):
        if not scan["wasteful"] and any(verdict.kind in PROBLEMS for verdict, _ in verdicts):
            break
        if scan["relation"] not in described and len(described) < _TABLES and run.calls_left:
            described[scan["relation"]] = run.call("describe_table", table=scan["relation"])
        table = described.get(scan["relation"])
        if table and table.ok:
            verdicts.append((judge(statement, plan, scan, table.data), table.step))
        elif table or scan["wasteful"]:
            reason = f"could not be read: {failure(table)}" if table else "were not read in this run"
            seen = f"its plan reads {scan['table']}"
            verdict = Verdict(INCONCLUSIVE, scan["table"], None, seen, f"its indexes {reason}")
            verdicts.append((verdict, table.step if table else None))
    return verdicts


def _waits(statement: Statement) -> bool:
    reads_little = statement.get("pages_per_call", 0) < 100 and statement.get("rows_read_per_call", 0) < 1000
    # One stall on a busy server can make the mean of a few calls.
    often_slow = statement["mean_ms"] >= 100 and statement["calls"] >= 10
    return reads_little and (often_slow or statement.get("fastest_ms", 0) >= 20)
