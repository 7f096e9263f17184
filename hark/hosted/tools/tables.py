"""The base of every table in workflow.toml. It words each mistake as a cause and a fix."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

_WRONG_TYPE = {"dict_type": "a table", "list_type": "a list", "string_type": "text in quotes"}


def choices(wrong: object, known: Iterable[str]) -> str:
    """The fix for a name that is not among the known ones."""
    names = list(known)
    if meant := _closest(wrong, names):
        return f"Did you mean {meant}?"
    return f"Choose from: {', '.join(names)}." if names else "There is none to choose from; declare it first."


def _closest(wrong: object, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(str(wrong), known, 1, 0.7)), None)


class Table(BaseModel):
    """A field's description completes "Set it to ...". A validator's message carries its own fix."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(value)
        except ValidationError as error:
            explained = [
                InitErrorDetails(
                    type=PydanticCustomError("explained", "{text}", cls._context(each)),
                    loc=each["loc"],
                    input=None,
                )
                for each in error.errors()
            ]
            raise ValidationError.from_exception_data(cls.__name__, explained) from None

    @classmethod
    def _context(cls, error: ErrorDetails) -> dict[str, Any]:
        """The `text`; with `meant` for a key that is not known, and `missing` for one that is absent."""
        if error["type"] == "explained":
            return error["ctx"]
        context: dict[str, Any] = {"text": cls._wording(error)}
        if error["type"] == "extra_forbidden":
            context["meant"] = _closest(error["loc"][0], cls.model_fields)
        if error["type"] == "missing":
            context["missing"] = True
        return context

    @classmethod
    def _wording(cls, error: ErrorDetails) -> str:
        if error["type"] == "value_error":
            return error["msg"].removeprefix("Value error, ")
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        if not error["loc"]:
            return f"This is not a table. Make it one, with keys from: {', '.join(fields)}."
        key = str(error["loc"][0])
        if key not in fields:
            return f"This key is not known. {choices(key, fields)}"
        if error["type"] == "missing":
            cause = "This key is missing"
        elif error["type"] == "string_pattern_mismatch":
            cause = "This is not of the right form"
        elif error["type"] in _WRONG_TYPE:
            cause = f"This is not {_WRONG_TYPE[error['type']]}"
        else:
            cause = error["msg"].replace("Input should", "This should").replace(" after validation", "")
        return f"{cause}. Set {key} to {fields[key].description}."


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is not a regular expression: {error}. Mend it, in 'single quotes'.") from None
    return pattern


Regex = Annotated[str, AfterValidator(_compiles)]
# The form of a tool's name is what every model provider accepts.
TOOL_NAME = r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$"
ToolName = Annotated[str, Field(pattern=TOOL_NAME)]
IDENTIFIER = r"^[A-Za-z_][A-Za-z0-9_]{0,127}$"
Identifier = Annotated[str, Field(pattern=IDENTIFIER)]
FUNCTION = r"^([\w-]+/)*[\w-]+\.py:\w+$"
Function = Annotated[str, Field(pattern=FUNCTION)]
A_FUNCTION = 'a function of this folder, as in "tools.py:connect"'
A_SECRET = 'the name of a secret, as in "HARK_TARGET_URL", and never its value'

# The key, from the table that reports it, then the cause and the fix.
Mistake = tuple[str, str]


def within(key: str, mistakes: Iterable[Mistake]) -> Iterator[Mistake]:
    return ((f"{key}.{inner}".rstrip("."), message) for inner, message in mistakes)


def unknown(key: str, names: Iterable[str], known: Collection[str], what: str) -> Iterator[Mistake]:
    return (
        (key, f"There is no {what} {name}. {choices(name, known)}") for name in names if name not in known
    )


def is_unknown(message: str, what: str) -> bool:
    """Whether `unknown` gave this message, for a name of this kind."""
    return message.startswith(f"There is no {what} ")
