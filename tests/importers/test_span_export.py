"""Hosted runs as spans."""

import json
import subprocess
import sys
import threading

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from hark.api.events import InProcessTransport
from tests.support.clients import Client
from tests.workflows.authoring import READ, Author, serving

PROCEDURE = """
[[procedure.steps]]
id = "absent"
tool = "read"
arguments.path = "absent.log"
optional = true

[[procedure.steps]]
id = "present"
tool = "read"
arguments.path = "present.log"
"""
CONTENT = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}


@pytest.fixture
def collector():
    with serving() as server:
        yield server


@pytest.fixture
def investigate(make_instance, key, tmp_path):
    """Runs an investigation of two calls, of which the first fails, under these settings."""

    def investigate(**settings):
        author = Author(tmp_path / "trial").write(READ + PROCEDURE)
        author.put("present.log", "all is well")
        # A busy test machine is not a collector that hangs.
        patient = {"OTEL_EXPORTER_OTLP_TIMEOUT": "60000"}
        instance = make_instance(HARK_WORKFLOWS=str(author.folder), **patient | settings)
        job = {"workflow": "trial", "environment": "live", "task": "Read the logs", "wait": True}
        return InProcessTransport(instance.api, key).request("POST", "/v1/investigations", job)

    return investigate


def values(item):
    return {pair.key: pair.value.string_value for pair in item.attributes}


def test_a_hosted_run_is_an_agent_span_over_tool_spans(investigate, collector):
    run = investigate(
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url + "/",
        OTEL_EXPORTER_OTLP_HEADERS="x-team=a%20b, x-key=dummy",
        OTEL_SERVICE_NAME="memory",
    )

    [request] = collector.requests
    assert (request.path, request.headers["x-team"]) == ("/v1/traces", "a b")
    assert request.headers["Content-Type"] == "application/x-protobuf"
    [resource] = ExportTraceServiceRequest.FromString(request.body).resource_spans
    agent, failed, worked = resource.scope_spans[0].spans
    assert values(resource.resource)["service.name"] == "memory"
    assert (agent.name, agent.trace_id.hex()) == ("invoke_agent trial", run["id"].replace("-", ""))
    for tool in (failed, worked):
        assert (values(tool)["gen_ai.operation.name"], tool.parent_span_id) == ("execute_tool", agent.span_id)
        assert agent.start_time_unix_nano <= tool.start_time_unix_nano <= tool.end_time_unix_nano
    assert (failed.status.code, worked.status.code, "error.type" in values(failed)) == (2, 0, True)
    assert not any(text in request.body for text in (b"all is well", b"absent.log", b"Read the logs"))


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json"])
def test_with_content_another_workspace_can_learn_from_the_spans(investigate, instance, server_url, protocol):
    other = Client.in_new_workspace(instance)
    run = investigate(
        OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{server_url}/v1/traces",
        OTEL_EXPORTER_OTLP_TRACES_HEADERS=f"Authorization=Bearer%20{other.key}",
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        **CONTENT,
    )

    copy = other.get(f"/v1/runs/{run['id']}")
    assert (copy["task"], copy["status"]) == ("Read the logs", "succeeded")
    assert [(step["arguments"]["path"], step["ok"]) for step in copy["steps"]] == [
        ("absent.log", False),
        ("present.log", True),
    ]


def test_spans_that_come_back_make_no_second_run(investigate, collector, api, stored):
    investigate(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_EXPORTER_OTLP_PROTOCOL="http/json")

    api.post("/v1/traces", json.loads(collector.requests[0].body))

    assert [(run["kind"], len(run["steps"])) for run in stored()] == [("hosted", 2)]


@pytest.mark.parametrize("fault", ["the endpoint answered 403", "ReadTimeout"])
def test_a_failing_collector_costs_only_a_warning(investigate, collector, caplog, fault):
    released = threading.Event()
    hangs = fault == "ReadTimeout"
    collector.otherwise = lambda _: (hangs and released.wait(120), (403, {}, b""))[1]

    run = investigate(
        OTEL_EXPORTER_OTLP_ENDPOINT=f"{collector.url}/zebrafinch",
        OTEL_EXPORTER_OTLP_TIMEOUT="500" if hangs else "60000",
    )
    released.set()

    assert run["status"] == "succeeded"
    assert f"were not exported: {fault}" in caplog.text
    assert "zebrafinch" not in caplog.text


@pytest.mark.parametrize(
    "setting",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": ""},
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_EXPORTER": "none"},
        {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"},
    ],
)
def test_nothing_is_exported_unless_asked_for_over_http(investigate, collector, setting):
    assert investigate(**{"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url} | setting)["status"] == "succeeded"
    assert collector.requests == []


def test_a_passing_fault_is_tried_again(investigate, collector, caplog):
    collector.otherwise = lambda _: (503 if len(collector.requests) == 1 else 200, {}, b"")

    investigate(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)

    assert (len(collector.requests), "not exported" in caplog.text) == (2, False)


def test_the_sdk_is_not_loaded_until_a_run_is_sent():
    code = """
import sys
from hark.settings import Settings
from hark.wiring import build_services
settings = Settings({"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9"})
unused = {"maintenance_url": None, "switch": None, "dispatch": None}
services = build_services(settings, database_url="", secrets={}.get, **unused)
assert "hark.hosted.runs.investigations" not in sys.modules
assert len(services.investigations.observers) == 2
assert not {"opentelemetry", "requests", "genai_prices"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
