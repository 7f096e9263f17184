"""Gemini CLI's hook events. They have no ids, and a command's outcome is in the text for the model."""

from contextlib import suppress

from hark.client.hooks.events import Call, Event, Result, added_context, all_text, text_in
from hark.formats.client_outputs import gemini_command_outcome, gemini_text, without_hook_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.hooks.events import Json, Kind

_SHELL = "run_shell_command"
_KINDS: "dict[str, Kind]" = {
    "SessionStart": "session start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before call",
    "AfterTool": "after call",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


def events(payload: "Json") -> list[Event]:
    kind = _KINDS.get(text_in(payload, "hook_event_name"))
    if kind is None:
        return []
    event = Event(kind, text_in(payload, "session_id"), text_in(payload, "cwd"))
    event.counted = True
    event.call = Call(text_in(payload, "tool_name"), payload.get("tool_input"))
    if event.call.tool == _SHELL:
        event.call.folder = text_in(event.call.arguments, "dir_path")
    if kind == "prompt":
        event.text = without_hook_context(text_in(payload, "prompt"))
        event.compacted = _last_snapshot(text_in(payload, "transcript_path"))
    elif kind == "before call":
        event.can_tell = False
    elif kind == "after call":
        response = payload.get("tool_response")
        response = response if isinstance(response, dict) else {}
        event.result = _result(event.call.tool, response)
        event.result.only_quotes = event.call.tool != _SHELL and "mcp_context" not in payload
        event.can_tell = not response.get("error")
    else:
        event.text = text_in(payload, "prompt_response")
    return [event]


def reply(payload: "Json", text: str, *, denies: bool) -> "Json":
    return {"decision": "deny", "reason": text} if denies else added_context(payload, text)


def _result(tool: str, response: "Json") -> Result:
    if error := response.get("error"):
        return Result(False, text_in(error, "message") or all_text(error))
    said = gemini_text(all_text(response.get("llmContent")))
    if tool != _SHELL:
        return Result(True, said)
    output, code = gemini_command_outcome(said)
    return Result(None if code is None else code == 0, output, code)


def _last_snapshot(transcript: str) -> str:
    """PreCompress fires before every request, so only the summary in the transcript shows a compaction."""
    import mmap

    with (
        suppress(OSError, ValueError),
        open(transcript, "rb") as file,  # noqa: PTH123
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        place = content.rfind(b"<state_snapshot>")
        return str(place) if place >= 0 else ""
    return ""
