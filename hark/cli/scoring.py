"""Scores what memory said about recorded runs against what then happened."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Self

from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call
from hark.learning import Status, StepReading
from hark.learning.calls import Activity, Reading, ShellCall, SqlCall, read_call
from hark.learning.calls.arguments import INCIDENTAL, leaves

LOOK_AHEAD = 8
# A scope's first sessions have little to be briefed on.
SESSIONS_NOT_COUNTED = 10
_FILE_OR_NUMBER = re.compile(r"[\w-]+\.[a-z]{1,5}\b|(?<![\w>&])\d+(?![\w>])")


@dataclass
class Score:
    runs: int = 0
    steps: int = 0
    failures: int = 0
    warnings: int = 0
    # Warnings whose call did fail, or printed an error.
    foreseen: int = 0
    recoveries: int = 0
    agreeing: int = 0
    fitting: int = 0
    # Of the sessions that are counted: their first briefs, and the project commands that they ran.
    briefs: int = 0
    brief_characters: int = 0
    commands_run: int = 0
    commands_briefed: int = 0
    commands_in_briefs: int = 0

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
            "fit": (self.fitting, self.recoveries),
            "briefed_share": (self.commands_briefed, self.commands_run),
            "used_share": (self.commands_briefed, self.commands_in_briefs),
        }
        return {name: round(part / whole, 4) if whole else None for name, (part, whole) in fractions.items()}

    def to_json(self) -> dict[str, Any]:
        return vars(self) | self.shares


@dataclass
class Session:
    """The runs of one conversation."""

    first_brief: str
    commands: set[str] = field(default_factory=set)

    def add(self, step: StepReading) -> None:
        worked = [place for place, status in enumerate(step.statuses) if status is Status.WORKED]
        self.commands |= _project_commands(step.reading, worked)

    @property
    def score(self) -> Score:
        # A recipe stands in a code span, or on indented lines.
        texts = map("".join, re.findall(r"(?m)`([^`\n]+)`|^ {2,}([^`\n]+)$", self.first_brief))
        briefed = set().union(
            *(
                _project_commands(read_call(Call("shell", {"command": re.sub(r"<[\w ]+>", "x", text)})))
                for text in texts
            )
        )
        return Score(
            briefs=1,
            brief_characters=len(self.first_brief),
            commands_run=len(self.commands),
            commands_briefed=len(briefed & self.commands),
            commands_in_briefs=len(briefed),
        )


def _project_commands(reading: Reading, places: Collection[int] | None = None) -> set[str]:
    """Those that build, test or lint, such as `mise run lint` and `go test`."""
    commands = reading.commands if isinstance(reading, ShellCall) else ()
    chosen = (command for place, command in enumerate(commands) if places is None or place in places)
    return {" ".join(command.entry) for command in chosen if command.activity is Activity.BUILDS}


def agrees(failed: Call, advised: Call, following: Sequence[RecordedStep]) -> bool:
    """The advice brings in something that the failed call lacked, and that the agent went on to use."""
    brought = _terms(advised) - _terms(failed)
    return any(step.result.ok and brought & _terms(step.call) for step in following[:LOOK_AHEAD])


def fits(failed: Call, advised: Sequence[Call], following: Sequence[RecordedStep]) -> bool:
    """It changes something, and each file name and number in it belongs to this task."""
    own = " ".join(_text(call) for call in (failed, *(step.call for step in following[:LOOK_AHEAD])))
    named = {name for call in advised for name in _FILE_OR_NUMBER.findall(_text(call))}
    is_given_back = [(call.tool, _text(call)) for call in advised] == [(failed.tool, _text(failed))]
    return not is_given_back and named <= set(_FILE_OR_NUMBER.findall(own))


def _text(call: Call) -> str:
    return " ".join(
        f"{leaf.name} {leaf.value}" for leaf in leaves(call.arguments) if not INCIDENTAL.match(leaf.name)
    )


def _terms(call: Call) -> set[str]:
    """Its tool, argument keys, commands and names. SQL keywords, literals and prose are none of these."""
    reading = read_call(call)
    found = {f"tool {call.tool}", *(f"key {name}" for leaf in reading.leaves for name in leaf.path)}
    if isinstance(reading, SqlCall) and reading.statement:
        return found | {
            name.lower() for name in reading.statement.table_names | reading.statement.column_names
        }
    commands = reading.commands if isinstance(reading, ShellCall) else ()
    words = [word for command in commands for word in (*command.entry, *command.operands)]
    words += [leaf.value for leaf in reading.targets]
    return found | {posixpath.normpath(word) for word in words if word and not word.startswith("-")}
