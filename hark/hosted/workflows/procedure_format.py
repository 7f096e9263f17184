"""The tables of a declared procedure, and the mistakes that can be found in one before it runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hark.domain.values import JsonObject
from hark.hosted.tools.tables import Identifier, Mistake, Regex, Table, unknown, within
from hark.hosted.workflows.expressions import ExpressionError, expressions_in, names_in, stray_braces

_EXPRESSION = 'a JMESPath expression, as in "waits.data.rows"'
_EXTRACT = "a regular expression with named groups, or a list of them"
_Patterns = Annotated[
    list[Regex], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class CallTable(Table):
    tool: str = Field(description="the name of a tool")
    arguments: dict[str, Any] = Field({}, description='a table such as { pid = "{item.pid}" }')
    when: str | None = Field(None, description=_EXPRESSION)

    @property
    def expressions(self) -> dict[str, list[str]]:
        return {"when": [self.when] if self.when else [], "arguments": expressions_in(self.arguments)}


class StepTable(CallTable):
    tool: str = Field("", description="the name of a tool")
    id: Identifier = Field(description="a name of letters, digits and _, by which expressions read the step")
    alternatives: list[CallTable] = Field([], description='a list such as [{ tool = "other" }]')
    extract: _Patterns = Field([], description=_EXTRACT)
    each: str | None = Field(None, description=_EXPRESSION)
    limit: int = Field(5, ge=1, le=200, description="the most items to call the tool for")
    until: str | None = Field(None, description=_EXPRESSION)
    optional: bool = Field(False, description="true to go on when the step fails")

    @property
    def calls(self) -> list[CallTable]:
        return [self, *self.alternatives] if self.tool else self.alternatives

    @property
    def reads(self) -> set[str]:
        """The names that must be known before its first call."""
        tables = [{"each": [self.each] if self.each else []}, *(c.expressions for c in (self, *self.calls))]
        return {name for expressions in tables for name in names_read(expressions)} - {"item"}


class FindingTable(Table):
    kind: str = Field(min_length=1, description='a short name, as in "missing_index"')
    summary: str = Field(min_length=1, description="a sentence, with {expressions} for the facts")
    subject: dict[str, Any] = Field({}, description='a table such as { table = "{item.table}" }')
    each: str | None = Field(None, description=_EXPRESSION)
    when: str | None = Field(None, description=_EXPRESSION)

    @property
    def expressions(self) -> dict[str, list[str]]:
        return {
            "each": [self.each] if self.each else [],
            "when": [self.when] if self.when else [],
            "subject": expressions_in(self.subject),
            "summary": expressions_in(self.summary),
        }


class ProcedureTable(Table):
    extract: _Patterns = Field([], description=_EXTRACT)
    steps: list[StepTable] = Field(min_length=1, description="tables written [[procedure.steps]]")
    findings: list[FindingTable] = Field([], description="tables written [[procedure.findings]]")
    otherwise: str = Field(
        "The evidence shows none of the findings.", description="the summary without findings"
    )
    details: str = Field("", description="text that follows the findings' sentences")

    def mistakes(self) -> Iterator[Mistake]:
        known = ["task"]
        for position, step in enumerate(self.steps):
            yield from within(f"steps.{position}", _step_mistakes(step, known))
            known.append(step.id)
        for position, finding in enumerate(self.findings):
            key = f"findings.{position}"
            mistakes = [
                *_expression_mistakes(finding.expressions, known, bool(finding.each)),
                *_brace_mistakes(subject=finding.subject, summary=finding.summary),
            ]
            yield from within(key, mistakes)
            if not mistakes and not names_read(finding.expressions) - {"task", "item"}:
                yield key, "It reads no step, so nothing would show it. Give it a when or an each that does."
        texts = {"otherwise": self.otherwise, "details": self.details}
        yield from _expression_mistakes(
            {key: expressions_in(text) for key, text in texts.items()}, known, False
        )
        yield from _brace_mistakes(**texts)

    def call_mistakes(self, schemas: Mapping[str, JsonObject | None]) -> Iterator[Mistake]:
        """Takes each tool's schema, or None where it is not known yet."""
        for position, step in enumerate(self.steps):
            for number, call in enumerate(step.calls, 0 if step.tool else 1):
                key = f"steps.{position}" + (f".alternatives.{number - 1}" if number else "")
                yield from unknown(f"{key}.tool", [call.tool], schemas, "tool")
                if schema := schemas.get(call.tool):
                    yield from unknown(
                        f"{key}.arguments", call.arguments, schema.get("properties", {}), "parameter"
                    )
                    for name in schema.get("required", ()):
                        if name not in call.arguments:
                            yield f"{key}.arguments", f"{call.tool} needs {name}. Add it."


def names_read(expressions: Mapping[str, Sequence[str]]) -> set[str]:
    return {name for group in expressions.values() for expression in group for name in names_in(expression)}


def _step_mistakes(step: StepTable, known: Collection[str]) -> Iterator[Mistake]:
    if step.id in (*known, "item"):
        yield "id", f"The name {step.id} is taken. Choose another."
    if not step.calls:
        yield "tool", "This key is missing. Set tool to the name of a tool."
    repeats = bool(step.each)
    yield from _expression_mistakes(
        {**step.expressions, "each": [step.each] if step.each else []}, known, repeats
    )
    yield from _brace_mistakes(arguments=step.arguments)
    for position, call in enumerate(step.alternatives):
        yield from within(f"alternatives.{position}", _brace_mistakes(arguments=call.arguments))
        yield from within(f"alternatives.{position}", _expression_mistakes(call.expressions, known, repeats))
    if step.until and not repeats:
        yield "until", "It ends a step that repeats. Add each, or remove it."
    yield from _expression_mistakes({"until": [step.until] if step.until else []}, [*known, step.id], repeats)


def _brace_mistakes(**templates: Any) -> Iterator[Mistake]:
    for key, template in templates.items():
        for text in stray_braces(template):
            yield key, f'A brace has no partner in "{text}". Close the expression, or double a literal brace.'


def _expression_mistakes(
    expressions: Mapping[str, Sequence[str]], known: Collection[str], has_item: bool
) -> Iterator[Mistake]:
    for key, group in expressions.items():
        names = [*known, "item"] if has_item and key != "each" else known
        for expression in group:
            try:
                yield from unknown(key, sorted(names_in(expression)), names, "earlier step")
            except ExpressionError as error:
                yield (
                    key,
                    f"{expression} is not JMESPath ({error}). Write text as 'text' and a number as `1`.",
                )
