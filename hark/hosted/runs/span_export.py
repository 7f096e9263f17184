"""Sends a finished run's spans through the OpenTelemetry SDK, as its standard variables say.

They go at once, and not through a batching thread, because Lambda freezes a process when it returns.
"""

import base64
import json
import logging
from typing import Any
from urllib.parse import unquote

import requests
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.http import Compression, trace_exporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import SpanExportResult

from hark.domain.values import JsonObject
from hark.hosted.runs.spans import spans_of
from hark.settings import Settings

logger = logging.getLogger(__name__)
# Its messages quote the endpoint, which may hold a key.
logging.getLogger(trace_exporter.__name__).disabled = True

_TIMEOUT_MS = 2000


def export_spans(settings: Settings, run: JsonObject) -> None:
    """Takes the run as `GET /v1/runs/{id}` shows it. A failure costs a warning.

    The SDK is handed each option, as on Lambda they come from the stack and from SSM, not the environment.
    """

    def option(name: str) -> str:
        general = settings.text(f"OTEL_EXPORTER_OTLP_{name}")
        return settings.text(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or general or ""

    def word(name: str) -> str:
        return (settings.text(name) or "").lower()

    protocol = option("PROTOCOL") or "http/protobuf"
    is_wanted = word("OTEL_SDK_DISABLED") != "true" and "otlp" in (word("OTEL_TRACES_EXPORTER") or "otlp")
    if not (is_wanted and option("ENDPOINT")):
        return
    if protocol not in ("http/protobuf", "http/json"):
        logger.warning(
            "No spans are exported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json."
        )
        return
    resource = {"service.name": "hark", **_pairs(settings.text("OTEL_RESOURCE_ATTRIBUTES") or "")}
    resource["service.name"] = settings.text("OTEL_SERVICE_NAME") or resource["service.name"]
    content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") in (
        "true",
        "span_only",
        "span_and_event",
    )
    milliseconds = int(option("TIMEOUT")) if option("TIMEOUT").isdecimal() else 0
    with _Session(as_json=protocol == "http/json") as session:
        try:
            exporter = trace_exporter.OTLPSpanExporter(
                endpoint=settings.text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
                or f"{option('ENDPOINT').rstrip('/')}/v1/traces",
                headers=_pairs(option("HEADERS")),
                timeout=(milliseconds or _TIMEOUT_MS) / 1000,
                compression=Compression.NoCompression if session.as_json else None,
                session=session,
            )
            if (
                exporter.export(spans_of(run, Resource(resource), content=content))
                is SpanExportResult.SUCCESS
            ):
                return
        except Exception as error:
            session.outcome = type(error).__name__
        logger.warning("The spans of run %s were not exported: %s.", run.get("id"), session.outcome)


def _pairs(text: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in text.split(","))
    return {unquote(name).strip(): unquote(value).strip() for name, equals, value in pairs if equals}


class _Session(requests.Session):
    """Notes how the last request ended, and speaks JSON if asked, which the SDK's exporter cannot."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self.outcome = "no request could be made"

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self.as_json and request.headers["Content-Type"] != "application/json":
            assert isinstance(request.body, bytes)
            request.prepare_body(_as_json(request.body), None)
            request.headers["Content-Type"] = "application/json"
        try:
            response = super().send(request, **options)
        except requests.RequestException as error:
            self.outcome = type(error).__name__
            raise
        self.outcome = f"the endpoint answered {response.status_code}"
        return response


def _as_json(protobuf: bytes) -> bytes:
    """OTLP's JSON spells ids in hex, where protobuf's has base64."""
    request = MessageToDict(ExportTraceServiceRequest.FromString(protobuf), use_integers_for_enums=True)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[name] = base64.b64decode(span[name]).hex()
    return json.dumps(request).encode()
