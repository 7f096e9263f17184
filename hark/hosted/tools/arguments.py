"""A tool's parameters: the schema that a model is shown, and the check that holds calls to it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, create_model
from pydantic_core import SchemaError

from hark.domain.errors import BadInput, ToolError
from hark.domain.values import JsonObject
from hark.hosted.tools.tables import Mistake, Table

_TYPES = {"string": str, "path": str, "text": str, "integer": int, "number": float, "boolean": bool}


def invalid(message: str) -> ToolError:
    return ToolError(message, kind="invalid", code="invalid_arguments")


class Signature:
    """Takes each parameter's name, annotation and default, which is `...` when it is required."""

    def __init__(self, tool: str, parameters: Mapping[str, tuple[Any, Any]]) -> None:
        self._tool = tool
        # Aliased, so that a parameter may be called "schema" or "json".
        fields: dict[str, Any] = {
            f"p{position}": (Annotated[annotation, Field(alias=name)], default)
            for position, (name, (annotation, default)) in enumerate(parameters.items())
        }
        self._model = create_model(tool, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)

    @property
    def schema(self) -> JsonObject:
        schema = self._model.model_json_schema()
        plain: JsonObject = self._plain(schema, schema.pop("$defs", {}), ())
        return plain

    def parse(self, arguments: JsonObject) -> dict[str, Any]:
        try:
            parsed = self._model.model_validate(dict(arguments))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise invalid(f"Invalid arguments. {faults}") from None
        return {str(field.alias): getattr(parsed, key) for key, field in self._model.model_fields.items()}

    def _plain(self, schema: Any, definitions: JsonObject, inside: tuple[str, ...]) -> Any:
        """Without titles, which cost tokens, and references, which some providers refuse."""
        if isinstance(schema, list):
            return [self._plain(item, definitions, inside) for item in schema]
        if not isinstance(schema, dict):
            return schema
        plain = {key: value for key, value in schema.items() if key not in ("title", "$ref")}
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name in inside:
                raise BadInput(f"The tool {self._tool} takes {name}, which contains itself. Use a flat type.")
            return self._plain({**definitions[name], **plain}, definitions, (*inside, name))
        if plain.get("default", ...) is None:
            del plain["default"]
        for key in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
            if key in plain:
                plain[key] = self._plain(plain[key], definitions, inside)
        if "properties" in plain:
            fields = plain["properties"].items()
            plain["properties"] = {name: self._plain(field, definitions, inside) for name, field in fields}
        return plain


class Parameter(Table):
    description: str = Field("", description="what a model should pass")
    type: Literal["string", "path", "text", "integer", "number", "boolean"] = Field(
        "string", description="one of those types"
    )
    default: Any = Field(None, description="a value of the parameter's type")
    required: bool = Field(True, description="true or false")
    enum: list[Any] | None = Field(None, min_length=1, description="a list of the values allowed")
    pattern: str | None = Field(None, description="a regular expression for the whole value")
    minimum: int | float | None = Field(None, description="a number")
    maximum: int | float | None = Field(None, description="a number")
    max_length: int = Field(1000, ge=1, le=16_000, description="a number of characters, 1 to 16000")

    @property
    def is_free_text(self) -> bool:
        """The caller chooses its characters, so where it lands must be guarded."""
        return _TYPES[self.type] is str and self.enum is None

    @property
    def is_optional(self) -> bool:
        return not self.required and self.default is None

    @property
    def field(self) -> tuple[Any, Any]:
        annotation: Any = _TYPES[self.type]
        if self.enum:
            annotation = Literal[tuple(self.enum)]
        elif annotation is str:
            pattern = self.pattern and f"^(?:{self.pattern})$"
            annotation = Annotated[str, Field(max_length=self.max_length, pattern=pattern)]
        elif annotation is not bool:
            annotation = Annotated[annotation, Field(ge=self.minimum, le=self.maximum)]
        default = ... if self.required and self.default is None else self.default
        return Annotated[annotation, Field(description=self.description or None)], default

    def mistakes(self) -> Iterator[Mistake]:
        kind = _TYPES[self.type]
        if any(type(value) not in ((int, float) if kind is float else (kind,)) for value in self.enum or ()):
            yield "enum", f"Its values are not all of the type {self.type}. Change them, or set type."
            return
        for key in ("pattern",) if kind is not str else ("minimum", "maximum"):
            if getattr(self, key) is not None:
                yield key, f"It means nothing for the type {self.type}. Remove it, or set type."
        try:
            signature = Signature("tool", {"default": self.field})
            if self.default is not None:
                signature.parse({"default": self.default})
        except SchemaError:
            yield (
                "pattern",
                "This is not a regular expression without look-around. Mend it, in 'single quotes'.",
            )
        except ToolError as error:
            yield (
                "default",
                f"The parameter would refuse it ({error.message.rpartition(': ')[2]}). Change it.",
            )


# Text in place of the table is the description of a string.
DeclaredParameter = Annotated[
    Parameter, BeforeValidator(lambda value: {"description": value} if isinstance(value, str) else value)
]
