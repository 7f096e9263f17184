"""Examines one statement: plans it, describes its tables, and judges it by what its calls cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hark import Finding, Investigation, Observation

from . import causes
from .analysis import is_small, judge
from .baseline import Baseline, baseline_of
from .costs import reads_much
from .evidence import Plan, Statement, Table
from .repetition import find_pair, n_plus_one
from .verdicts import INCONCLUSIVE, N_PLUS_ONE, NOTHING_WRONG, PROBLEMS, Verdict

_TABLES = 3


@dataclass
class Examination:
    statement: Statement
    listed_at: int | None
    planned_at: int | None = None
    # Every distinct problem; or else one doubt; or else one all-clear.
    verdicts: Sequence[Verdict] = ()
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    # The kind of problem that an earlier run found here, and that is gone.
    fixed: str | None = None
    changes: str = ""
    # The other half of an N+1.
    related: list[Statement] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.verdicts[0].kind


def failure(observation: Observation) -> str:
    step = f" (step {observation.step})" if observation.step else ""
    return f"{observation.output.strip().removesuffix('.')}{step}."


class Examiner:
    def __init__(
        self, run: Investigation, statements: Sequence[Statement], earlier: Sequence[Finding]
    ) -> None:
        self._run, self._statements, self._earlier = run, statements, earlier
        self._described: dict[str, Observation] = {}

    def examine(
        self, statement: Statement, listed_at: int | None, table: str, schema: str | None
    ) -> Examination:
        """`table` is the one to report on when no scan is to blame."""
        arguments = {"statement_id": statement["statement_id"], **({"schema": schema} if schema else {})}
        explained = self._run.call("explain_statement", **arguments)
        result = Examination(statement, listed_at, explained.step)
        baseline = baseline_of(statement, self._run.leads)
        plan: Plan | None = explained.data if explained.ok else None
        if plan is None:
            result.verdicts = [
                Verdict(INCONCLUSIVE, table, None, f"it could not be planned: {failure(explained)}")
            ]
        else:
            result.notes = plan["notes"]
            self._judge(result, plan, baseline, table)
        result.changes = baseline.in_words(plan, result.tables) if baseline else ""
        return result

    def _judge(self, result: Examination, plan: Plan, baseline: Baseline | None, table: str) -> None:
        calls = baseline.recent if baseline else result.statement
        if rewrite := causes.not_in(plan, table):
            result.verdicts = [rewrite]
            return
        verdicts = [*self._judge_scans(calls, plan), *self._judge_foreign_keys(calls, plan)]
        relations = (self._described.get(scan["relation"]) for scan in plan["scans"])
        result.tables = list({each.step: each.data for each in relations if each and each.ok}.values())
        problems = {(each.kind, each.table, each.column): each for each in verdicts if each.kind in PROBLEMS}
        spill = causes.spill(calls, plan, table)
        result.verdicts = list(problems.values()) or ([spill] if spill else [])
        if result.verdicts:
            return
        no_scan = Verdict(INCONCLUSIVE, table, None, "its plan searches no table, so its time goes elsewhere")
        was = self._found_before(result.statement)
        # A doubt comes first, and then the table that an earlier run blamed.
        verdict = min(
            verdicts or [no_scan],
            key=lambda each: (each.kind != INCONCLUSIVE, not was or each.table != was.subject.get("table")),
        )
        described = result.tables[0] if result.tables else None
        if verdict.kind == NOTHING_WRONG and not (was and _calls_predate(plan, baseline, was)):
            verdict = causes.unexplained_cost(calls, plan, verdict, described) or verdict
        if verdict.kind == NOTHING_WRONG and (pair := self._pair(result.statement, described)):
            verdict = replace(n_plus_one(*pair, verdict.seen), described_at=verdict.described_at)
            result.related = [each for each in pair if each is not result.statement]
        if verdict.kind == NOTHING_WRONG and was:
            result.fixed = str(was.subject.get("fixed", was.kind))
        result.verdicts = [verdict]

    def _pair(self, statement: Statement, table: Table | None) -> tuple[Statement, Statement] | None:
        """By the calls since an earlier run, so that a loop which has been removed is not found again."""
        pair = find_pair(statement, (each for each in self._statements if each is not statement), table)
        if pair is None:
            return None
        listing, lookup = (baseline_of(each, self._run.leads) for each in pair)
        has_stopped = listing and lookup and listing.new_calls and lookup.new_calls <= listing.new_calls
        return None if has_stopped else pair

    def _found_before(self, statement: Statement) -> Finding | None:
        own = (
            each for each in self._earlier if each.subject.get("statement_id") == statement["statement_id"]
        )
        return next(own, None)

    def _describe(self, relation: str, room: bool = True) -> Observation | None:
        if relation not in self._described and room and self._run.calls_left:
            self._described[relation] = self._run.call("describe_table", table=relation)
        return self._described.get(relation)

    def _judge_scans(self, statement: Statement, plan: Plan) -> list[Verdict]:
        scans = [scan for scan in plan["scans"] if not is_small(scan)] or plan["scans"][:1]
        verdicts: list[Verdict] = []
        known = len(self._described)
        for scan in sorted(scans, key=lambda scan: not scan["wasteful"]):
            if not scan["wasteful"] and any(verdict.kind in PROBLEMS for verdict in verdicts):
                break
            table = self._describe(scan["relation"], len(self._described) - known < _TABLES)
            if table and table.ok:
                judged = judge(statement, plan, scan, table.data)
            elif table or scan["wasteful"]:
                reason = f"could not be read: {failure(table)}" if table else "were not read in this run"
                seen = f"its plan reads {scan['table']}"
                judged = [Verdict(INCONCLUSIVE, scan["table"], None, seen, f"its indexes {reason}")]
            else:
                continue
            verdicts += [replace(each, described_at=table.step if table else None) for each in judged]
        return verdicts

    def _judge_foreign_keys(self, statement: Statement, plan: Plan) -> list[Verdict]:
        written = plan.get("written_table")
        table = self._describe(written, reads_much(statement)) if written else None
        if not (table and table.ok):
            return []
        found = causes.unindexed_foreign_keys(statement, plan, table.data)
        return [replace(each, described_at=table.step) for each in found]


def _calls_predate(plan: Plan, baseline: Baseline | None, was: Finding) -> bool:
    """Whether the recorded cost is that of a replaced plan, and so says nothing of this one."""
    if baseline is None or was.kind == N_PLUS_ONE:
        return False
    if not baseline.new_calls:
        return bool(baseline.plan_changes(plan) or was.subject.get("fixed"))
    # Calls on both sides of the change: the quickest shows what the new plan costs.
    sped_up = baseline.now.get("fastest_ms", 1) * 5 < baseline.then.get("fastest_ms", 0)
    return sped_up and bool(baseline.plan_changes(plan))
