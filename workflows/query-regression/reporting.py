"""Words the diagnosis. Every claim names the step that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hark import Diagnosis, Finding, Observation

from .analysis import (
    DEFEATED_INDEX,
    INCONCLUSIVE,
    MISSING_INDEX,
    NOTHING_WRONG,
    PROBLEMS,
    STALE_STATISTICS,
    Verdict,
)
from .evidence import Listing, Statement
from .tokens import spell

# What pointed at the first statement.
Guide = Literal["task", "lead", "cost"]

_MOST_LEFT = 3
_HEADLINES = {
    MISSING_INDEX: "Missing index",
    DEFEATED_INDEX: "Index defeated by an expression",
    STALE_STATISTICS: "Stale statistics",
    NOTHING_WRONG: "Nothing wrong",
    INCONCLUSIVE: "Inconclusive",
}


@dataclass(frozen=True)
class Examination:
    statement: Statement
    listed_at: int | None
    planned_at: int | None
    # Each with the step that described its table.
    verdicts: Sequence[tuple[Verdict, int | None]]
    notes: Sequence[str] = ()

    @property
    def telling(self) -> list[tuple[Verdict, int | None]]:
        """Every distinct problem; or else one doubt; or else one all-clear."""
        problems = {
            (each.kind, each.table, each.column): (each, step)
            for each, step in self.verdicts
            if each.kind in PROBLEMS
        }
        doubts = [pair for pair in self.verdicts if pair[0].kind == INCONCLUSIVE]
        return list(problems.values()) or [*doubts, *self.verdicts][:1]

    @property
    def kind(self) -> str:
        return self.telling[0][0].kind


def failure(observation: Observation) -> str:
    return observation.output.strip().removesuffix(".") + _at(observation.step) + "."


def nothing_to_examine(listed: Observation, tables: Sequence[str]) -> Diagnosis:
    about = f" on {', '.join(tables[:3])}" if tables else ""
    summary = (
        f"Inconclusive: this role sees no recorded statement{about}{_at(listed.step)}. "
        f"Let the slow query run, then ask again. {_hidden(listed.data['hidden_statements'])}"
    )
    finding = Finding(INCONCLUSIVE, {"table": tables[0]} if tables else {}, _steps(listed.step))
    return Diagnosis(summary.strip(), [finding])


def conclude(
    examined: Sequence[Examination],
    left: Sequence[tuple[Statement, int | None]],
    earlier: Sequence[Finding],
    listing: Listing,
    guide: Guide,
) -> Diagnosis:
    """`left`: slow statements that fit the task as well, each with the step that listed it."""
    first, last, hidden = examined[0], examined[-1], listing["hidden_statements"]
    found = last.kind in PROBLEMS
    reported = [last] if found else [first]
    if found and first is not last and _mended(first, earlier):
        reported.append(first)
    paragraphs: list[str] = []
    findings: list[Finding] = []
    if not found and guide == "cost" and hidden:
        paragraphs.append("Inconclusive: the slow statement may be one that this role cannot see.")
        findings.append(Finding(INCONCLUSIVE, {}, _steps(first.listed_at)))
    for examination in reported:
        mended = _mended(examination, earlier)
        for verdict, described_at in [mended[1]] if mended else examination.telling:
            was = mended[0] if mended else None
            paragraphs.append(_paragraph(examination, verdict, described_at, was))
            findings.append(_finding(examination, verdict, described_at, was))
    remarks = [note for examination in reported for note in examination.notes]
    remarks += [
        f"Statement {other.statement['statement_id']} was examined too: {_HEADLINES[other.kind].lower()}"
        f"{_at(other.planned_at)}."
        for other in examined
        if other not in reported
    ]
    if guide != "task":
        came_first = "what a similar run found" if guide == "lead" else "the costliest statements"
        remarks.append(f"The task names no known table or column, so {came_first} came first.")
        if listing.get("truncated"):
            remarks.append("There are more tables than could be listed, so the task's may have been missed.")
    if found and left:
        remarks.append(_also_slow(left))
    if not found:
        remarks += [*_costliest_left(examined, listing), _hidden(hidden)]
    return Diagnosis("\n\n".join([*paragraphs, " ".join(remarks)]).strip(), findings)


def _also_slow(left: Sequence[tuple[Statement, int | None]]) -> str:
    described = (
        f"{each['statement_id']} on {each['tables']}"
        + (f" by {each['filter_columns']}" if each["filter_columns"] else "")
        + f", {each['mean_ms']:,.2f} ms{_at(step)}"
        for each, step in left[:_MOST_LEFT]
    )
    more = f"; and {len(left) - _MOST_LEFT} more" if len(left) > _MOST_LEFT else ""
    return f"The task could also mean: {'; '.join(described)}{more}. Put an id in the task to examine it."


def _costliest_left(examined: Sequence[Examination], listing: Listing) -> list[str]:
    seen = {each.statement["statement_id"] for each in examined}
    return [
        f"The costliest statement, {each['statement_id']} on {each['tables']}, was not examined."
        for each in listing["statements"][:1]
        if each["statement_id"] not in seen
    ]


def _mended(
    examination: Examination, earlier: Sequence[Finding]
) -> tuple[str, tuple[Verdict, int | None]] | None:
    """The kind of problem that an earlier run found in this statement, and the verdict that now clears it."""
    if examination.kind != NOTHING_WRONG:
        return None
    for finding in earlier:
        kind = finding.subject.get("fixed", finding.kind)
        if kind in PROBLEMS and finding.subject.get("statement_id") == examination.statement["statement_id"]:
            same_table = (
                pair for pair in examination.verdicts if pair[0].table == finding.subject.get("table")
            )
            return kind, next(same_table, examination.verdicts[0])
    return None


def _paragraph(examination: Examination, verdict: Verdict, described_at: int | None, was: str | None) -> str:
    statement = examination.statement
    place = verdict.table + (f" ({spell(verdict.column)})" if verdict.column else "")
    sentences = [
        f"Fixed: what an earlier run found on {place} is gone."
        if was
        else f"{_HEADLINES[verdict.kind]} on {place}.",
        f"Statement {statement['statement_id']} averages {statement['mean_ms']:,.2f} ms over "
        f"{statement['calls']:,} call{'s' * (statement['calls'] != 1)}{_at(examination.listed_at)}.",
        _sentence(verdict.seen, examination.planned_at),
    ]
    if verdict.known:
        sentences.append(_sentence(verdict.known, described_at))
    elif described_at:
        sentences.append(f"The table's indexes and statistics agree{_at(described_at)}.")
    if verdict.kind == NOTHING_WRONG and (was or verdict.plan_is_newer):
        sentences.append(
            "The average includes calls from before the change."
            if was
            else "The recorded calls read far more than this plan needs: either it is newer than they are, "
            "or their values get another plan, as when their type differs from the column's."
        )
    return " ".join([*sentences, verdict.advice]).strip()


def _finding(
    examination: Examination, verdict: Verdict, described_at: int | None, was: str | None
) -> Finding:
    subject = {
        "statement_id": examination.statement["statement_id"],
        "table": verdict.table,
        "column": verdict.column,
        "fixed": was,
    }
    steps = _steps(examination.listed_at, examination.planned_at, described_at)
    return Finding(verdict.kind, {name: value for name, value in subject.items() if value}, steps)


def _sentence(clause: str, step: int | None) -> str:
    capitalised = clause[:1].upper() + clause[1:]
    return capitalised if clause.endswith(".") else f"{capitalised}{_at(step)}."


def _hidden(count: int) -> str:
    if not count:
        return ""
    return f"This role cannot read {count:,} of the recorded statements; a member of pg_read_all_stats can."


def _at(step: int | None) -> str:
    return f" (step {step})" if step else ""


def _steps(*steps: int | None) -> tuple[int, ...]:
    return tuple(step for step in steps if step)
