"""A run as people and programs read it."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from hark.domain import limits
from hark.domain.access import Access
from hark.domain.planning import VERIFIED_PATCH, Attempt, Decision
from hark.domain.runs import Run
from hark.domain.values import JsonObject
from hark.hosted.runs import journal
from hark.memory.analytics.sizes import within_reply
from hark.memory.analytics.views import all_steps, step_page, use_view
from hark.memory.derivation import experience_id
from hark.memory.runs.records import get_run
from hark.store.database import Database
from hark.store.session import Row, Session

_MOST_DESCENDANTS = 100

# Beside a full page of steps. It holds the first few thousand.
_USES_BYTES = 1_500_000


def run_view(
    database: Database, workspace_id: UUID, run_id: UUID, after: int = 0, limit: int = limits.STEPS_PER_PAGE
) -> dict[str, Any]:
    return database.transaction(lambda tx: _view(tx, workspace_id, run_id, after, limit), snapshot=True)


def _view(tx: Session, workspace_id: UUID, run_id: UUID, after: int, limit: int) -> dict[str, Any]:
    run = get_run(tx, workspace_id, run_id)
    steps, next_after = step_page(tx, run, after, limit)
    used = tx.all("run_uses", workspace_id=workspace_id, run_id=run_id)
    uses = within_reply(map(use_view, used), _USES_BYTES)
    ended_at = run.finished_at or run.now
    view = {
        **vars(run),
        **vars(run.setting),
        **vars(run.origin),
        **run.opening,
        "scope": vars(run.scope),
        "findings": run.findings,
        "experience_id": None if run.status == "running" else experience_id(run_id),
        "steps": steps,
        "next_after": next_after,
        "uses": uses,
        "metrics": {
            "tool_calls": run.step_count,
            "failures": run.failure_count,
            "repeated_failures": run.repeat_count,
            "duration_ms": max(0, round((ended_at - run.started_at).total_seconds() * 1000)),
            "dollars": run.dollars,
        },
        "children": _descendants(tx, run),
        "report": None,
    }
    if run.kind == "hosted":
        entries = journal.entries(tx, workspace_id, run_id)
        decisions = journal.decisions(entries)
        _attribute(steps, decisions)
        every_step = steps if after == 0 and next_after is None else all_steps(tx, run)
        view["report"] = _report(tx, run, view, every_step, decisions, entries)
    return view


def view_for(
    database: Database, access: Access, run_id: UUID, after: int = 0, limit: int = limits.STEPS_PER_PAGE
) -> dict[str, Any]:
    """Without the children in environments that the key does not open."""
    view = run_view(database, access.workspace_id, run_id, after, limit)
    return view | {"children": [each for each in view["children"] if access.opens(each["environment"])]}


def _descendants(tx: Session, run: Run) -> list[Row]:
    """Level by level. An agent names its own parent, so a reported run can be its own ancestor."""
    found: list[Row] = []
    parents = [run.id]
    while parents and (room := _MOST_DESCENDANTS - len(found)):
        rows = tx.all("child_runs", workspace_id=run.workspace_id, parents=parents, limit=room)
        level = [row for row in rows if row["id"] != run.id]
        found += level
        parents = [row["id"] for row in level]
    return found


def _attribute(steps: Sequence[dict[str, Any]], decisions: Sequence[Decision]) -> None:
    """Name on each step the model that chose it. Calls chosen together share their decision's tokens."""
    for step in steps:
        number = int(step["id"].partition(".")[0])
        if number <= len(decisions) and (decision := decisions[number - 1]).attempts:
            step["model"] = next((a.model for a in reversed(decision.attempts) if a.outcome == "ok"), None)
            for name, total in _tokens(decision.attempts).items():
                step[name] = total and round(total / len(decision.calls))


def _tokens(attempts: Sequence[Attempt]) -> dict[str, int | None]:
    return {
        name: None
        if any(getattr(attempt, name) is None for attempt in attempts)
        else sum(getattr(attempt, name) or 0 for attempt in attempts)
        for name in ("input_tokens", "output_tokens")
    }


