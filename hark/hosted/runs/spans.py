"""A finished run as OpenTelemetry's GenAI spans."""

import json
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from uuid import UUID

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Span, StatusCode, set_span_in_context

from hark import __version__
from hark.domain.values import JsonObject, digest


class _RunIds(IdGenerator):
    """The trace's id is the run's, and a run that is sent twice has the same spans."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._numbers = count()

    def generate_trace_id(self) -> int:
        return UUID(self._run_id).int

    def generate_span_id(self) -> int:
        return int(digest(self._run_id, next(self._numbers))[:16], 16)


def spans_of(run: JsonObject, resource: Resource, *, content: bool) -> Sequence[ReadableSpan]:
    """An `invoke_agent` span over an `execute_tool` span for each step."""
    run_id, began = str(run["id"]), _nanoseconds(run["started_at"])
    provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=_RunIds(run_id))
    tracer = provider.get_tracer("hark", __version__)

    def span(name: str, parent: Context, start: int, end: int, values: JsonObject) -> Span:
        attributes = {key: value for key, value in values.items() if value is not None}
        made = tracer.start_span(
            name, parent, attributes=attributes | {"hark.run.id": run_id}, start_time=start
        )
        if values["error.type"]:
            made.set_status(StatusCode.ERROR)
        made.end(end)
        return made

    name = f"invoke_agent {run['scope']['skill']}"
    spans = [span(name, Context(), began, _nanoseconds(run["finished_at"]), _of_agent(run, content))]
    agent = set_span_in_context(spans[0])
    for step in run["steps"]:
        # A step is recorded when its call has ended.
        end = _nanoseconds(step["at"])
        start = max(began, end - round((step["duration_ms"] or 0) * 1e6))
        spans.append(span(f"execute_tool {step['tool']}", agent, start, end, _of_tool(step, content)))
    return [each for each in spans if isinstance(each, ReadableSpan)]


def _of_agent(run: JsonObject, content: bool) -> JsonObject:
    scope, report = run["scope"], run.get("report") or {}
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "hark",
        "gen_ai.agent.name": scope["skill"],
        "gen_ai.request.model": next(iter(report.get("models", ())), None),
        "gen_ai.usage.input_tokens": report.get("input_tokens") or None,
        "gen_ai.usage.output_tokens": report.get("output_tokens") or None,
        "error.type": "run_failed" if run["status"] == "failed" else None,
        **{f"hark.{name}": value for name, value in scope.items()},
        "hark.outcome": run["status"],
        "hark.withheld": ", ".join(report.get("withheld", ())) or None,
        "hark.experiences_used": len(report.get("experiences_used", ())),
    }
    if content:
        attributes["gen_ai.input.messages"] = _message("user", run["task"])
        attributes["gen_ai.output.messages"] = _message("assistant", run["summary"], finish_reason="stop")
    return attributes


def _of_tool(step: JsonObject, content: bool) -> JsonObject:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": step["tool"],
        "gen_ai.tool.call.id": step["id"],
        "error.type": None if step["ok"] else step["error_code"] or step["failure_kind"] or "_OTHER",
    }
    if content:
        attributes["gen_ai.tool.call.arguments"] = json.dumps(step["arguments"], ensure_ascii=False)
        attributes["gen_ai.tool.call.result"] = step["output"]
    return attributes


def _message(role: str, text: str | None, **fields: str) -> str | None:
    return text and json.dumps([{"role": role, "parts": [{"type": "text", "content": text}], **fields}])


def _nanoseconds(moment: datetime | str) -> int:
    return round(datetime.fromisoformat(str(moment)).timestamp() * 1e6) * 1000
