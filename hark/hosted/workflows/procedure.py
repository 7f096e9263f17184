"""Runs a declared procedure: makes its calls, recovers from failures, and concludes from what came back."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from hark.domain.investigations import Diagnosis, Finding, Investigation, Observation
from hark.domain.runs import Call, FailureKind
from hark.domain.values import JsonObject, canonical
from hark.domain.workflows import ToolSpec
from hark.hosted.workflows.expressions import Evaluator, ExpressionError
from hark.hosted.workflows.fields import Lack, Use
from hark.hosted.workflows.procedure_format import FindingTable, ProcedureTable, StepTable, names_read

_MATCHES = 2_000
_FINDINGS = 20
_NUMBER = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]+)?")
# The lines that programs draw around their headings.
_RULE = re.compile(r"([-=_!*#~])\1{5,}")

# Each distinct finding, with its sentence.
_Found = dict[str, tuple[Finding, str]]


@dataclass(frozen=True)
class DeclaredProcedure:
    table: ProcedureTable
    tools: Mapping[str, ToolSpec]
    # A task to show to someone whose own was not understood.
    example: str | None = None
    # The tools that are other workflows.
    delegates: Collection[str] = ()

    def __call__(self, investigation: Investigation) -> Diagnosis:
        run = _Run(investigation, self.tools, self.delegates)
        run.names["task"] = {
            "text": investigation.task,
            "matches": _extract(self.table.extract, investigation.task),
        }
        try:
            failure = run.take_all(self.table.steps)
            found = {} if failure else run.findings(self.table)
            if failure or (not found and any(lack.decisive for lack in self._lacks(run))):
                return _failed(self._lacks(run), failure or "So nothing can be concluded.")
            diagnosis = run.conclude(self.table, found)
        except ExpressionError as error:
            return _failed(self._lacks(run), f"An expression of the workflow's procedure failed. {error}")
        notes = [lack.message for lack in self._lacks(run)]
        lines = [diagnosis.summary, *notes] if found else [*notes, diagnosis.summary]
        return replace(diagnosis, summary="\n".join(lines))

    def _lacks(self, run: "_Run") -> list[Lack]:
        """What the task and the answers have lacked so far."""
        fields, task = run.expressions.fields, run.names["task"]
        if not self.table.extract or task["matches"]:
            return fields.lacks
        patterns = " or ".join(self.table.extract)
        example = f"\nWord it like this: {self.example}" if self.example else ""
        message = f"The task does not match what this workflow looks for in it: {patterns}{example}"
        return [Lack(message, fields.needed_empty(task)), *fields.lacks]


def _failed(lacks: Sequence[Lack], why: str) -> Diagnosis:
    return Diagnosis("\n".join([*(lack.message for lack in lacks), why]), failed=True)


@dataclass
class _Run:
    investigation: Investigation
    tools: Mapping[str, ToolSpec]
    delegates: Collection[str]
    names: dict[str, Any] = field(default_factory=dict)
    # For each step's id, the numbers of the recorded steps behind it.
    evidence: dict[str, list[int]] = field(default_factory=dict)
    expressions: Evaluator = field(default_factory=Evaluator)
    # What the reader should know was not looked at.
    gaps: list[str] = field(default_factory=list)

    def take_all(self, steps: Sequence[StepTable]) -> str | None:
        """Says why, when the procedure cannot go on."""
        for position, step in enumerate(steps):
            self._announce(steps[position:])
            if failure := self._take(step):
                return failure
        return None

    def _announce(self, steps: Sequence[StepTable]) -> None:
        """The first calls of the steps whose inputs are known, up to a step that must run alone."""
        for step in steps:
            if not all(self.tools[each.tool].side_by_side for each in step.calls if each.tool in self.tools):
                return
            if step.reads <= self.names.keys():
                for item in self._items(step)[: 1 if step.until else step.limit]:
                    for call in self._calls(step, {**self.names, "item": item})[:1]:
                        self.investigation.prefetch(call.tool, **call.arguments)

    def _take(self, step: StepTable) -> str | None:
        results: list[JsonObject] = []
        items = self._items(step)
        self.names[step.id] = results if step.each else None
        for item in items[: step.limit]:
            names = {**self.names, "item": item}
            result = self._answer(step, names) | {"item": item}
            results.append(result)
            if step.until and self.expressions.holds(step.until, names):
                break
        else:
            if len(items) > step.limit:
                self.gaps.append(f"The step {step.id} looked at {step.limit} of {len(items)}.")
        self.names[step.id] = results if step.each else next(iter(results), None)
        self.evidence[step.id] = [result["step"] for result in results if result["step"] is not None]
        failures = [result["text"] for result in results if not result["ok"]]
        if failures and len(failures) == len(results) and not step.optional:
            return f"The step {step.id} could not be carried out.\n{failures[0]}"
        if failures:
            self.gaps.append(
                f"The step {step.id} gave no evidence{' for some items' if len(results) > 1 else ''}."
            )
        return None

    def findings(self, table: ProcedureTable) -> _Found:
        return {
            canonical([finding.kind, finding.subject, sentence]): (finding, sentence)
            for rule in table.findings
            for finding, sentence in self._findings(rule)
        }

    def conclude(self, table: ProcedureTable, found: _Found) -> Diagnosis:
        kept = list(found.values())[:_FINDINGS]
        sentences = [sentence for _, sentence in kept] or [
            self.expressions.render_text(table.otherwise, self.names)
        ]
        if len(found) > len(kept):
            sentences.append(f"There are {len(found) - len(kept)} more findings.")
        if found and (details := self.expressions.render_text(table.details, self.names).strip()):
            sentences.append(details)
        return Diagnosis("\n".join([*sentences, *self.gaps]), [finding for finding, _ in kept])

    def _findings(self, rule: FindingTable) -> Iterator[tuple[Finding, str]]:
        read = names_read(rule.expressions)
        for item in self._each(rule.each):
            names = {**self.names, "item": item}
            steps = {number for name in read for number in self._shown_by(name, item)}
            if steps and self.expressions.holds(rule.when, names):
                finding = Finding(rule.kind, self.expressions.render(rule.subject, names), sorted(steps))
                yield finding, self.expressions.render_text(rule.summary, names).strip()

    def _shown_by(self, name: str, item: Any) -> list[int]:
        """One result of a repeated step is shown by its own call, not by all of them."""
        results = self.names.get(name)
        if isinstance(results, list) and any(item is result for result in results):
            return [] if item["step"] is None else [item["step"]]
        return self.evidence.get(name, [])

    def _each(self, expression: str | None) -> list[Any]:
        if expression is None:
            return [None]
        value = self.expressions.evaluate(expression, self.names, Use.NEEDED)
        return value if isinstance(value, list) else [] if value is None else [value]

    def _items(self, step: StepTable) -> list[Any]:
        """Each once, and first those that a similar run found something about."""
        distinct = {canonical(item): item for item in self._each(step.each)}.values()
        items = [item for item in distinct if self.expressions.holds(step.when, {**self.names, "item": item})]
        leads = self.investigation.leads
        found = [value for lead in leads for finding in lead.findings for value in finding.subject.values()]
        return sorted(items, key=lambda item: not any(value in found for value in _values(item)))

    def _calls(self, step: StepTable, names: JsonObject) -> list[Call]:
        return [
            _call(self.tools[each.tool], self.expressions.render(each.arguments, names))
            for each in step.calls
            if each.tool in self.tools and self.expressions.holds(each.when, names)
        ]

    def _answer(self, step: StepTable, names: JsonObject) -> dict[str, Any]:
        """The first of the step's calls that works, or else every failure."""
        waiting = self._calls(step, names)
        # A remembered argument may stand in for a fixed one, and never for one read from this run's evidence.
        fixed = {each.tool for each in step.calls} - {
            each.tool for each in step.calls if each.expressions["arguments"]
        }
        tried: list[tuple[Call, Observation]] = []
        followed: list[Sequence[Call]] = []
        while waiting and self.investigation.calls_left > 0:
            call = waiting.pop(0)
            seen = self.investigation.call(call.tool, **call.arguments)
            if seen.ok:
                return {**_result(call, seen, step.extract), "text": seen.output}
            tried.append((call, seen))
            if self.tools[call.tool].writes and seen.kind == FailureKind.TRANSIENT:
                # It may have happened, and an alternative would then do it twice.
                waiting.clear()
                break
            if seen.instead and seen.instead not in followed:
                followed.append(seen.instead)
                if way := self._follow(seen.instead, waiting, [each for each, _ in tried], fixed):
                    waiting = [way, *(each for each in waiting if each != way)]
        lines = [f"{call.tool}: {_gist(seen.output)}" for call, seen in tried]
        lines += ["The run has no calls left."] if waiting else []
        call, seen = tried[-1] if tried else (Call(step.tool), Observation(False, ""))
        tools = ", ".join(dict.fromkeys(each.tool for each in step.calls))
        return {
            **_result(call, seen, step.extract),
            "text": "\n".join(lines) or f"None of its calls applies here: {tools}.",
        }

    def _follow(
        self, recovery: Sequence[Call], waiting: Sequence[Call], tried: Sequence[Call], fixed: Collection[str]
    ) -> Call | None:
        """Makes a recovery's repairs, and gives the call that should now answer the step."""
        # A tool that writes is called only where the author wrote it, as is a workflow, whose tools may.
        harmless = {name for name, spec in self.tools.items() if not (spec.writes or name in self.delegates)}
        *before, last = recovery
        repairs = [call for call in before if call not in (*waiting, *tried)]
        alike = [call for call in (*waiting, *(tried if repairs else ())) if call.tool == last.tool]
        if last in alike or (last.tool in fixed and last.tool in harmless and last not in tried):
            way = last
        elif alike:
            way = max(
                alike, key=lambda call: sum(last.arguments.get(k) == v for k, v in call.arguments.items())
            )
        else:
            return None
        if len(repairs) >= self.investigation.calls_left or any(
            call.tool not in harmless for call in repairs
        ):
            return None
        return (
            way if all(self.investigation.call(call.tool, **call.arguments).ok for call in repairs) else None
        )


