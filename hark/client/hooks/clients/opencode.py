"""What Hark's plugin for OpenCode, typescript/opencode.ts, sends: the TypeScript client's requests."""

from hark.client.hooks.events import Call, Event, Result, text_in
from hark.formats.client_outputs import OPENCODE_NEVER_RAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hark.client.hooks.events import Json, Kind

_KINDS: "dict[str, Kind]" = {
    "open": "session start",
    "compact": "compaction",
    "start": "prompt",
    "check": "before call",
    "step": "after call",
    "finish": "stop",
}
_QUOTING_TOOLS = ("read", "grep", "glob", "list", "webfetch", "websearch", "task", "skill", "edit", "write")


def events(payload: "Json") -> list[Event]:
    kind, body = _KINDS.get(text_in(payload, "action")), payload.get("body")
    if kind is None or not isinstance(body, dict):
        return []
    event = Event(kind, text_in(payload, "session"), text_in(payload, "cwd"), text_in(payload, "run"))
    event.parent_thread = text_in(payload, "parent")
    event.text = text_in(body, "task").strip()
    event.call = Call(text_in(body, "tool"), body.get("arguments"), text_in(body, "id"))
    event.call.folder = text_in(body, "cwd")
    event.can_tell = kind == "prompt"
    if kind == "after call":
        output, worked = text_in(body, "output"), body.get("ok") is True
        unknown = body.get("unknown") or (not worked and output.startswith(OPENCODE_NEVER_RAN))
        event.result = Result(None if unknown else worked, output, body.get("exit_code"))
        event.result.only_quotes = event.call.tool in _QUOTING_TOOLS
        # A plugin can add to a tool's output, but not to the error that it threw.
        event.can_tell = worked or "exit_code" in body
    return [event]


def reply(payload: "Json", text: str, *, denies: bool) -> "Json":
    return {"advice": text, "blocks": denies}
