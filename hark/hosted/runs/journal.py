"""A hosted run's record. Resuming is reading it.

Decision n is the journal entry `decision.n`. Its call i ends as the step `n.i`, or as the entry
`skipped.n.i` when it was refused or simulated. A write is preceded by the entry `intent.n.i`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from hark.domain.errors import LeaseLost
from hark.domain.investigations import Diagnosis, Finding, Observation
from hark.domain.planning import Attempt, Check, Decision, Turn
from hark.domain.runs import Call, Lease
from hark.domain.values import JsonObject
from hark.formats.inputs import safe_text
from hark.hosted.tools.guards import Made
from hark.memory.runs.steps import step_from_row, step_rows
from hark.redaction import redact, redact_value
from hark.store.database import Database
from hark.store.session import Row, Session

# As many as a workflow may allow.
_MOST_STEPS = 200


@dataclass(frozen=True)
class Pending:
    """A call that was decided on and has not ended."""

    step_id: str
    call: Call
    decision: Decision
    intent_recorded: bool


@dataclass(frozen=True)
class Record:
    turns: Sequence[Turn]
    pending: Pending | None
    steps: int
    # Refusals of a model's calls. A procedure is bounded by its own code.
    refusals: int
    simulated: int
    # Time spent deciding and calling. Time spent waiting for a worker is not held against the run.
    seconds_used: float
    # Each step's seconds, by its id.
    durations: Mapping[str, float]

    @property
    def made(self) -> list[Made]:
        return calls_made(self.turns)

    @property
    def dollars(self) -> float | None:
        return total_dollars([attempt for turn in self.turns for attempt in turn.decision.attempts])

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.turns[-1].decision.diagnosis if self.turns and self.pending is None else None


def calls_made(turns: Sequence[Turn]) -> list[Made]:
    """A call that has not ended yet is left out."""
    return [pair for turn in turns for pair in zip(turn.decision.calls, turn.observations, strict=False)]


def append(database: Database, lease: Lease, kind: str, position: str, entry: JsonObject) -> None:
    written = database.one(
        "append_journal", **vars(lease), key=f"{kind}.{position}", kind=kind, entry=json.dumps(entry)
    )
    if written is None:
        raise LeaseLost(f"Run {lease.run_id} has finished, or another worker has taken it over.")


def entries(on: Database | Session, workspace_id: UUID, run_id: UUID) -> dict[str, Any]:
    rows = on.all("run_journal", workspace_id=workspace_id, run_id=run_id)
    return {row["key"]: json.loads(row["entry"]) for row in rows}


def decisions(journal: JsonObject) -> list[Decision]:
    count = sum(name.startswith("decision.") for name in journal)
    return [_decision_from(journal[f"decision.{number}"]) for number in range(1, count + 1)]


def read(database: Database, lease: Lease) -> Record:
    journal = entries(database, lease.workspace_id, lease.run_id)
    steps = {row["id"]: row for row in step_rows(database, lease.workspace_id, lease.run_id)}
    turns, pending, refusals, simulated = [], None, 0, 0
    for number, decision in enumerate(decisions(journal), 1):
        observations = []
        for index, call in enumerate(decision.calls):
            step_id = f"{number}.{index}"
            if step_id in steps:
                observations.append(_executed(steps[step_id]))
            elif skipped := journal.get(f"skipped.{step_id}"):
                instead = [Call.from_json(item) for item in skipped["instead"]]
                ok = skipped["why"] == "simulated"
                code = None if ok else skipped["why"]
                observations.append(Observation(ok, skipped["message"], error_code=code, instead=instead))
                simulated += ok
                refusals += not ok and bool(decision.attempts)
            else:
                pending = Pending(step_id, call, decision, f"intent.{step_id}" in journal)
                break
        turns.append(Turn(decision, observations))
    seconds = sum(entry.get("seconds", 0) for entry in journal.values())
    durations = {step_id: (row["duration_ms"] or 0) / 1000 for step_id, row in steps.items()}
    seconds += sum(durations.values())
    return Record(turns, pending, len(steps), refusals, simulated, seconds, durations)


def steps_made(tx: Session, workspace_id: UUID, run_id: UUID) -> list[Made]:
    """Any run's calls, with what came of them. None is left of a run that was erased."""
    rows = step_rows(tx, workspace_id, run_id, limit=_MOST_STEPS)
    return [(step_from_row(row).call, _executed(row)) for row in rows if row["content"]]


def decision_entry(decision: Decision, seconds: float) -> dict[str, Any]:
    diagnosis = decision.diagnosis and {
        "summary": safe_text(decision.diagnosis.summary),
        "findings": redact_value([finding.to_json() for finding in decision.diagnosis.findings]),
        "failed": decision.diagnosis.failed,
        "learned": [safe_text(text) for text in decision.diagnosis.learned],
    }
    return {
        "calls": [redact_value(call.to_json()) for call in decision.calls],
        "diagnosis": diagnosis,
        "attempts": [vars(attempt) for attempt in decision.attempts],
        "checks": [redact_value(vars(check)) for check in decision.checks],
        "confidence": decision.confidence,
        "notice": decision.notice and redact(decision.notice),
        "memo": dict(decision.memo),
        "seconds": seconds,
    }


def total_dollars(attempts: Sequence[Attempt]) -> float | None:
    """None when a price is not known, or a request ended without saying what it used."""
    if any(attempt.dollars is None for attempt in attempts):
        return None
    return sum((attempt.dollars or 0 for attempt in attempts), 0.0)


def _decision_from(entry: JsonObject) -> Decision:
    stated = entry["diagnosis"]
    return Decision(
        calls=[Call.from_json(call) for call in entry["calls"]],
        diagnosis=stated
        and Diagnosis(
            stated["summary"],
            [Finding.from_json(f) for f in stated["findings"]],
            stated["failed"],
            stated.get("learned", ()),
        ),
        attempts=[Attempt(**attempt) for attempt in entry["attempts"]],
        checks=[Check(**check) for check in entry["checks"]],
        confidence=entry["confidence"],
        notice=entry["notice"],
        memo=entry["memo"],
    )


def _executed(row: Row) -> Observation:
    step = step_from_row(row)
    return Observation(
        ok=step.result.ok,
        output=step.result.output,
        step=step.number,
        error_code=step.result.error_code,
        exit_code=step.result.exit_code,
        kind=step.failure.kind.value if step.failure else None,
        instead=[Call.from_json(call) for call in (row["recovery"] or {}).get("calls", ())],
    )
