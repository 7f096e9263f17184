"""How each model has done, by workspace, workflow and kind of step, and what follows from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from hark.domain.errors import SetupError
from hark.hosted.models.budgets import Spender
from hark.hosted.models.providers import route_in
from hark.settings import Settings
from hark.store.database import Database

_ENOUGH_MARKS = 3
_POOR_BELOW = 0.6


class StepKind(StrEnum):
    CHOOSE = "choose"
    ANSWER = "answer"


@dataclass(frozen=True)
class Record:
    good: int = 0
    total: int = 0

    @property
    def poor(self) -> bool:
        return self.total >= _ENOUGH_MARKS and self.good < _POOR_BELOW * self.total

    @property
    def reliability(self) -> float:
        """Laplace's estimate, so that a short record is never a certain one."""
        return (self.good + 1) / (self.total + 2)


@dataclass(frozen=True)
class Tiers:
    fast: Sequence[str]
    main: Sequence[str]
    strong: Sequence[str]

    @classmethod
    def read(cls, settings: Settings) -> Self:
        tiers = cls(*(route_in(settings, f"HARK_{tier}MODELS") for tier in ("FAST_", "", "STRONG_")))
        if not tiers.main:
            raise SetupError("HARK_MODELS names no model. Name one, such as openai:NAME, or unset it.")
        return tiers

    @property
    def distinct(self) -> bool:
        """Without fast or strong models, the route stays in the order in which it was written."""
        return bool(self.fast or self.strong)

    def route(self, *, strong_first: bool) -> list[str]:
        first, last = (self.strong, self.fast) if strong_first else (self.fast, self.strong)
        return list(dict.fromkeys([*first, *self.main, *last]))


def steered(route: Sequence[str], records: Mapping[str, Record]) -> list[str]:
    """Models with a poor record go last, where they still serve if the others fail."""
    return sorted(route, key=lambda model: records.get(model, Record()).poor)


class Records:
    """The records for one run's workflow."""

    def __init__(self, database: Database, run: Spender, workflow: str) -> None:
        self._database = database
        self._run = run
        self._where = {"workspace_id": run.workspace_id, "workflow": workflow}

    def mark(self, turn: int, model: str, kind: StepKind, *, good: bool) -> None:
        mark = {"run_id": self._run.run_id, "turn": turn, "model": model, "kind": kind.value, "good": good}
        self._database.execute("mark_model", **self._where, **mark)

    def of(self, kind: StepKind) -> dict[str, Record]:
        rows = self._database.all("model_records", kind=kind.value, **self._where)
        return {row["model"]: Record(row["good"], row["total"]) for row in rows}
