"""Reads OTLP's JSON form, keeping of each span only what a run needs.

Knows the GenAI conventions and OpenInference, and where Google's ADK and Pydantic AI put a call's content.
"""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hark.domain.runs import Call, Result
from hark.domain.values import JsonObject
from hark.formats.importers.inference import flagged_result, inferred_result
from hark.formats.importers.values import (
    arguments_of,
    first_in,
    name_in,
    number_of,
    object_in,
    objects_in,
    structure_in,
    text_of,
)

Role = Literal["tool", "agent", "model", "other"]

_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "input.value",
)
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", "output.value")
_MESSAGES = (
    "gen_ai.input.messages",
    "pydantic_ai.all_messages",
    "gcp.vertex.agent.llm_request",
    "input.value",
)
_FLAT_ROLE = re.compile(r"(llm\.input_messages\.(\d{1,6})\.message|gen_ai\.prompt\.(\d{1,6}))\.role")
_HINTS = (
    *("hark.skill", "hark.workflow", "hark.environment", "hark.revision", "hark.outcome", "hark.run.id"),
    *("service.name", "gen_ai.agent.name", "agent.name", "gen_ai.workflow.name"),
    *("deployment.environment.name", "deployment.environment"),
)
_PARENT_IS_REMOTE = 0x200


@dataclass(frozen=True)
class Span:
    trace_id: str
    id: str
    parent_id: str | None
    parent_is_remote: bool
    name: str
    role: Role
    # Nanoseconds since 1970; zero when absent.
    start: int
    end: int
    failed: bool
    # The attributes of the span and its resource that name a scope.
    hints: dict[str, str] = field(default_factory=dict)
    task: str | None = None
    call: Call | None = None
    result: Result | None = None

    @property
    def matters(self) -> bool:
        """It is an agent's, or may tell that the agent has finished."""
        return self.role != "other" or self.parent_id is None or self.parent_is_remote


def holds_spans(record: JsonObject) -> bool:
    return "resourceSpans" in record or "resource_spans" in record or bool(_resources(record))


def read_spans(request: JsonObject, on_rejected: Callable[[str], None]) -> Iterator[Span]:
    for resource in _resources(request):
        shared = _attributes(object_in(resource.get("resource")).get("attributes"))
        for library in objects_in(_libraries(resource)):
            for fields in objects_in(library.get("spans")):
                trace_id, span_id = _id(_field(fields, "traceId"), 16), _id(_field(fields, "spanId"), 8)
                if trace_id and span_id:
                    yield _span(trace_id, span_id, fields, shared)
                else:
                    on_rejected("A span needs a traceId of 16 bytes and a spanId of 8.")


def _resources(record: JsonObject) -> list[JsonObject]:
    """`batches` and `trace` are how Grafana Tempo saves a trace."""
    holder = object_in(record.get("trace")) or record
    resources = objects_in(_field(holder, "resourceSpans") or holder.get("batches")) or [record]
    return [resource for resource in resources if _libraries(resource) is not None]


def _libraries(resource: JsonObject) -> Any:
    return _field(resource, "scopeSpans") or _field(resource, "instrumentationLibrarySpans")


def _field(record: JsonObject, name: str) -> Any:
    """Protobuf's JSON allows a field's original name too."""
    if name in record:
        return record[name]
    return record.get(re.sub("([A-Z])", r"_\1", name).lower())