def _report(
    tx: Session,
    run: Run,
    view: JsonObject,
    steps: Sequence[JsonObject],
    decisions: Sequence[Decision],
    entries: JsonObject,
) -> dict[str, Any]:
    attempts = [attempt for decision in decisions for attempt in decision.attempts]
    if run.status != "running":
        entries = {**entries, **_cut_off_writes(entries, steps)}
    spared = _spared(tx, run, view["uses"])
    last = decisions[-1] if decisions else Decision()
    return {
        "id": run.id,
        "status": run.status,
        "workflow": (run.job or {})["workflow"],
        "environment": run.scope.environment,
        "task": run.task,
        "tool_calls": run.step_count,
        "failures": run.failure_count,
        "error_codes": [step["error_code"] for step in steps if step["error_code"]],
        "withheld": list(dict.fromkeys(item["tool"] for item in spared if item["tool"])),
        "spared": spared,
        "skipped": _skipped(decisions, entries),
        "experiences_used": [
            {name: entry[name] for name in ("id", "similarity", "source_run_id")}
            for entry in view["experiences"]
        ],
        "threshold": view["threshold"],
        "diagnosis": run.summary,
        "findings": view["findings"],
        "patch": last.memo.get(VERIFIED_PATCH),
        "models": list(dict.fromkeys(attempt.model for attempt in attempts if attempt.outcome == "ok")),
        "route": [vars(attempt) for attempt in attempts],
        "checks": [vars(check) for check in last.checks],
        "refused_answers": [
            {"failed": [vars(check) for check in decision.checks if not check.passed]}
            for decision in decisions
            if not all(check.passed for check in decision.checks)
        ],
        "confidence": last.confidence,
        "notices": _notices(decisions, attempts),
        **_tokens(attempts),
        "dollars": journal.total_dollars(attempts) if decisions else run.dollars,
        "duration_ms": view["metrics"]["duration_ms"],
    }


def _notices(decisions: Sequence[Decision], attempts: Sequence[Attempt]) -> list[str]:
    notices = list(dict.fromkeys(decision.notice for decision in decisions if decision.notice))
    if decisions and not attempts and not notices:
        return ["No model was used: the workflow's own procedure chose the calls and wrote the diagnosis."]
    return notices


def _spared(tx: Session, run: Run, uses: Sequence[JsonObject]) -> list[dict[str, Any]]:
    """The calls that memory withheld, and what each cost when it last failed."""
    withheld = [use for use in uses if use["effect"] == "withheld"]
    if not withheld:
        return []
    ids = [use["memory_id"] for use in withheld]
    costs = {row["id"]: row for row in tx.all("past_cost_of_lessons", workspace_id=run.workspace_id, ids=ids)}
    return [
        {
            "tool": use["tool"],
            "lesson_id": use["memory_id"],
            "source_run_id": use["source_run_id"],
            "reason": use["text"],
            "dollars": costs.get(use["memory_id"], {}).get("dollars"),
            "duration_ms": costs.get(use["memory_id"], {}).get("duration_ms"),
        }
        for use in withheld
    ]


def _cut_off_writes(entries: JsonObject, steps: Sequence[JsonObject]) -> dict[str, JsonObject]:
    """Intents that no step followed, because the run was abandoned, in the form of skipped calls."""
    intended = {name.removeprefix("intent.") for name in entries if name.startswith("intent.")}
    message = "The run ended during this write. It may or may not have taken effect."
    entry = {"why": "outcome_unknown", "message": message, "after_step": len(steps)}
    return {f"skipped.{step_id}": entry for step_id in intended - {step["id"] for step in steps}}


def _skipped(decisions: Sequence[Decision], entries: JsonObject) -> list[dict[str, Any]]:
    """Calls that were chosen and not made: refused, or simulated in a dry run."""
    return [
        call.to_json() | {name: entry[name] for name in ("why", "message", "after_step")}
        for number, decision in enumerate(decisions, 1)
        for index, call in enumerate(decision.calls)
        if (entry := entries.get(f"skipped.{number}.{index}"))
    ]
