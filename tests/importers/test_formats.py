"""What each format's reader makes of its records."""

import base64
import json
from datetime import UTC, datetime

import pytest

from hark.domain.runs import Outcome, Scope
from hark.formats import client_ids, repositories
from hark.formats.importers.inference import inferred_result
from tests.importers import samples
from tests.importers.samples import (
    chat_call,
    claude_call,
    claude_line,
    otlp,
    outline,
    read_records,
    span,
    tool_result,
    tool_span,
    tool_use,
)


@pytest.mark.parametrize("name", samples.REFUNDS)
def test_every_format_gives_the_same_run(tmp_path, name):
    [run] = read_records(tmp_path, samples.REFUNDS[name])

    assert run.task == "Refund order 7"
    assert outline(run) == [
        ("refund", {"order": 7}, False, "Error: order is not delivered"),
        ("cancel", {"order": 7}, True, "cancelled"),
    ]
    assert run.steps[0].result.inferred == (name in {"chat", "responses", "atif"})


def test_a_run_line_keeps_all_that_it_states(tmp_path):
    step = {"tool": "bash", "ok": False, "output": "no", "exit_code": 2, "at": "2025-01-01T01:00:00+01:00"}
    [run] = read_records(tmp_path, [samples.run_line(steps=[step], outcome="failed", skill="ops")])

    assert (run.scope, run.outcome) == (Scope("ops", "imported", "shop"), Outcome.FAILED)
    assert (run.steps[0].result.exit_code, run.steps[0].at) == (2, datetime(2025, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    "output",
    [
        "Error: user not found",
        "ERROR 1146 (42S02): Table 'shop.clients' doesn't exist",
        "Error executing tool search: timed out",
        "fatal: not a git repository",
        "requests.exceptions.HTTPError: 404",
        "Traceback (most recent call last):\n  ...",
        "bash: line 1: rg: command not found",
        "Exit code: 1\nWall time: 0 seconds\nOutput:\n",
        "<returncode>2</returncode>\n<output></output>",
        '{"output": "no such file", "metadata": {"exit_code": 1}}',
        '{"error": {"code": "not_found", "message": "No such order"}}',
        '{"success": false, "reason": "closed"}',
        '{"isError": true, "content": [{"type": "text", "text": "no"}]}',
    ],
)
def test_an_output_that_announces_an_error_is_a_failure(output):
    result = inferred_result(output)

    assert (result.ok, result.inferred) == (False, True)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "0 errors, 0 warnings",
        "Error handling in Go: a guide",
        "Errors: 0",
        "error: none",
        "app.log:12: Error: disk full",
        "    ValueError: raised when the input is empty",
        "Exit code: 0\nOutput:\nError: expected by this test",
        '{"error": null, "rows": 3}',
        '{"job": 7, "status": "error", "error": "out of memory"}',
        '[{"error": "one of many log lines"}]',
    ],
)
def test_an_output_that_only_mentions_an_error_is_not(output):
    assert inferred_result(output).ok


def test_conversations_come_in_wrappers_in_lists_and_one_a_line(tmp_path):
    other = [{"role": "user", "content": "Ping"}, *chat_call("c", "ping", {}, "pong")]
    response = {"input": "Refund order 7", "output": samples.responses()[1:]}

    for records in ([samples.chat(), other], [[samples.chat(), other]], [response, {"messages": other}]):
        runs = read_records(tmp_path, records)
        assert [(run.task, len(run.steps)) for run in runs] == [("Refund order 7", 2), ("Ping", 1)]


def test_reused_call_ids_bad_arguments_and_unanswered_calls(tmp_path):
    ask, answer = chat_call("call_0", "search", {}, "found")
    ask["tool_calls"][0]["function"]["arguments"] = '{"text": "cut'
    messages = [ask, answer, *chat_call("call_0", "open", {"n": 1}, "opened"), ask]

    [run] = read_records(tmp_path, messages)

    assert outline(run) == [
        ("search", {"input": '{"text": "cut'}, True, "found"),
        ("open", {"n": 1}, True, "opened"),
    ]
    assert run.steps[0].id != run.steps[1].id


def test_anthropic_has_a_flag_so_its_text_is_not_read(tmp_path):
    messages = [
        {"role": "assistant", "content": [tool_use("t", "read_log", {})]},
        {"role": "user", "content": [tool_result("t", "Error: disk full")]},
    ]

    assert read_records(tmp_path, messages)[0].steps[0].result.ok


