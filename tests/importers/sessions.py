"""Sessions in the shapes that Codex, Gemini CLI and OpenCode write. Each makes the same two calls."""

import hashlib
import json
import sqlite3
from contextlib import closing

from tests.importers.samples import write_lines

SHOP = "/srv/shop"
JUNE = "2026-06-01T10:00:00.000Z"
NO_PYTEST = "bash: pytest: command not found"


def codex_line(line_type, **payload):
    return {"timestamp": JUNE, "type": line_type, "payload": payload}


def codex_prompt(text):
    return codex_line(
        "response_item", type="message", role="user", content=[{"type": "input_text", "text": text}]
    )


def codex_call(call_id, tool, arguments, output):
    return [
        codex_line(
            "response_item", type="function_call", name=tool, call_id=call_id, arguments=json.dumps(arguments)
        ),
        codex_line("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def codex_output(state, text=""):
    return f"Chunk ID: 7e\nWall time: 0.1 seconds\nProcess {state}\nOriginal token count: 9\nOutput:\n{text}"


def codex(calls=None):
    usual = [
        *codex_call("c1", "exec_command", {"cmd": "pytest"}, codex_output("exited with code 127", NO_PYTEST)),
        *codex_call(
            "c2",
            "exec_command",
            {"cmd": "make test", "workdir": f"{SHOP}/web"},
            codex_output("exited with code 0", "3 passed"),
        ),
    ]
    return [
        codex_line("session_meta", id="session-1", cwd=SHOP),
        codex_line("event_msg", type="task_started", turn_id="turn-1"),
        codex_prompt(f"<environment_context>\n<cwd>{SHOP}</cwd>\n</environment_context>"),
        codex_line("turn_context", turn_id="turn-1", cwd=SHOP),
        codex_prompt("Fix the cart"),
        *(calls or usual),
        codex_line("event_msg", type="task_complete", turn_id="turn-1"),
    ]


def gemini_call(message_id, arguments, output, status="success", tool="run_shell_command"):
    """The message as it is written before the call, and again after it."""
    text = f"<untrusted_context>\n{output}\n</untrusted_context>\n\n<hook_context>Advice</hook_context>"
    response = {"output": text} if status == "success" else {"error": output}
    call = {"name": tool, "args": arguments, "status": "scheduled"}
    ended = {**call, "status": status, "result": [{"functionResponse": {"response": response}}]}
    return [
        {"id": message_id, "timestamp": JUNE, "type": "gemini", "toolCalls": [each]} for each in (call, ended)
    ]


def gemini(calls=None):
    usual = [
        *gemini_call(
            "m3", {"command": "pytest"}, f"Output: {NO_PYTEST}\nExit Code: 127\nProcess Group PGID: 7"
        ),
        *gemini_call(
            "m4",
            {"command": "make test", "dir_path": f"{SHOP}/web"},
            "Output: 3 passed\nProcess Group PGID: 8",
        ),
    ]
    prompt = [{"text": "<hook_context>A brief</hook_context>\n\nFix the cart"}]
    return [
        {"sessionId": "session-1", "projectHash": hashlib.sha256(SHOP.encode()).hexdigest(), "kind": "main"},
        {"id": "m1", "type": "user", "content": [{"text": "<session_context>\nLinux\n</session_context>"}]},
        {"id": "m2", "timestamp": JUNE, "type": "user", "content": prompt},
        {"$set": {"lastUpdated": JUNE}},
        *(calls or usual),
    ]


def gemini_chat(home, records):
    path = write_lines(home / "tmp/shop/chats/session-1.jsonl", records)
    (home / "tmp/shop/.project_root").write_text(SHOP)
    return path


def opencode_call(call_id, arguments, tool="bash", status="completed", **state):
    state = {"status": status, "input": arguments, "time": {"end": 1780308000000}, **state}
    return {"type": "tool", "tool": tool, "callID": call_id, "state": state}


def opencode(calls=None):
    usual = [
        opencode_call(
            "c1", {"command": "pytest"}, output=f"{NO_PYTEST}\n\n<hark>Advice</hark>", metadata={"exit": 127}
        ),
        opencode_call(
            "c2", {"command": "make test", "workdir": "web"}, output="3 passed", metadata={"exit": 0}
        ),
    ]
    prompt = [
        {"type": "text", "text": '"Fix the cart"'},
        {"type": "text", "text": "A brief", "synthetic": True},
    ]
    return {
        "info": {"id": "session-1", "directory": SHOP},
        "messages": [
            {"info": {"id": "msg_1", "role": "user", "time": {"created": 1780308000000}}, "parts": prompt},
            {"info": {"id": "msg_2", "role": "assistant"}, "parts": calls or usual},
        ],
    }


def opencode_database(path, session):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA journal_mode = wal;
            CREATE TABLE session (id, directory, time_created);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
        """)
        database.execute("INSERT INTO session VALUES (:id, :directory, 0)", session["info"])
        for message in session["messages"]:
            ids = (message["info"]["id"], session["info"]["id"])
            database.execute("INSERT INTO message VALUES (?, ?, 0, ?)", (*ids, json.dumps(message["info"])))
            for place, part in enumerate(message["parts"]):
                database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (place, *ids, json.dumps(part)))
    return path
