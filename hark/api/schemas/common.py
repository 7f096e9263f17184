"""Pieces that many requests and answers share."""

from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from hark.domain import limits, runs


def _whole_characters(value: object) -> object:
    """JSON lets a lone surrogate through, and pydantic does not."""
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def _since_1970(moment: datetime) -> datetime:
    if moment < datetime.fromtimestamp(0, UTC):
        raise ValueError("should be in 1970 or later")
    return moment


def _not_blank(message: str) -> AfterValidator:
    def check(text: str) -> str:
        if not text.strip():
            raise ValueError(message)
        return text

    return AfterValidator(check)


WholeCharacters = BeforeValidator(_whole_characters)

Text = Annotated[str, WholeCharacters]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
Task = Annotated[str, Field(min_length=1, max_length=limits.TASK_CHARACTERS), WholeCharacters]
Learned = Annotated[str, Field(max_length=limits.SUMMARY_CHARACTERS), WholeCharacters]
Reason = Annotated[str, Field(max_length=2_000), WholeCharacters, _not_blank("Give a reason")]
Wording = Annotated[str, Field(max_length=2_000), WholeCharacters, _not_blank("Give some text")]
Seen = Annotated[
    list[Text],
    Field(max_length=4_000, description="The statement's terms that stand in output which the client kept."),
]
Time = Annotated[AwareDatetime, AfterValidator(_since_1970)]
Dollars = Annotated[float, Field(ge=0, le=1e9, strict=True)]


class Body(BaseModel):
    """A misspelt field is refused, so that what it held is not lost in silence."""

    model_config = ConfigDict(extra="forbid")


class CallRequest(Body):
    tool: Name
    arguments: dict[str, Any] = Field(default_factory=dict)
    cwd: Text | None = Field(
        None, description="The working directory, from the repository's root if inside it."
    )

    def call(self) -> runs.Call:
        return runs.Call(self.tool, self.arguments, self.cwd or None)


class Call(BaseModel):
    tool: str
    arguments: dict[str, Any]
    cwd: str | None = Field(None, exclude_if=lambda cwd: cwd is None)


class Missing(BaseModel):
    kind: str = Field(description="program, path, module, table or other.")
    name: str


class Recovery(BaseModel):
    """What worked after this failure in an earlier run, ending with the call that finally did."""

    lesson_id: UUID
    calls: list[Call]
