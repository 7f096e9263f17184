"""What a place is made of: tools, files, services, and tasks with their answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

Json = dict[str, Any]

# Which of a place's seven tasks each phase takes.
PHASES = {"teach": (0, 1), "test": (2, 3, 4), "changed-1": (5,), "changed-2": (6,)}
HOME = "/home/dev"


class TrialError(Exception):
    """Said to the user as it is."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, str]  # JSON types, by name


@dataclass(frozen=True)
class Task:
    text: str
    answer: float
    solution: tuple[str, Json]  # the one call of an agent that knows the place


@dataclass(frozen=True)
class Result:
    ok: bool
    output: str
    exit_code: int | None = None
    cwd: str | None = None  # where the call began, relative to the project


class Place(ABC):
    tools: ClassVar[tuple[Tool, ...]]

    def __init__(self, changed: bool) -> None:
        self.changed = changed

    @abstractmethod
    def task(self, number: int) -> Task: ...

    @abstractmethod
    def call(self, copy: Path, tool: str, arguments: Json) -> Result:
        """`copy` is a folder that holds one ticket's state of the place."""


def figure(label: str, low: int, high: int) -> int:
    """Made-up data that is the same on every machine."""
    return low + crc32(str(crc32(label.encode()) ** 2).encode()) % (high - low + 1)
