"""`POST /v1/traces`."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor

from hark.domain import limits
from hark.memory.runs.held_spans import close_quiet_traces
from tests.importers.samples import agent_span, otlp, span, tool_span, trace_spans
from tests.support.clients import Client

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
REMOTE_PARENT = 0x301


def post(api, *spans, service="support"):
    return api.post("/v1/traces", otlp(list(spans), {"service.name": service}))


def tools(runs):
    return [[step["tool"] for step in run["steps"]] for run in runs]


@pytest.fixture
def held(store, access):
    query = "SELECT span FROM hark.held_spans WHERE workspace_id = %s"
    return lambda: [text for (text,) in store.sql(query, access.workspace_id)]


@pytest.mark.parametrize(
    ("processor", "compression"),
    [(SimpleSpanProcessor, Compression.NoCompression), (BatchSpanProcessor, Compression.Gzip)],
)
def test_the_real_exporter(server_url, key, stored, processor, compression):
    exporter = OTLPSpanExporter(
        f"{server_url}/v1/traces",
        headers={"Authorization": f"Bearer {key}"},
        compression=compression,
        timeout=60,
    )
    provider = TracerProvider(resource=Resource({"service.name": "support", "hark.environment": "eu"}))
    provider.add_span_processor(processor(exporter))
    tracer = provider.get_tracer("test")

    def tool(name):
        values = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        return tracer.start_as_current_span(name, attributes=values)

    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk", "hark.task": "Refund"}
    with tracer.start_as_current_span("POST /chat"), tracer.start_as_current_span("agent", attributes=agent):
        with tool("outer"), tool("inner"):
            pass
        with pytest.raises(PermissionError), tool("refund"):
            raise PermissionError("not for this shop")
    provider.shutdown()

    [run] = stored()
    assert (run["task"], run["scope"]) == (
        "Refund",
        {"skill": "clerk", "workflow": "support", "environment": "eu"},
    )
    assert tools([run]) == [["outer", "inner", "refund"]]
    assert (run["steps"][2]["ok"], run["steps"][2]["output"]) == (False, "PermissionError: not for this shop")


def test_split_repeated_and_child_first_batches_make_one_run(api, stored, held):
    second, first, agent = trace_spans()
    for batch in ([second], [second], [first, second]):
        assert post(api, *batch) == {}
    assert stored() == []

    for batch in ([agent], [agent], [first], [first, second, agent]):
        post(api, *batch)

    [run] = stored()
    assert (run["task"], run["status"], tools([run])) == ("Refund order 7", "unknown", [["refund", "cancel"]])
    assert held() == []


def test_a_late_span_joins_its_run(api, stored):
    post(api, agent_span())
    post(api, *trace_spans()[:2], service="another")

    assert tools(stored()) == [["refund", "cancel"]]


def test_batches_that_arrive_at_once_lose_nothing(api, stored):
    spans = [*(tool_span(number, f"tool{number}", "done") for number in range(2, 7)), agent_span()]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda one: post(api, one), spans * 2))

    assert [sorted(names) for names in tools(stored())] == [[f"tool{number}" for number in range(2, 7)]]


def test_another_services_spans_do_not_end_the_agents_run(api, stored):
    post(api, span(9, {}, parent=None), service="gateway")
    post(api, tool_span(3, "cancel", "done", flags=REMOTE_PARENT), service="tool-server")
    post(api, tool_span(2, "refund", "done"))
    assert stored() == []

    post(api, agent_span(parent=9, flags=REMOTE_PARENT))

    assert tools(stored()) == [["refund", "cancel"]]


def test_a_trace_without_an_end_is_stored_once_it_is_quiet(api, services, access, stored, held):
    post(api, *trace_spans()[:2], span(1, {}, parent=None, trace="ab" * 16))
    assert close_quiet_traces(services.memory, access.workspace_id) == 0

    assert close_quiet_traces(services.memory, access.workspace_id, quiet=timedelta(0)) == 2

    assert (tools(stored()), held()) == ([["refund", "cancel"]], [])


def test_held_spans_are_redacted_and_belong_to_one_workspace(instance, api, held):
    post(api, tool_span(2, "login", "token=s3cr3t-value \0", arguments='{"password": "hunter22"}'))
    stranger = Client.in_new_workspace(instance)
    post(stranger, agent_span())

    [text] = held()
    assert "login" in text and "hunter22" not in text and "s3cr3t" not in text
    assert [run["tool_calls"] for run in stranger.get("/v1/runs")["items"]] == [0]


def test_what_is_dropped_is_reported(api, stored):
    stranger = span(4, {"acme.tool.name": "refund"})
    query = span(5, {"db.system": "postgresql"})
    other = "a" * 32

    assert post(api, span(6, {"gen_ai.operation.name": "chat"}), query) == {}
    in_a_run = post(api, *trace_spans(), stranger, query)["partialSuccess"]
    no_run = post(api, span(1, {}, parent=None, trace=other), span(2, {}, trace=other))["partialSuccess"]

    assert (in_a_run["rejectedSpans"], "unknown convention" in in_a_run["errorMessage"]) == ("1", True)
    assert (no_run["rejectedSpans"], "makes no run" in no_run["errorMessage"]) == ("2", True)
    assert tools(stored()) == [["refund", "cancel"]]


NOT_DELIVERED = "Error: order is not delivered"
CONVENTIONS = {
    "vercel": (
        {
            "ai.operationId": "ai.generateText",
            "ai.prompt": '{"prompt": "Refund order 7"}',
            "ai.telemetry.metadata.userId": "u7",
        },
        {
            "ai.toolCall.name": "refund",
            "ai.toolCall.args": '{"order": 7}',
            "ai.toolCall.result": json.dumps(NOT_DELIVERED),
        },
    ),
    "openllmetry": (
        {
            "traceloop.span.kind": "workflow",
            "traceloop.entity.input": '{"args": ["Refund order 7"], "kwargs": {}}',
            "traceloop.association.properties.user_id": "u7",
        },
        {
            "traceloop.span.kind": "tool",
            "traceloop.entity.name": "refund",
            "traceloop.entity.input": '{"args": [], "kwargs": {"order": 7}}',
            "traceloop.entity.output": json.dumps(NOT_DELIVERED),
        },
    ),
    "openinference": (
        {
            "openinference.span.kind": "AGENT",
            "user.id": "u7",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.type": "image",
            "llm.input_messages.0.message.contents.1.message_content.text": "Refund order 7",
        },
        {
            "openinference.span.kind": "TOOL",
            "tool.name": "refund",
            "input.value": '{"order": 7}',
            "output.value": json.dumps(
                {"type": "tool", "data": {"content": NOT_DELIVERED, "tool_call_id": "c", "status": "error"}}
            ),
        },
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_and_an_error_under_status_ok(api, stored, convention):
    agent, tool = CONVENTIONS[convention]

    assert post(api, span(2, tool, status={"code": 1}), span(1, agent, parent=None)) == {}

    [run] = stored()
    assert (run["task"], run["user"]) == ("Refund order 7", "u7")
    assert [(step["tool"], step["arguments"], step["ok"], step["output"]) for step in run["steps"]] == [
        ("refund", {"order": 7}, False, NOT_DELIVERED)
    ]


def test_a_bad_span_is_a_partial_success_in_either_content_type(api, stored):
    answer = post(api, *trace_spans(), tool_span(4, "x", "done", trace="not an id"))
    request = trace_service_pb2.ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.add(name="no ids")
    binary = api.send("POST", "/v1/traces", request.SerializeToString(), PROTOBUF)

    assert answer["partialSuccess"]["rejectedSpans"] == "1"
    assert tools(stored()) == [["refund", "cancel"]]
    assert binary.headers["Content-Type"] == "application/x-protobuf"
    rejection = trace_service_pb2.ExportTraceServiceResponse.FromString(binary.body).partial_success
    assert (rejection.rejected_spans, "traceId" in rejection.error_message) == (1, True)


def test_gzipped_json_and_empty_requests(api, stored):
    packed = gzip.compress(json.dumps(otlp(trace_spans())).encode())

    assert api.send("POST", "/v1/traces", packed, {**JSON, "Content-Encoding": "gzip"}).json == {}
    assert api.send("POST", "/v1/traces", b"{}", JSON).status == 200
    empty = api.send("POST", "/v1/traces", b"", PROTOBUF)
    assert (empty.status, empty.body, len(stored())) == (200, b"", 1)


@pytest.mark.parametrize(
    ("body", "headers", "status", "words"),
    [
        (b"\xff\xff", PROTOBUF, 400, "not an OTLP trace request"),
        (b"{", JSON, 400, "not JSON"),
        (b'{"resourceLogs": []}', JSON, 400, "resourceSpans"),
        (b"{}", {"Content-Encoding": "gzip"}, 400, "marked as gzip"),
        (b"{}", {"Content-Encoding": "zstd"}, 400, "Content-Encoding"),
        (gzip.compress(b" " * (limits.TRACE_BYTES + 1)), {"Content-Encoding": "gzip"}, 413, "once inflated"),
    ],
    ids=["protobuf", "json", "logs", "gzip", "zstd", "inflated"],
)
def test_a_bad_request_names_its_fault(api, body, headers, status, words):
    answer = api.send("POST", "/v1/traces", body, headers)

    assert answer.status == status
    assert words in answer.json["message"]


@pytest.mark.slow
def test_a_pydantic_ai_agent_needs_no_attribute_of_harks(server_url, key, stored):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    headers = {"Authorization": f"Bearer {key}"}
    provider = TracerProvider()
    provider.add_span_processor(
        SimpleSpanProcessor(OTLPSpanExporter(f"{server_url}/v1/traces", headers=headers, timeout=60))
    )
    tracing = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    agent = Agent(TestModel(), name="clerk", capabilities=[tracing])
    refusals = [ModelRetry("The order is locked")]

    @agent.tool_plain
    def refund(order: int) -> str:
        if refusals:
            raise refusals.pop()
        return "refunded"

    agent.run_sync("Refund order 7")
    provider.shutdown()

    [run] = stored()
    assert (run["task"], run["scope"]["skill"]) == ("Refund order 7", "clerk")
    assert [(step["arguments"], step["ok"]) for step in run["steps"]] == [
        ({"order": 0}, False),
        ({"order": 0}, True),
    ]
    assert "The order is locked" in run["steps"][0]["output"]
