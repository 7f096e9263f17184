import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from hark.domain.access import Role

CURRENT = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": CURRENT, "io.modelcontextprotocol/clientCapabilities": {}}
WRONG = {"tool": "sql", "arguments": {"query": "SELECT name FROM countries"}}
RIGHT = {"tool": "sql", "arguments": {"query": "SELECT name FROM country"}}
FAILURE = {"ok": False, "output": 'relation "countries" does not exist', "error_code": "42P01"}
PAGE = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text()


@pytest.fixture(autouse=True)
def _patient_client(monkeypatch):
    # It would take a server that is slow to start for one of an earlier revision.
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 200)


@asynccontextmanager
async def documented_client(way, mode):
    """The official client, set up by the manual's own configuration."""
    text = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)[way == "http"]
    stated = json.loads(os.path.expandvars(text))["mcpServers"]["hark"]
    async with httpx2.AsyncClient(headers=stated.get("headers"), timeout=120, trust_env=False) as http:
        if way == "http":
            server = streamable_http_client(stated["url"], http_client=http)
        else:
            server = StdioServerParameters(**stated, env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            yield client


@pytest.mark.parametrize("way", ["http", "stdio"])
@pytest.mark.parametrize(("mode", "version"), [("auto", CURRENT), ("legacy", "2025-11-25")])
def test_the_official_client_learns_and_unlearns(gateway, api, way, mode, version):
    async def session():
        async with documented_client(way, mode) as client:

            async def call(name, **arguments):
                jsonschema.validate(arguments, schemas[name])
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            assert client.protocol_version == version
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert list(schemas) == re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)

            run = {"run_id": (await call("recall", task="List the countries"))["run_id"]}
            await call("record", **run, **WRONG, **FAILURE)
            await call("record", **run, **RIGHT, ok=True)
            await call("finish", **run, outcome="succeeded")
            await call("note", text="Names are in English.")

            recalled = await call("recall", task="List the countries")
            assert {memory["kind"] for memory in recalled["memories"]} == {"lesson", "experience", "note"}
            run = {"run_id": recalled["run_id"]}
            assert (await call("check", **run, **WRONG))["lesson"]["instead"] == [RIGHT]
            assert (await call("record", **run, **WRONG, **FAILURE))["recovery"]["calls"] == [RIGHT]
            for memory in recalled["memories"]:
                assert (await call("invalidate", id=memory["id"], reason="Stale."))["kind"] == memory["kind"]
            assert (await call("recall", task="List the countries", start_run=False))["brief"] == ""

            mistake = await client.call_tool("investigate", {"workflow": "nothing", "task": "Why?"})
            assert mistake.is_error
            assert "query-regression" in mistake.content[0].text

    asyncio.run(session())
    assert [run["scope"]["environment"] for run in api.get("/v1/runs")["items"]] == ["staging"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["http", "stdio"])
def test_an_investigation_returns_its_diagnosis(gateway, api, way):
    demo = api.get("/v1/site")["demo"]
    asked = {name: demo[name] for name in ("workflow", "environment", "task")}

    async def session():
        async with documented_client(way, "auto") as client:
            return await client.call_tool("investigate", asked)

    result = asyncio.run(session())
    assert not result.is_error, result.content
    report = result.structured_content
    assert report["status"] == "succeeded"
    assert report["diagnosis"] == api.get(f"/v1/runs/{report['id']}")["summary"]


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def mirrored(method, version=CURRENT, **more):
    return {"MCP-Protocol-Version": version, "Mcp-Method": method, **more}


def call(api, name, **arguments):
    return api.post("/mcp", message("tools/call", name=name, arguments=arguments))["result"]


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ([], "2025-11-25"),
    ],
)
def test_a_handshake_agrees_on_a_version_and_opens_no_session(api, asked, given):
    answer = api.send("POST", "/mcp", message("initialize", protocolVersion=asked))
    assert answer.json["result"]["protocolVersion"] == given
    assert answer.headers["Content-Type"] == "application/json"
    assert "mcp-session-id" not in map(str.lower, answer.headers)


