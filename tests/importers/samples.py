"""Small recordings in each format, built from their parts."""

import json

from hark.formats.importers import read_runs

TRACE = "5b8efff798038103d269b633813fc60c"
NOON = 1_750_000_000 * 10**9


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    return path


def read(*paths):
    problems = []
    return list(read_runs(paths, problems.append)), problems


def read_records(tmp_path, records):
    runs, problems = read(write_lines(tmp_path / "records", records))
    assert problems == []
    return runs


def outline(run):
    return [(step.call.tool, step.call.arguments, step.result.ok, step.result.output) for step in run.steps]


def query(sql, error=None):
    return {"tool": "sql", "arguments": {"query": sql}, "ok": error is None, "output": error or "1 row"}


MISSING_TABLE = query("SELECT name FROM clients", 'ERROR: relation "clients" does not exist')
RIGHT_TABLE = query("SELECT name FROM customer")


def run_line(name="first", steps=(MISSING_TABLE, RIGHT_TABLE), **fields):
    return {
        "id": name,
        "environment": "shop",
        "task": "Who ordered a café table?",
        "outcome": "succeeded",
        "steps": list(steps),
        **fields,
    }


def claude_line(kind, content, second=0, **fields):
    return {
        "type": kind,
        "sessionId": "session-1",
        "cwd": "/srv/shop",
        "uuid": f"line-{kind}-{second}",
        "timestamp": f"2025-03-01T10:00:{second:02}.000Z",
        "message": {"role": kind, "content": content},
        **fields,
    }


def tool_use(call_id, tool, arguments):
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}


def tool_result(call_id, content, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


def claude_call(call_id, tool, arguments, output, second, failed=False, **fields):
    return [
        claude_line("assistant", [tool_use(call_id, tool, arguments)], second, **fields),
        claude_line("user", [tool_result(call_id, output, is_error=failed)], second + 1, **fields),
    ]


def transcript():
    no_pytest = "Exit code 127\nbash: pytest: command not found"
    return [
        {"type": "summary", "summary": "Running tests", "leafUuid": "line-0"},
        claude_line("user", "Run the tests", promptId="prompt-1"),
        *claude_call("toolu_1", "Bash", {"command": "pytest tests/a.py"}, no_pytest, 1, failed=True),
        *claude_call("toolu_2", "Bash", {"command": "bin/check tests/a.py"}, "3 passed", 3),
    ]


def chat_call(call_id, tool, arguments, output):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]


def chat():
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Refund order 7"},
        *chat_call("call_1", "refund", {"order": 7}, "Error: order is not delivered"),
        *chat_call("call_2", "cancel", {"order": 7}, "cancelled"),
    ]


def responses():
    return [
        {"role": "user", "content": [{"type": "input_text", "text": "Refund order 7"}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "c1",
            "name": "refund",
            "arguments": '{"order":7}',
        },
        {"type": "function_call_output", "call_id": "c1", "output": "Error: order is not delivered"},
        {
            "type": "function_call",
            "id": "fc_2",
            "call_id": "c2",
            "name": "cancel",
            "arguments": '{"order":7}',
        },
        {"type": "function_call_output", "call_id": "c2", "output": "cancelled"},
    ]


def anthropic():
    return [
        {"role": "user", "content": "Refund order 7"},
        {"role": "assistant", "content": [tool_use("t1", "refund", {"order": 7})]},
        {"role": "user", "content": [tool_result("t1", "Error: order is not delivered", is_error=True)]},
        {"role": "assistant", "content": [tool_use("t2", "cancel", {"order": 7})]},
        {"role": "user", "content": [tool_result("t2", [{"type": "text", "text": "cancelled"}])]},
    ]


def atif_turn(call_id, tool, output, **fields):
    return {
        "source": "agent",
        "tool_calls": [{"tool_call_id": call_id, "function_name": tool, "arguments": {"order": 7}}],
        "observation": {"results": [{"source_call_id": call_id, "content": output}]},
        **fields,
    }


def atif():
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": "s1",
        "agent": {"name": "clerk", "version": "1"},
        "steps": [
            {"source": "user", "message": "Refund order 7"},
            atif_turn("a1", "refund", "Error: order is not delivered"),
            atif_turn("a2", "cancel", "cancelled"),
        ],
    }


def attributes(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def span(number, values, parent=1, seconds=1, trace=TRACE, **fields):
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {number}",
        "startTimeUnixNano": str(NOON + number * 10**9),
        "endTimeUnixNano": str(NOON + (number + seconds) * 10**9),
        "attributes": attributes(values),
        **fields,
    }


def tool_span(number, tool, output, arguments='{"order": 7}', **fields):
    values = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": output,
    }
    return span(number, values, **fields)


def agent_span(parent=None, **fields):
    asked = [{"role": "user", "parts": [{"type": "text", "content": "Refund order 7"}]}]
    values = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "clerk",
        "gen_ai.input.messages": json.dumps(asked),
    }
    return span(1, values, parent=parent, seconds=60, **fields)


def trace_spans():
    return [
        tool_span(3, "cancel", "cancelled"),
        tool_span(2, "refund", "Error: order is not delivered", status={"code": 2}),
        agent_span(),
    ]


def otlp(spans, resource=None):
    resource = {"attributes": attributes(resource or {"service.name": "support"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


# The same two calls in each format, as the records of a file.
REFUNDS = {
    "chat": chat(),
    "responses": responses(),
    "anthropic": anthropic(),
    "atif": [atif()],
    "otlp": [otlp([one]) for one in trace_spans()],
}
EVERY_FORMAT = {**REFUNDS, "run lines": [run_line(), run_line("second")], "claude code": transcript()}