def _call(spec: ToolSpec, arguments: JsonObject) -> Call:
    schemas = spec.parameters.get("properties", {})
    given = {name: value for name, value in arguments.items() if value is not None}
    return Call(spec.name, {name: _typed(value, schemas.get(name)) for name, value in given.items()})


def _typed(value: Any, schema: Any) -> Any:
    """`extract` gives only text, and a row's id is often a number where a tool takes a string."""
    wanted = schema.get("type") if isinstance(schema, dict) else None
    if wanted in ("integer", "number") and isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return str(value) if wanted == "string" and type(value) is int else value


def _result(call: Call, seen: Observation, extract: Sequence[str]) -> JsonObject:
    # Output that is not JSON has no `data`, so that reading it is noticed.
    data = seen.data if seen.ok else None
    is_text = seen.ok and data is None and seen.output != "null"
    return {
        "ok": seen.ok,
        "step": seen.step,
        "tool": call.tool,
        "arguments": call.arguments,
        **({} if is_text else {"data": data}),
        "matches": _extract(extract, seen.output) if seen.ok else [],
        "error_code": seen.error_code,
    }


def _extract(patterns: Sequence[str], text: str) -> list[JsonObject]:
    matches = islice(
        (match for each in patterns for match in re.finditer(each, text, re.MULTILINE)), _MATCHES
    )
    groups = dict.fromkeys(name for each in patterns for name in re.compile(each).groupindex or ["text"])
    return [groups | (match.groupdict() or {"text": match[0]}) for match in matches]


def _values(item: Any) -> list[Any]:
    return list(item.values()) if isinstance(item, dict) else item if isinstance(item, list) else [item]


def _gist(output: str) -> str:
    text = " ".join(_RULE.sub(" ", output).split())
    return text if len(text) <= 400 else f"{text[:150]} ... {text[-245:]}"
