"""Exports hosted runs as GenAI spans, configured by OpenTelemetry's standard variables.

The SDK's exporter retries and batches on a thread, and Lambda freezes a process when it returns. So a
finished run is sent at once, in one request, and is dropped with a warning when that fails.
"""

import base64
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from hark import __version__
from hark.domain.values import JsonObject, digest
from hark.settings import Settings

logger = logging.getLogger(__name__)

_TIMEOUT_MS = 2000
_INTERNAL, _ERROR = 1, 2


def span_exporter(settings: Settings) -> Callable[[JsonObject], None] | None:
    """None unless an endpoint is set. The exporter takes a finished run as `GET /v1/runs/{id}` shows it."""

    def option(name: str) -> str | None:
        return settings.text(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or settings.text(
            f"OTEL_EXPORTER_OTLP_{name}"
        )

    def is_true(name: str, *also: str) -> bool:
        return (settings.text(name) or "").lower() in ("true", *also)

    endpoint, protocol = option("ENDPOINT"), option("PROTOCOL") or "http/protobuf"
    exporters = (settings.text("OTEL_TRACES_EXPORTER") or "otlp").lower()
    if endpoint is None or is_true("OTEL_SDK_DISABLED") or "otlp" not in exporters:
        return None
    if protocol not in ("http/protobuf", "http/json"):
        logger.warning(
            "No spans are exported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json."
        )
        return None
    resource = {"service.name": "hark", **_pairs(settings.text("OTEL_RESOURCE_ATTRIBUTES"))}
    resource["service.name"] = settings.text("OTEL_SERVICE_NAME") or resource["service.name"]
    timeout = option("TIMEOUT") or ""
    return _Exporter(
        url=settings.text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or f"{endpoint.rstrip('/')}/v1/traces",
        headers=_pairs(option("HEADERS")),
        seconds=((int(timeout) if timeout.isdecimal() else 0) or _TIMEOUT_MS) / 1000,
        as_json=protocol == "http/json",
        resource=resource,
        content=is_true("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only", "span_and_event"),
    )


def _pairs(text: str | None) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in (text or "").split(","))
    return {unquote(name).strip(): unquote(value).strip() for name, equals, value in pairs if equals}


@dataclass(frozen=True)
class _Exporter:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    seconds: float
    as_json: bool
    resource: dict[str, str]
    content: bool

    def __call__(self, run: JsonObject) -> None:
        # Only the error's type is logged: its text may quote the endpoint's credentials.
        try:
            status = self._send(run)
            failure = None if status < 300 else f"the endpoint answered {status}"
        except Exception as error:
            failure = type(error).__name__
        if failure:
            logger.warning("The spans of run %s were not exported: %s.", run.get("id"), failure)

    def _send(self, run: JsonObject) -> int:
        import httpx

        spans = spans_of(run, content=self.content)
        kind = "application/json" if self.as_json else "application/x-protobuf"
        body = json.dumps(self._request(spans)).encode() if self.as_json else self._protobuf(spans)
        headers = {**self.headers, "Content-Type": kind}
        with httpx.stream("POST", self.url, content=body, headers=headers, timeout=self.seconds) as response:
            return response.status_code

    def _request(self, spans: list[dict[str, Any]]) -> dict[str, Any]:
        library = {"scope": {"name": "hark", "version": __version__}, "spans": spans}
        return {
            "resourceSpans": [
                {"resource": {"attributes": _attributes(self.resource)}, "scopeSpans": [library]}
            ]
        }

    def _protobuf(self, spans: list[dict[str, Any]]) -> bytes:
        from google.protobuf.json_format import ParseDict
        from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

        # OTLP's JSON spells ids in hex, and protobuf's parser wants base64.
        for span in spans:
            for name in ("traceId", "spanId", "parentSpanId"):
                span[name] = base64.b64encode(bytes.fromhex(span[name])).decode()
        return ParseDict(self._request(spans), ExportTraceServiceRequest()).SerializeToString()


def spans_of(run: JsonObject, *, content: bool) -> list[dict[str, Any]]:
    """An `invoke_agent` span over an `execute_tool` span for each step. The trace's id is the run's."""
    scope, report = run["scope"], run.get("report") or {}
    start, end = _nanoseconds(run["started_at"]), _nanoseconds(run["finished_at"])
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
    agent = _span(run, 0, f"invoke_agent {scope['skill']}", start, end, attributes)
    return [agent, *(_tool_span(run, step, start, content) for step in run["steps"])]


def _tool_span(run: JsonObject, step: JsonObject, run_start: int, content: bool) -> dict[str, Any]:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": step["tool"],
        "gen_ai.tool.call.id": step["id"],
        "error.type": None if step["ok"] else step["error_code"] or step["failure_kind"] or "_OTHER",
    }
    if content:
        attributes["gen_ai.tool.call.arguments"] = json.dumps(step["arguments"], ensure_ascii=False)
        attributes["gen_ai.tool.call.result"] = step["output"]
    # A step is recorded when its call has ended.
    end = _nanoseconds(step["at"])
    start = max(run_start, end - round((step["duration_ms"] or 0) * 1e6))
    return _span(run, step["number"], f"execute_tool {step['tool']}", start, end, attributes)


def _span(
    run: JsonObject, number: int, name: str, start: int, end: int, values: JsonObject
) -> dict[str, Any]:
    run_id = str(run["id"])
    return {
        "traceId": run_id.replace("-", ""),
        "spanId": digest(run_id, number)[:16],
        "parentSpanId": digest(run_id, 0)[:16] if number else "",
        "name": name,
        "kind": _INTERNAL,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(end),
        "attributes": _attributes({**values, "hark.run.id": run_id}),
        "status": {"code": _ERROR} if values["error.type"] else {},
    }


def _attributes(values: JsonObject) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in values.items()
        if value is not None
    ]


def _message(role: str, text: str | None, **fields: str) -> str | None:
    return text and json.dumps([{"role": role, "parts": [{"type": "text", "content": text}], **fields}])


def _nanoseconds(moment: datetime | str) -> int:
    return round(datetime.fromisoformat(str(moment)).timestamp() * 1e6) * 1000
