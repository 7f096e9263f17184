"""Codex's hook events. They have no exit code, so that is read from the session's rollout file."""

import json
import os
import time
from contextlib import suppress

from hark.client.hooks.events import Call, Event, Result, added_context, all_text, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.hooks.events import Json, Kind

reply = added_context

_TAIL_BYTES = 4_000_000
# Codex writes the rollout from another thread, and writes nothing for a command that its sandbox stopped.
_WAITS_IN_SECONDS = (0, 0.02, 0.08, 0.2)
_KINDS: "dict[str, Kind]" = {
    "SessionStart": "session start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before call",
    "PostToolUse": "after call",
    "Stop": "stop",
    "SubagentStop": "stop",
    "SessionEnd": "end",
}


def events(payload: "Json") -> list[Event]:
    name = text_in(payload, "hook_event_name")
    if name not in _KINDS:
        return []
    kind = "compaction" if payload.get("source") == "compact" else _KINDS[name]
    event = Event(kind, text_in(payload, "session_id"), text_in(payload, "cwd"), text_in(payload, "turn_id"))
    if agent := text_in(payload, "agent_id"):
        event.thread, event.parent_thread = agent, event.session
    event.text = text_in(payload, "prompt").strip() or text_in(payload, "last_assistant_message")
    event.call = Call(
        text_in(payload, "tool_name"), payload.get("tool_input"), text_in(payload, "tool_use_id")
    )
    if kind == "after call":
        event.result = _result(event.call, payload)
    return [event]


def _result(call: Call, payload: "Json") -> Result:
    response = payload.get("tool_response")
    if call.tool == "Bash":
        code = _exit_code(text_in(payload, "transcript_path"), call.id)
        return Result(None if code is None else code == 0, all_text(response), code)
    result = Result(not (isinstance(response, dict) and response.get("isError")), all_text(response))
    result.only_quotes = not call.tool.startswith("mcp__")
    return result


def _exit_code(rollout: str, call_id: str) -> int | None:
    with suppress(OSError), open(rollout, "rb") as file:  # noqa: PTH123
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        tail = b""
        for seconds in _WAITS_IN_SECONDS:
            time.sleep(seconds)
            tail += file.read()
            if item := _completed(tail, call_id):
                return item["exit_code"] if type(item["exit_code"]) is int else None
    return None


def _completed(tail: bytes, call_id: str) -> "Json | None":
    end = len(tail)
    while call_id and (place := tail.rfind(json.dumps(call_id).encode(), 0, end)) >= 0:
        end = tail.rfind(b"\n", 0, place) + 1
        with suppress(ValueError, LookupError, TypeError):
            item: Json = json.loads(tail[end:].partition(b"\n")[0])["payload"]["item"]
            if item["id"] == call_id and "exit_code" in item:
                return item
    return None
