"""Words the diagnosis. Every claim names the step that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hark import Diagnosis, Finding, Observation

from .costs import cost_in_words, counted
from .evidence import Listing, Statement
from .examining import Examination
from .tokens import spell
from .verdicts import HEADLINES, INCONCLUSIVE, NOTHING_WRONG, PROBLEMS, Verdict

_MOST_LEFT = 3
_NO_MATCH = "Nothing recorded matches the question"


@dataclass(frozen=True)
class Choice:
    """How the examined statements were chosen, and what was passed over."""

    # What pointed at the first statement.
    guide: Literal["task", "lead", "cost"]
    # Ends the sentence "No listed statement ...", when the task asks about something that none does.
    unmatched: str
    # Slow statements that fit the task as well, each with the step that listed it.
    left: Sequence[tuple[Statement, int | None]]
    # Those on the tables that the task names, when they were too cheap to examine.
    cheap: Sequence[Statement]


def nothing_to_examine(listed: Observation, tables: Sequence[str]) -> Diagnosis:
    about = f" on {', '.join(tables[:3])}" if tables else ""
    summary = (
        f"{_NO_MATCH}: this role sees no recorded statement{about}{_at(listed.step)}. "
        f"Let the slow query run, then ask again. {_hidden(listed.data['hidden_statements'])}"
    )
    finding = Finding(INCONCLUSIVE, {"table": tables[0]} if tables else {}, _steps(listed.step))
    return Diagnosis(summary.strip(), [finding])


def conclude(examined: Sequence[Examination], choice: Choice, listing: Listing) -> Diagnosis:
    first, last, hidden = examined[0], examined[-1], listing["hidden_statements"]
    found = last.kind in PROBLEMS
    doubted = next((each for each in examined if each.kind == INCONCLUSIVE), first)
    reported = [last if found else doubted]
    reported += [each for each in examined if each.fixed and each is not reported[0]]
    paragraphs: list[str] = []
    findings: list[Finding] = []
    if choice.unmatched:
        paragraphs.append(
            f"{_NO_MATCH}: no listed statement {choice.unmatched}. What follows is the nearest."
        )
    elif choice.guide == "cost":
        paragraphs.append(
            f"{_NO_MATCH}, which names no known table or column. What "
            "follows is about the costliest statements."
        )
    if not found and (choice.unmatched or (choice.guide == "cost" and hidden)):
        if hidden:
            paragraphs.append("Inconclusive: the slow statement may be one that this role cannot see.")
        findings.append(Finding(INCONCLUSIVE, {}, _steps(first.listed_at)))
    for examination in reported:
        paragraphs += [_paragraph(examination, verdict) for verdict in examination.verdicts]
        findings += [_finding(examination, verdict) for verdict in examination.verdicts]
        shown = (examination.statement, *examination.related)
        paragraphs.append("\n".join(f"Statement {each['statement_id']}: {each['text']}" for each in shown))
        paragraphs += filter(None, [examination.changes])
    remarks = [note for examination in reported for note in examination.notes]
    remarks += [
        f"Statement {other.statement['statement_id']} was examined too: {HEADLINES[other.kind].lower()}"
        f"{_at(other.planned_at)}."
        for other in examined
        if other not in reported
    ]
    if choice.guide == "lead":
        remarks.append("The task names no known table or column, so what a similar run found came first.")
    if choice.guide != "task" and listing.get("truncated"):
        remarks.append("There are more tables than could be listed, so the task's may have been missed.")
    if found and choice.cheap:
        remarks.append(f"The statements on {choice.cheap[0]['tables']} are all cheap{_at(first.listed_at)}.")
    if found and choice.left:
        remarks.append(_also_slow(choice.left))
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


def _paragraph(examination: Examination, verdict: Verdict) -> str:
    statement = examination.statement
    keys = ", ".join(verdict.keys) or (verdict.column and spell(verdict.column))
    place = verdict.table + (f" ({keys})" if keys else "")
    sentences = [
        f"Fixed: what an earlier run found on {place} is gone."
        if examination.fixed
        else f"{HEADLINES[verdict.kind]} on {place}.",
        f"The statement averages {cost_in_words(statement)}, over {counted(statement['calls'], 'call')}"
        f"{_at(examination.listed_at)}.",
    ]
    if verdict.listed:
        sentences.append(_sentence(verdict.listed, None))
    sentences.append(_sentence(verdict.seen, examination.planned_at))
    if verdict.known:
        sentences.append(_sentence(verdict.known, verdict.described_at))
    elif verdict.described_at and verdict.kind == NOTHING_WRONG:
        sentences.append(f"The table's indexes and statistics agree{_at(verdict.described_at)}.")
    if examination.fixed:
        sentences.append("The average may include calls from before the change.")
    return " ".join([*sentences, verdict.advice]).strip()


def _finding(examination: Examination, verdict: Verdict) -> Finding:
    subject = {
        "statement_id": examination.statement["statement_id"],
        "table": verdict.table,
        "column": verdict.column,
        "fixed": examination.fixed,
    }
    steps = sorted(_steps(examination.listed_at, examination.planned_at, verdict.described_at))
    return Finding(verdict.kind, {name: value for name, value in subject.items() if value}, tuple(steps))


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
