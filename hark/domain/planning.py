"""The contract between the runtime and whatever chooses the calls: a procedure or a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from uuid import UUID

from hark.domain.investigations import Diagnosis, Lead, Observation
from hark.domain.runs import Call
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec, Workbench

# In a decision's memo: the answer that waits while its one call tries a patch, and the diff that passed.
PROPOSAL = "proposal"
VERIFIED_PATCH = "verified_patch"


@dataclass(frozen=True)
class Attempt:
    """One request to a model. Unknown usage or price is None, never zero."""

    model: str
    # "ok", or why the route moved on: "throttled", "timeout", "over_budget", ...
    outcome: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    duration_ms: float | None = None


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True)
class Decision:
    """One durable choice: calls to make, or the diagnosis, or neither, which asks for another turn."""

    calls: Sequence[Call] = ()
    diagnosis: Diagnosis | None = None
    # The route taken. Empty when no model was asked.
    attempts: Sequence[Attempt] = ()
    # The governor's checks on an answer, and the confidence computed from them.
    checks: Sequence[Check] = ()
    confidence: float | None = None
    # Shown in the report, such as why a model was not used.
    notice: str | None = None
    # The planner's own. Stored as it is, so redact it first; handed back in `Situation.turns`.
    memo: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class Turn:
    """An earlier decision, with an observation for each of its calls."""

    decision: Decision
    observations: Sequence[Observation]


@dataclass(frozen=True)
class Situation:
    """Everything a planner may decide from. It is rebuilt from the record before each decision."""

    workspace_id: UUID
    run_id: UUID
    workbench: Workbench
    task: str
    brief: str
    leads: Sequence[Lead]
    # The tools on offer, and for each one that memory withholds, the reason.
    tools: Sequence[ToolSpec]
    withheld: Mapping[str, str]
    turns: Sequence[Turn]
    calls_left: int
    seconds_left: float
    # A public demo falls back to the procedure when the model budget is spent.
    demo: bool = False
    # For a withheld tool, what worked in its place.
    alternatives: Mapping[str, Sequence[Call]] = field(default_factory=dict)
    # For a child, the run at the top of its tree, whose budget it spends.
    root_run_id: UUID | None = None
    # An answer may bring a patch, which is then tried.
    may_patch: bool = False


class Planner(Protocol):
    def decide(self, situation: Situation) -> Decision:
        """Never called inside a transaction. To give up, return a failed diagnosis that says why."""
