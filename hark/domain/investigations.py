"""What a workflow's procedure sees and returns."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from hark.domain.runs import Call
from hark.domain.values import JsonObject


@dataclass(frozen=True)
class Finding:
    """One conclusion in a form that code can compare, with the steps that show it."""

    kind: str
    subject: JsonObject = field(default_factory=dict)
    steps: Sequence[int] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "subject": dict(self.subject), "steps": list(self.steps)}

    @classmethod
    def from_json(cls, value: JsonObject) -> Self:
        return cls(value["kind"], value["subject"], tuple(value["steps"]))


@dataclass(frozen=True)
class Diagnosis:
    """The answer to a task. `failed` says that the investigation could not be carried out."""

    summary: str
    findings: Sequence[Finding] = ()
    failed: bool = False
    # What the next run here should know. It is kept if this run had to search or struggle.
    learned: Sequence[str] = ()


@dataclass(frozen=True)
class Lead:
    """A similar earlier run: where to look first, and never evidence."""

    id: str
    similarity: float
    outcome: str
    summary: str
    findings: Sequence[Finding]
    path: Sequence[Call]
    # What its calls returned then: a baseline to compare with.
    observations: Sequence[tuple[Call, "Observation"]] = ()


@dataclass(frozen=True)
class Observation:
    """What came of a call. `step` is None when the call was refused and so never ran."""

    ok: bool
    output: str
    step: int | None = None
    error_code: str | None = None
    exit_code: int | None = None
    kind: str | None = None
    # What worked in earlier runs, after this failure or in place of this refused call.
    instead: Sequence[Call] = ()

    @property
    def data(self) -> Any:
        """The output as JSON, or None when it is not JSON."""
        try:
            return json.loads(self.output)
        except ValueError:
            return None


class Investigation(Protocol):
    """The run, as a procedure sees it.

    A procedure is run again from its start before each step, and `call` answers from the record. It must
    therefore decide from its observations alone.
    """

    @property
    def task(self) -> str: ...

    @property
    def leads(self) -> Sequence[Lead]: ...

    @property
    def calls_left(self) -> int: ...

    def call(self, tool: str, /, **arguments: Any) -> Observation:
        """Calling again with the same arguments runs the tool again."""

    def prefetch(self, tool: str, /, **arguments: Any) -> None:
        """Announce a later `call`, so that it runs side by side with the next one if both tools allow it."""


Procedure = Callable[[Investigation], Diagnosis]