def test_each_prompt_of_a_transcript_is_one_run(tmp_path):
    command = "<command-name>/review</command-name>\n<command-args>src</command-args>"
    records = [
        *samples.transcript(),
        claude_line("user", "<command-name>/clear</command-name>", 10),
        claude_line("user", "<local-command-stdout></local-command-stdout>", 11),
        claude_line("user", command, 12),
        claude_line("user", "Review the code in src", 13, isMeta=True),
        *claude_call("toolu_3", "Read", {"file_path": "a"}, "text", 14),
        claude_line("user", "What came before", 16, isCompactSummary=True),
        claude_line("user", [{"type": "text", "text": "[Request interrupted by user]"}], 17),
        *claude_call("toolu_4", "Read", {"file_path": "b"}, "text", 18),
    ]

    first, second = read_records(tmp_path, records)

    assert str(first.id) == client_ids.run_id("claude-code", "session-1", "prompt-1")
    assert first.scope == Scope(**repositories.shared_scope("/srv/shop"))
    assert [(step.id, step.result.exit_code) for step in first.steps] == [("toolu_1", 127), ("toolu_2", None)]
    assert first.started_at == datetime(2025, 3, 1, 10, tzinfo=UTC)
    assert (second.task, [step.id for step in second.steps]) == ("/review src", ["toolu_3", "toolu_4"])


def test_parallel_calls_are_matched_by_id_even_after_the_next_prompt(tmp_path):
    sibling = "<tool_use_error>Sibling tool call errored</tool_use_error>"
    records = [
        claude_line("user", "Look"),
        claude_line("assistant", [tool_use("a", "Read", {}), tool_use("b", "Grep", {})], 1),
        claude_line("user", [tool_result("b", sibling, is_error=True)], 2),
        claude_line("user", "And then", 3),
        claude_line("user", [tool_result("a", "text")], 4),
    ]

    [run] = read_records(tmp_path, records)

    assert [(step.call.tool, step.result.unknown) for step in run.steps] == [("Grep", True), ("Read", False)]


def test_a_resumed_session_repeats_its_earlier_runs_under_the_same_ids(tmp_path):
    records = [claude_line("user", "Look"), *claude_call("a", "Read", {}, "text", 1)]

    [original] = read_records(tmp_path, records)
    [copy] = read_records(tmp_path, [{**record, "sessionId": "session-2"} for record in records])

    assert copy.id == original.id


def test_atif_skips_copied_context_and_reads_subagents(tmp_path):
    trajectory = samples.atif()
    trajectory["steps"][1]["is_copied_context"] = True
    flagged = samples.atif_turn("b", "look", "nothing here\n\n[error] tool reported failure")
    trajectory["subagent_trajectories"] = [{"steps": [{"source": "user", "message": "Look"}, flagged]}]

    parent, child = read_records(tmp_path, [trajectory])

    assert [step.call.tool for step in parent.steps] == ["cancel"]
    assert (child.scope.skill, outline(child)) == ("clerk", [("look", {"order": 7}, False, "nothing here")])


def test_openinference_spans_with_base64_ids(tmp_path):
    raised = {"exception.type": "KeyError", "exception.message": "order"}
    spans = [
        span(1, {"openinference.span.kind": "CHAIN", "input.value": "Refund order 7"}, parent=None),
        span(
            2,
            {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": "{'order': 7}"},
            status={"code": "STATUS_CODE_ERROR"},
            events=[{"name": "exception", "attributes": samples.attributes(raised)}],
        ),
    ]
    [in_hex] = read_records(tmp_path, [otlp(spans)])
    for one in spans:
        for field in ("traceId", "spanId", "parentSpanId"):
            one[field] = base64.b64encode(bytes.fromhex(one[field])).decode()
    in_tempo = json.loads(json.dumps(otlp(spans)).replace("resourceSpans", "batches"))

    assert read_records(tmp_path, [in_tempo]) == [in_hex]
    assert (in_hex.task, in_hex.steps[0].result.duration_ms) == ("Refund order 7", 1000)
    assert outline(in_hex) == [("refund", {"order": 7}, False, "KeyError: order")]


@pytest.mark.parametrize(
    ("resource", "scope"),
    [
        ({"service.name": "unknown_service:python"}, Scope("clerk", "imported", "default")),
        ({"service.name": "support", "deployment.environment.name": "eu"}, Scope("clerk", "support", "eu")),
        ({"hark.skill": "a", "hark.workflow": "b", "hark.environment": "c"}, Scope("a", "b", "c")),
    ],
)
def test_the_scope_of_a_trace(tmp_path, resource, scope):
    assert read_records(tmp_path, [otlp(samples.trace_spans(), resource)])[0].scope == scope


def test_a_call_that_client_and_server_both_traced_is_one_step(tmp_path):
    spans = [tool_span(2, "refund", "done"), tool_span(3, "refund", "done", parent=2)]

    assert len(read_records(tmp_path, [otlp(spans)])[0].steps) == 1


def test_a_trace_without_an_agent_is_no_run(tmp_path):
    assert read_records(tmp_path, [otlp([span(1, {"http.route": "/"}, parent=None)])]) == []
