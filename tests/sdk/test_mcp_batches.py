"""Revision 2025-03-26 obliges a server to take JSON-RPC batches."""

import json
import subprocess

import pytest

from tests.support.commands import HARK

NOTICE = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


@pytest.mark.parametrize("headers", [{}, {"MCP-Protocol-Version": "2025-03-26"}])
def test_each_request_of_a_batch_is_served_in_order_and_a_bad_one_stops_no_other(api, agent, headers):
    run = agent.start()
    first, second = (
        request(tool, "tools/call", name="record", arguments={"run_id": run.id, "tool": tool, "ok": True})
        for tool in ("first", "second")
    )

    answer = api.send("POST", "/mcp", [first, NOTICE, 7, request(3, "initialize"), [first], second], headers)

    outcomes = [(reply["id"], reply.get("error", {}).get("code")) for reply in answer.json]
    assert outcomes == [("first", None), (None, -32600), (3, -32600), (None, -32600), ("second", None)]
    assert [step["tool"] for step in run.read()["steps"]] == ["first", "second"]


def test_a_batch_of_notifications_and_responses_gets_no_reply(api):
    answer = api.send("POST", "/mcp", [NOTICE, {"jsonrpc": "2.0", "id": 1, "result": {}}])
    assert (answer.status, answer.body) == (202, b"")


@pytest.mark.parametrize("size", [0, 51])
def test_an_empty_or_huge_batch_gets_one_error(api, size):
    answer = api.send("POST", "/mcp", [request(number, "ping") for number in range(size)])
    assert (answer.status, answer.json["error"]["code"]) == (400, -32600)


def test_a_batch_on_standard_input_is_answered_in_one_line():
    batch = json.dumps([request(1, "ping"), NOTICE, request(2, "ping")])
    printed = subprocess.check_output([*HARK, "mcp"], input=batch, text=True)
    assert json.loads(printed) == [{"jsonrpc": "2.0", "id": number, "result": {}} for number in (1, 2)]
