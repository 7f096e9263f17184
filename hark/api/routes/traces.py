"""OTLP over HTTP, as protobuf or JSON."""

import gzip
import io
import json
import zlib

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from hark.api.bodies import parse_json
from hark.api.context import Need, current, needs
from hark.domain import limits
from hark.domain.errors import BadInput, TooLarge
from hark.domain.values import JsonObject
from hark.formats.importers.spans import holds_spans, read_spans
from hark.memory.runs.held_spans import close_quiet_traces, receive_spans

router = Router()

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"


@router.post(
    "/v1/traces",
    summary="Record agents' traces as runs",
    description="OTLP/HTTP: an ExportTraceServiceRequest as protobuf or JSON, optionally with gzip.",
    tags=["Runs"],
    responses={200: {"description": "An ExportTraceServiceResponse, in the request's content type."}},
)
@needs(Need.REPORT, raw=True, body_limit=limits.TRACE_BYTES)
def export_traces():  # type: ignore[no-untyped-def]  # an annotation would make Powertools encode the bytes
    request = current()
    as_protobuf = "protobuf" in (request.header("content-type") or "").lower()
    body = _inflated(request.body, request.header("content-encoding"))
    rejected: list[str] = []
    spans = list(read_spans(_from_protobuf(body) if as_protobuf else _from_json(body), rejected.append))
    memory = request.services.memory
    rejected += receive_spans(memory, request.access, spans)
    close_quiet_traces(memory, request.access.workspace_id)

    answer = otlp.ExportTraceServiceResponse()
    if rejected:
        answer.partial_success.rejected_spans = len(rejected)
        answer.partial_success.error_message = " ".join(list(dict.fromkeys(rejected))[:3])
    if as_protobuf:
        return Response(200, _PROTOBUF, answer.SerializeToString())
    return Response(200, _JSON, json.dumps(MessageToDict(answer)))


def _inflated(body: bytes, encoding: str | None) -> bytes:
    encoding = (encoding or "identity").strip().lower()
    room = limits.TRACE_BYTES + 1
    try:
        if encoding in ("gzip", "x-gzip"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(room)
        elif encoding == "deflate":
            body = zlib.decompressobj().decompress(body, room)
        elif encoding != "identity":
            raise BadInput("Content-Encoding should be gzip, deflate or absent.")
    except (OSError, EOFError, zlib.error):
        raise BadInput(f"The body is marked as {encoding}, and is not or is cut off.") from None
    if len(body) > limits.TRACE_BYTES:
        raise TooLarge(
            f"The body has more than {limits.TRACE_BYTES:,} bytes once inflated. "
            "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE."
        )
    return body


def _from_protobuf(body: bytes) -> JsonObject:
    try:
        return MessageToDict(otlp.ExportTraceServiceRequest.FromString(body))
    except DecodeError:
        raise BadInput(f"The body is not an OTLP trace request. Send JSON as {_JSON}.") from None


def _from_json(body: bytes) -> JsonObject:
    request = parse_json(body)
    if not isinstance(request, dict) or (request and not holds_spans(request)):
        raise BadInput("The body should be an OTLP trace request: an object with resourceSpans.")
    return request
