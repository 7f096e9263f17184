"""One memory for one thing known."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from hark.api.schemas.common import Call
from hark.api.schemas.memories import Evidence, Failure, Reach
from hark.api.schemas.scopes import Scope
from hark.memory.analytics.impact import Conclusion

MemoryKind = Literal["lesson", "recipe", "fact", "note", "experience"]
MemoryState = Literal["candidate", "active", "held", "disputed", "refuted", "withdrawn", "invalidated"]


class CausedFailure(Failure):
    cause: str


class Mistake(BaseModel):
    problem: str = Field(description="What goes wrong.")
    advice: str = Field(description="What to do.")
    failure: CausedFailure
    avoid: list[str] = Field(description="Which calls fail, in words.")
    example: Call = Field(description="A call that failed.")
    instead: list[Call] = Field(description="The calls that then worked.")
    lesson_ids: list[UUID] = Field(description="The lessons of /v1/lessons that it stands for.")
    next_probe_at: datetime | None


class Memory(BaseModel):
    id: UUID
    kind: MemoryKind
    scope: Scope
    state: MemoryState = Field(description="Held, if any part of it is.")
    in_use: bool = Field(description="Runs are given `text`.")
    to_review: bool = Field(description="Held, disputed, or a fact that nobody has approved.")
    text: str = Field(description="Without what is held.")
    held_text: str | None = Field(None, description="What an approval would let through. For admin keys.")
    held_reason: str | None
    held_because: str | None = Field(description='Completes "Held because it …".')
    version: str
    calls: int = Field(description="That failed this way; or that a recipe or a fact took to find out.")
    runs: int = Field(description="That made the mistake, or that bear it out.")
    shown: int = Field(description="Runs that were told it.")
    followed: int | None = Field(
        description="Of those, the runs that used it, or finished without the mistake."
    )
    succeeded: int | None = Field(description="Of those, where the call worked; for a lesson, the run.")
    lesson: Mistake | None = None
    author: str | None
    backed: bool | None = Field(None, description="Its names and figures occur in a run's steps.")
    approved: bool = False
    reworded: bool
    pinned: bool
    fits: bool | None = Field(None, description="Of a note: briefs have room for it.")
    user: str | None = Field(None, description="A user that it is limited to.")
    machines: list[str] | None = Field(
        None, description="Null is all. An empty name is a run that names none."
    )
    source_run_id: UUID | None
    promoted_from: UUID | None
    created_at: datetime
    last_seen_at: datetime
    invalidated_at: datetime | None
    invalidation_reason: str | None


class Testimony(Evidence):
    stance: Literal["worked", "stated", "confirmed", "failed", "replaced"]


class Group(BaseModel):
    runs: int
    mean: float | None


class Measure(BaseModel):
    name: Literal["success", "failures", "calls", "dollars"]
    with_memory: Group
    without_memory: Group
    difference: float | None = Field(description="With memory, less without.")
    low: float | None = Field(description="A scope's four intervals hold together with 95% confidence.")
    high: float | None
    verdict: Conclusion


class Trial(BaseModel):
    """Compares the runs that were drawn to get this one memory with those drawn to go without it."""

    verdict: Conclusion
    measures: list[Measure]


class MemoryDetail(Memory):
    evidence: list[Testimony] = Field(description="The latest 100 for it, and up to 50 against.")
    uses: list[Reach] = Field(description="The latest 100.")
    trial: Trial
    origin: Memory | None = Field(description="What it was promoted from.")
    copies: list[Memory] = Field(description="Where it was promoted to.")


class Invalidated(MemoryDetail):
    also: list[Memory] = Field(description="The other memories that go with it.")


class Erased(BaseModel):
    id: UUID
    erased: bool = Field(description="False: it is out of use, and the next upkeep erases it.")
