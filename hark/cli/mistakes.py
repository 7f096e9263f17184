"""Gathers lessons into what a person wants to read: one entry for each failure, most costly first."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hark.domain.runs import Call, Scope
from hark.domain.values import JsonObject

_MOST_PATTERNS = 3


@dataclass(frozen=True)
class Mistake:
    failure: str
    kind: str
    runs: int
    calls: int
    # Which calls fail, in words.
    avoid: tuple[str, ...]
    # A call that failed, and the calls that then worked.
    example: Call
    instead: tuple[Call, ...]
    last_seen_at: str
    lesson_ids: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "example": self.example.to_json(),
            "instead": [call.to_json() for call in self.instead],
        }


def gather(lessons: Iterable[JsonObject]) -> dict[Scope, list[Mistake]]:
    """Takes the items of GET /v1/lessons. The most costly scope comes first."""
    groups: dict[Scope, dict[tuple[str, str], list[JsonObject]]] = defaultdict(lambda: defaultdict(list))
    for lesson in lessons:
        groups[Scope(**lesson["scope"])][_identity(lesson["failure"])].append(lesson)
    found = {
        scope: sorted(map(_mistake, alike.values()), key=lambda item: (-item.calls, -item.runs, item.failure))
        for scope, alike in groups.items()
    }
    return dict(sorted(found.items(), key=lambda pair: -sum(mistake.calls for mistake in pair[1])))


def _identity(failure: JsonObject) -> tuple[str, str]:
    """One missing program is one failure, however each caller words it."""
    subject, fingerprint = failure["subject"], failure["fingerprint"]
    if not subject or subject not in fingerprint:
        return "", fingerprint
    if re.search(r"(?i)\bcolumn\b", fingerprint):
        return f"{failure['kind']} column", subject.rpartition(".")[2].lower()
    return failure["kind"], subject


def _mistake(lessons: list[JsonObject]) -> Mistake:
    lessons.sort(key=lambda lesson: (-lesson["calls_lost"], -lesson["supporting_runs"], lesson["pattern"]))
    # A lesson without a cost of its own was drawn from the failure, but is about something wider.
    direct = [lesson for lesson in lessons if lesson["calls_lost"]] or lessons
    dead_ends = [lesson for lesson in direct if lesson["kind"] == "dead_end"]
    recovery = next((lesson for lesson in lessons if lesson["kind"] == "recovery"), None)
    # Lessons that quote the same line may count the same calls, so only the largest of them is taken.
    cost = {lesson["failure"]["fingerprint"]: lesson["calls_lost"] for lesson in reversed(dead_ends)}
    runs = max(lesson["supporting_runs"] for lesson in direct)
    shown = (dead_ends or direct)[0]
    return Mistake(
        failure=shown["failure"]["fingerprint"],
        kind=shown["failure"]["kind"],
        runs=runs,
        calls=max(sum(cost.values()), direct[0]["calls_lost"], runs),
        avoid=tuple(dict.fromkeys(lesson["pattern"] for lesson in dead_ends))[:_MOST_PATTERNS],
        example=Call.from_json((recovery or shown)["call"]),
        instead=tuple(Call.from_json(call) for call in recovery["calls"]) if recovery else (),
        last_seen_at=max(lesson["last_seen_at"] for lesson in direct),
        lesson_ids=tuple(dict.fromkeys(lesson["id"] for lesson in (shown, *lessons))),
    )
