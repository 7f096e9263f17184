"""Provenance: a memory, as it then read, reached a run with some effect."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from hark.domain.lessons import Effect, Lesson
from hark.domain.values import JsonObject
from hark.store.session import json_list

MemoryKind = Literal["experience", "lesson", "note", "recipe", "fact"]


@dataclass(frozen=True)
class Use:
    memory_id: UUID
    memory_kind: MemoryKind
    effect: Effect
    # The one run that the snapshot quotes.
    source_run_id: UUID | None
    snapshot: JsonObject


def lesson_details(lesson: Lesson) -> JsonObject:
    claim = lesson.claim
    return {
        "kind": claim.kind.value,
        "tool": claim.call.tool,
        "fingerprint": claim.failure.fingerprint,
        "supporting_runs": lesson.supporting_runs,
        "mistake": lesson.mistake,
        **({"missing": claim.missing._asdict()} if claim.missing else {}),
    }


def lesson_use(lesson: Lesson, effect: Effect, text: str) -> Use:
    return Use(lesson.id, "lesson", effect, lesson.source_run_id, {**lesson_details(lesson), "text": text})


def uses_parameter(uses: Iterable[Use]) -> object:
    return json_list(vars(use) for use in uses)
