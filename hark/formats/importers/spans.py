"""Reads OTLP's JSON form, keeping of each span only what a run needs."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from hark.domain.runs import Call, Result
from hark.domain.values import JsonObject
from hark.formats.importers import conventions
from hark.formats.importers.conventions import Role
from hark.formats.importers.inference import flagged_result, inferred_result
from hark.formats.importers.values import (
    name_in,
    number_of,
    object_in,
    objects_in,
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
        return self.role not in ("other", "unread tool") or self.parent_id is None or self.parent_is_remote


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
    span = Span(
        trace_id=trace_id,
        id=span_id,
        parent_id=_id(_field(fields, "parentSpanId"), 8),
        parent_is_remote=bool(_integer(fields.get("flags")) & _PARENT_IS_REMOTE),
        name=name_in(fields, "name") or "",
        role=conventions.role_of(attributes),
        start=_nanoseconds(_field(fields, "startTimeUnixNano")),
        end=_nanoseconds(_field(fields, "endTimeUnixNano")),
        failed=status.get("code") in (2, "2", "STATUS_CODE_ERROR") or bool(attributes.get("error.type")),
        hints=conventions.hints_in({**shared, **attributes}),
    )
    if span.role != "tool":
        return replace(span, task=conventions.task_in(attributes, span.role))
    call = conventions.call_in(attributes, span.name)
    return replace(span, call=call, result=_result(span, fields, attributes))


def _result(span: Span, fields: JsonObject, attributes: JsonObject) -> Result:
    output, is_flagged = conventions.output_in(attributes)
    status = object_in(fields.get("status"))
    if span.failed or is_flagged:
        error_type = name_in(attributes, "error.type")
        reason = output or _exception(fields) or name_in(status, "message") or error_type or ""
        result = replace(flagged_result(False, reason), error_code=error_type)
    else:
        # Status OK says only that the tool did not raise. Many return their errors.
        result = inferred_result(output) if output else Result(True)
    return replace(result, duration_ms=(span.end - span.start) / 1e6 if 0 < span.start <= span.end else None)


def _exception(fields: JsonObject) -> str:
    events = [event for event in objects_in(fields.get("events")) if event.get("name") == "exception"]
    last = _attributes(events[-1].get("attributes")) if events else {}
    return ": ".join(filter(None, (name_in(last, "exception.type"), name_in(last, "exception.message"))))
