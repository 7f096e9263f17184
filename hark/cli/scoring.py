"""Scores what memory said about recorded runs against what then happened."""

import posixpath
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call
from hark.learning.reading import Reading

LOOK_AHEAD = 8


@dataclass
class Score:
    runs: int = 0
    steps: int = 0
    failures: int = 0
    warnings: int = 0
    # Warnings whose call did fail.
    foreseen: int = 0
    recoveries: int = 0
    agreeing: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*(one + two for one, two in zip(astuple(self), astuple(other), strict=True)))

    @property
    def shares(self) -> dict[str, float | None]:
        """None where there was nothing to count."""
        fractions = {
            "precision": (self.foreseen, self.warnings),
            "foreseen_share": (self.foreseen, self.failures),
            "recovery_share": (self.recoveries, self.failures),
            "agreement": (self.agreeing, self.recoveries),
        }
        return {name: round(part / whole, 4) if whole else None for name, (part, whole) in fractions.items()}

    def to_json(self) -> dict[str, Any]:
        return vars(self) | self.shares


def agrees(failed: Call, advised: Call, following: Sequence[RecordedStep]) -> bool:
    """The advice brings in something that the failed call lacked, and that the agent went on to use."""
    brought = terms(advised) - terms(failed)
    return any(step.result.ok and brought & terms(step.call) for step in following[:LOOK_AHEAD])


def terms(call: Call) -> set[str]:
    """Its tool, argument keys, commands and names. SQL keywords, literals and prose are none of these."""
    reading = Reading(call)
    found = {f"tool {call.tool}", *(f"key {name}" for leaf in reading.leaves for name in leaf.path)}
    if reading.statement:
        names = reading.statement.table_names | reading.statement.column_names
        return found | {name.lower() for name in names}
    words = [word for command in reading.commands for word in (*command.entry, *command.operands)]
    words += [leaf.value for leaf in reading.targets]
    return found | {posixpath.normpath(word) for word in words if not word.startswith("-")}
