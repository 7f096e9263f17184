"""What happens in a coding client, in the words that all of them are translated into."""

import os

from hark.redaction import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Json = dict[str, Any]
    Kind = Literal[
        "session start", "compaction", "prompt", "subagent", "before call", "after call", "stop", "end"
    ]


class Call:
    def __init__(self, tool: str, arguments: object, call_id: str = "") -> None:
        self.tool, self.id = tool, call_id
        self.arguments: Json = (
            arguments if isinstance(arguments, dict) else {} if arguments is None else {"input": arguments}
        )
        # Where it runs, if not in the event's `cwd`, from which it may be relative.
        self.folder = ""


class Result:
    """`ok` is None when the call was cancelled, refused or left running, or the client does not say."""

    def __init__(self, ok: bool | None, output: str, exit_code: object = None) -> None:
        self.ok, self.output, self.exit_code = ok, output, exit_code
        self.duration_ms: object = None
        # The output is a file's text or a page, in which an error would only be quoted.
        self.only_quotes = False


class Event:
    call: Call
    result: Result

    def __init__(self, kind: "Kind", session: str, cwd: str, turn: str = "") -> None:
        self.kind, self.session, self.turn = kind, session, turn
        self.cwd = clean(cwd) or os.getcwd()  # noqa: PTH109
        # The folder that the client was started in, if it says.
        self.project = ""
        # A subagent whose calls are steps of the prompt's run.
        self.agent = ""
        # A subagent that has prompts, and so runs, of its own is a thread under its parent's.
        self.thread, self.parent_thread = session, ""
        # A prompt's task, or the agent's last message at a stop.
        self.text = ""
        # From a client that reports no compaction: something that changes with each.
        self.compacted = ""
        # False when the client would not show the agent an answer to this event.
        self.can_tell = True
        # `cwd` is where the call left the shell, and not where it began.
        self.cwd_follows_shell = False
        # The client gives no ids, so prompts and calls are known by their content and order.
        self.counted = False


def text_in(fields: object, name: str) -> str:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""


def all_text(value: object, depth: int = 8) -> str:
    """The text of a tool's answer: a string, content blocks, or any other JSON."""
    if isinstance(value, dict):
        value = [value["text"]] if "text" in value else list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, (all_text(item, depth - 1) for item in value))) if depth else ""
    return value if isinstance(value, str) else ""


def added_context(payload: "Json", text: str, *, denies: bool = False) -> "Json":
    """The reply in Claude Code's shape, which others copy. Never "allow": it skips a permission prompt."""
    said = (
        {"permissionDecision": "deny", "permissionDecisionReason": text}
        if denies
        else {"additionalContext": text}
    )
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **said}}
