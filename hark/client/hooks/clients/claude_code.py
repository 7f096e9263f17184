"""Claude Code's hook events."""

import os
import re

from hark.client.hooks.events import Call, Event, Result, added_context, all_text, text_in
from hark.formats import privacy
from hark.formats.client_outputs import CLAUDE_CODE_REFUSED
from hark.formats.printed_errors import printed_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.hooks.events import Json, Kind

reply = added_context

_INVALID = "<tool_use_error>"
# How the answer begins to a call that never ran. Only PostToolBatch reports those.
NEVER_RAN = (_INVALID, *CLAUDE_CODE_REFUSED)

_SHELLS = ("Bash", "PowerShell")
_KINDS: "dict[str, Kind]" = {
    "SessionStart": "session start",
    "UserPromptSubmit": "prompt",
    "SubagentStart": "subagent",
    "PreToolUse": "before call",
    "PostToolUse": "after call",
    "PostToolUseFailure": "after call",
    "Stop": "stop",
    "SessionEnd": "end",
}


def events(payload: "Json") -> list[Event]:
    name = text_in(payload, "hook_event_name")
    if name == "PostToolBatch":
        unreported = (c for c in payload["tool_calls"] if text_in(c, "tool_response").startswith(NEVER_RAN))
        return [
            _event("after call", payload | call | {"error": call["tool_response"]}) for call in unreported
        ]
    if name not in _KINDS or (name == "Stop" and _awaits_subagent(payload)):
        return []
    compacted = name == "SessionStart" and payload.get("source") == "compact"
    return [_event("compaction" if compacted else _KINDS[name], payload)]


def _event(kind: "Kind", payload: "Json") -> Event:
    event = Event(
        kind, text_in(payload, "session_id"), text_in(payload, "cwd"), text_in(payload, "prompt_id")
    )
    event.project = os.environ.get("CLAUDE_PROJECT_DIR", "")
    event.agent = text_in(payload, "agent_id")
    event.text = privacy.claude_code_task(text_in(payload, "prompt")) or text_in(
        payload, "last_assistant_message"
    )
    event.call = Call(
        text_in(payload, "tool_name"), payload.get("tool_input"), text_in(payload, "tool_use_id")
    )
    if kind == "after call":
        worked = payload["hook_event_name"] == "PostToolUse"
        event.cwd_follows_shell = event.call.tool in _SHELLS
        event.result = (_success if worked else _failure)(event.call.tool, payload)
        event.result.duration_ms = payload.get("duration_ms")
    return event


def _success(tool: str, payload: "Json") -> Result:
    response = payload.get("tool_response")
    fields = response if isinstance(response, dict) else {}
    unfinished = any(fields.get(name) for name in ("backgroundTaskId", "interrupted", "isAsync"))
    printed = [fields.get("stdout"), fields.get("stderr")] if tool in _SHELLS and fields else response
    result = Result(None if unfinished else True, all_text(printed))
    result.only_quotes = tool not in _SHELLS and not tool.startswith("mcp__")
    return result


def _failure(tool: str, payload: "Json") -> Result:
    error = text_in(payload, "error").removeprefix(_INVALID).removesuffix("</tool_use_error>")
    if payload.get("is_interrupt") is True or error.startswith(
        (*privacy.CLAUDE_CODE_CANCELLED, *CLAUDE_CODE_REFUSED)
    ):
        return Result(None, "")
    if exited := re.match(r"Exit code (-?\d{1,4})\b", error):
        return Result(False, error, int(exited[1]))
    # A command with no exit code did not run to its end: it timed out, or a person refused it.
    return Result(None if tool in _SHELLS and not printed_error(error) else False, error)


def _awaits_subagent(payload: "Json") -> bool:
    """A subagent that is still at work gets advice only while its run is open."""
    tasks = payload.get("background_tasks")
    return bool(payload.get("agent_id")) or (
        isinstance(tasks, list)
        and any(text_in(task, "agent_type") and text_in(task, "status") == "running" for task in tasks)
    )
