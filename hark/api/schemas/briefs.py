"""What a run is told before it begins."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from hark.api.schemas.common import Missing


class BriefedLesson(BaseModel):
    id: UUID
    kind: Literal["dead_end", "recovery"]
    source_run_id: UUID
    text: str
    missing: Missing | None = Field(None, description="What it says is not there. A client can look first.")


class BriefedExperience(BaseModel):
    id: UUID
    similarity: float
    source_run_id: UUID
    outcome: Literal["succeeded", "failed", "unknown"]
    copies: int = Field(description="How many near-identical experiences this one, the newest, stands for.")
    task: str
    summary: str | None
    text: str
    in_brief: bool = Field(True, description="Whether `brief` has it too.")


class BriefedNote(BaseModel):
    id: UUID
    text: str


class BriefedKnowHow(BaseModel):
    id: UUID
    source_run_id: UUID
    text: str


class Brief(BaseModel):
    brief: str = Field(description="For the agent's prompt. Empty when memory has nothing to say.")
    experiences: list[BriefedExperience]
    lessons: list[BriefedLesson]
    recipes: list[BriefedKnowHow] = []
    facts: list[BriefedKnowHow] = []
    notes: list[BriefedNote]
    threshold: float | None = Field(description="The least similarity recalled. Null without an embedder.")