FUTURE = META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (b"{oops", {}, 400, -32700),
        (b"[" * 100_000, {}, 400, -32700),
        ([message("ping")], {"MCP-Protocol-Version": "2025-06-18"}, 400, -32600),
        (message("ping") | {"id": None}, {}, 400, -32600),
        (message("ping") | {"params": []}, {}, 400, -32602),
        (message("tools/call", name=["recall"]), {}, 200, -32602),
        (message("resources/list"), {}, 200, -32601),
        (message("tools/list"), {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
        (message("tools/list"), mirrored("tools/list"), 400, -32602),
        (message("tools/list", _meta=META), {}, 400, -32020),
        (message("tools/list", _meta=META), mirrored("tools/call"), 400, -32020),
        (
            message("tools/call", _meta=META, name="note"),
            mirrored("tools/call", **{"Mcp-Name": "x"}),
            400,
            -32020,
        ),
        (message("tools/list", _meta=FUTURE), mirrored("tools/list", "2099-01-01"), 400, -32022),
        (message("ping", _meta=META), mirrored("ping"), 404, -32601),
    ],
    ids=range(14),
)
def test_a_faulty_message_gets_the_protocols_error(api, body, headers, status, code):
    answer = api.send("POST", "/mcp", body, headers)
    assert (answer.status, answer.json["error"]["code"]) == (status, code)


def test_the_rules_of_the_http_transport(api):
    notified = api.send("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (notified.status, notified.body) == (202, b"")
    assert api.send("GET", "/mcp").status == api.send("DELETE", "/mcp").status == 405
    assert api.with_key(None).send("POST", "/mcp", message("ping")).status == 401
    assert api.send("POST", "/mcp?enviroment=x", message("ping")).status == 400
    for origin, status in (("https://hark.test", 200), ("https://other.test", 403), ("null", 403)):
        assert (
            api.send("POST", "/mcp", message("ping"), {"Host": "hark.test", "Origin": origin}).status
            == status
        )


@pytest.mark.parametrize(
    ("name", "arguments", "fix"),
    [
        ("recall", {}, "task is required"),
        ("recall", {"task": "x", "scope": "staging"}, "scope should be an object"),
        ("recall", {"task": "x", "scope": {"env": "x"}}, "scope.env is not a field"),
        ("check", {"run_id": "../keys?", "tool": "sql"}, "run_id should be the UUID"),
        ("invalidate", {"id": "../keys", "reason": "x"}, "is a UUID"),
        (
            "investigate",
            {"workflow": "x", "task": "y", "allow_write": True},
            "allow_write is not an argument",
        ),
    ],
)
def test_a_models_mistake_comes_back_with_its_fix(api, name, arguments, fix):
    result = call(api, name, **arguments)
    assert result["isError"]
    assert fix in result["content"][0]["text"]


def test_the_tools_have_the_keys_rights_and_no_more(api, services, access):
    run_id = call(api, "recall", task="Look")["structuredContent"]["run_id"]
    note_id = call(api, "note", text="Names are in English.")["structuredContent"]["id"]
    reader = api.with_key(services.keys.create(access, role=Role.READ)["key"])

    recalled = call(reader, "recall", task="Look")["structuredContent"]
    assert (recalled["run_id"], "in English" in recalled["brief"]) == (None, True)
    assert call(reader, "record", run_id=run_id, tool="sql", ok=True)["isError"]
    assert call(reader, "invalidate", id=note_id, reason="No.")["isError"]
    assert api.get(f"/v1/notes/{note_id}")["state"] == "active"


def test_stdio_outlives_bad_lines_and_an_absent_server():
    asked = message("tools/call", name="recall", arguments={"task": "Look"})
    done = subprocess.run(
        ["hark", "mcp"], input=f"oops\n\n{json.dumps(asked)}\n".encode(), capture_output=True
    )
    replies = {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, replies[None]["error"]["code"]) == (0, -32700)
    assert "not running" in replies[1]["result"]["content"][0]["text"]


def test_other_requests_import_nothing_of_mcp():
    code = (
        "import sys; from hark.api import app; app.router_of('checks');"
        "print([name for name in sys.modules if 'mcp' in name.split('.')]);"
        "import hark.api.routes.mcp; print('mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\nFalse\n"