def _id(value: object, size: int) -> str | None:
    """OTLP says hex; stock protobuf printers write base64."""
    if not isinstance(value, str):
        return None
    try:
        is_hex = len(value) != 4 * -(-size // 3) or not value.endswith("=")
        raw = bytes.fromhex(value.removeprefix("0x").zfill(2 * size)) if is_hex else base64.b64decode(value)
    except ValueError:
        return None
    return raw.hex() if len(raw) == size and any(raw) else None


def _attributes(pairs: object) -> dict[str, Any]:
    return {str(pair.get("key")): _value(object_in(pair.get("value"))) for pair in objects_in(pairs)}


def _value(holder: JsonObject) -> Any:
    for kind, value in holder.items():
        if kind.startswith("array"):
            return [_value(item) for item in objects_in(object_in(value).get("values"))]
        if kind.startswith("kvlist"):
            return _attributes(object_in(value).get("values"))
        return _integer(value) if kind.startswith("int") else value
    return None


def _integer(value: object) -> int:
    text = str(value)
    return int(text) if re.fullmatch(r"-?[0-9]{1,19}", text) else int(number_of(value) or 0)


def _nanoseconds(value: object) -> int:
    number = _integer(value)
    return number if 0 < number < 2**63 else 0


def _span(trace_id: str, span_id: str, fields: JsonObject, shared: JsonObject) -> Span:
    attributes = _attributes(fields.get("attributes"))
    status = object_in(fields.get("status"))
    known = {**shared, **attributes}
    span = Span(
        trace_id=trace_id,
        id=span_id,
        parent_id=_id(_field(fields, "parentSpanId"), 8),
        parent_is_remote=bool(_integer(fields.get("flags")) & _PARENT_IS_REMOTE),
        name=name_in(fields, "name") or "",
        role=_role(attributes),
        start=_nanoseconds(_field(fields, "startTimeUnixNano")),
        end=_nanoseconds(_field(fields, "endTimeUnixNano")),
        failed=status.get("code") in (2, "2", "STATUS_CODE_ERROR") or bool(attributes.get("error.type")),
        hints={key: text for key in _HINTS if (text := name_in(known, key))},
    )
    if stated_task := name_in(known, "hark.task"):
        span.hints["hark.task"] = stated_task
    if span.role != "tool":
        return replace(span, task=_task(attributes, span.role))
    tool = name_in(attributes, "gen_ai.tool.name", "tool.name") or span.name.removeprefix("execute_tool ")
    call = Call(tool or "tool", arguments_of(first_in(attributes, *_ARGUMENTS)))
    return replace(span, call=call, result=_result(span, fields, attributes))


def _role(attributes: JsonObject) -> Role:
    operation = attributes.get("gen_ai.operation.name")
    kind = str(attributes.get("openinference.span.kind", "")).upper()
    if operation == "execute_tool" or kind == "TOOL" or (not operation and "gen_ai.tool.name" in attributes):
        # ADK adds a span that sums up parallel calls, each of which has its own.
        return "other" if attributes.get("gen_ai.tool.name") == "(merged tools)" else "tool"
    if operation in ("invoke_agent", "invoke_workflow") or kind in ("AGENT", "CHAIN"):
        return "agent"
    if "hark.task" in attributes or "pydantic_ai.all_messages" in attributes:
        return "agent"
    return "model" if operation or kind == "LLM" or "gen_ai.request.model" in attributes else "other"


def _result(span: Span, fields: JsonObject, attributes: JsonObject) -> Result:
    output = text_of(first_in(attributes, *_RESULTS))
    status = object_in(fields.get("status"))
    if span.failed:
        error_type = name_in(attributes, "error.type")
        reason = output or _exception(fields) or name_in(status, "message") or error_type or ""
        result = replace(flagged_result(False, reason), error_code=error_type)
    elif output and status.get("code") not in (1, "1", "STATUS_CODE_OK"):
        result = inferred_result(output)
    else:
        result = Result(True, output)
    return replace(result, duration_ms=(span.end - span.start) / 1e6 if 0 < span.start <= span.end else None)


def _exception(fields: JsonObject) -> str:
    events = [event for event in objects_in(fields.get("events")) if event.get("name") == "exception"]
    last = _attributes(events[-1].get("attributes")) if events else {}
    return ": ".join(filter(None, (name_in(last, "exception.type"), name_in(last, "exception.message"))))


def _task(attributes: JsonObject, role: Role) -> str | None:
    """What the user last said, or else the plain input of an agent."""
    if role == "other":
        return None
    for name in _MESSAGES:
        value = attributes.get(name)
        if text := _user_text(structure_in(value) if isinstance(value, str) else value):
            return text
    flat = [
        (int(match[2] or match[3]), name_in(attributes, f"{match[1]}.content") or "")
        for key, value in attributes.items()
        if value == "user" and (match := _FLAT_ROLE.fullmatch(key))
    ]
    if flat:
        return max(flat)[1] or None
    plain = name_in(attributes, "input.value") if role == "agent" else None
    if plain is None or (structure := structure_in(plain)) is None:
        return plain
    return name_in(object_in(structure), "input", "task", "query", "question", "prompt")


def _user_text(value: object) -> str | None:
    if isinstance(value, dict):
        value = value.get("messages") or value.get("contents")
    for message in reversed(objects_in(value)):
        if message.get("role", message.get("type")) in ("user", "human"):
            parts = objects_in(message.get("parts"))
            texts = [name_in(p, "content", "text") for p in parts if p.get("type", "text") == "text"]
            if text := ("\n".join(filter(None, texts)) or text_of(message.get("content"))).strip():
                return text
    return None
