"""Where each tracing convention puts an agent's task, a tool's call and its result.

Knows the GenAI conventions, OpenInference, OpenLLMetry, the Vercel AI SDK, Google's ADK and Pydantic AI.
"""

import json
import re
from contextlib import suppress
from typing import Any, Literal

from hark.domain.runs import Call
from hark.domain.values import JsonObject
from hark.formats.importers.values import (
    arguments_of,
    first_in,
    name_in,
    object_in,
    objects_in,
    structure_in,
    text_of,
)

# "unread tool": it seems to be a tool's span, in a convention that is not known here.
Role = Literal["tool", "agent", "model", "unread tool", "other"]

_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "input.value"),
)
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", "output.value")
# These are JSON even when the result is a plain string.
_JSON_RESULTS = ("ai.toolCall.result", "ai.toolCall.output", "traceloop.entity.output")
_MESSAGES = (
    *("gen_ai.input.messages", "pydantic_ai.all_messages", "gcp.vertex.agent.llm_request"),
    *("ai.prompt", "ai.prompt.messages", "input.value"),
)
_FLAT_ROLE = re.compile(r"(llm\.input_messages\.(\d{1,6})\.message|gen_ai\.prompt\.(\d{1,6}))\.role")
_TASK_FIELDS = ("input", "task", "query", "question", "prompt")
_NAMES_A_TOOL = re.compile(r"(?i)(?:^|\.)tool[._]?(?:call[._]?)?name$")

SKILL = ("hark.skill", "gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
WORKFLOW = ("hark.workflow", "gen_ai.workflow.name", "traceloop.workflow.name")
ENVIRONMENT = ("hark.environment", "deployment.environment.name", "deployment.environment")
USER = ("hark.user", "user.id", "enduser.id", "user_id", "userId")
CONVERSATION = ("gen_ai.conversation.id", "session.id", "session_id", "sessionId")
_HINTS = (
    *(*SKILL, *WORKFLOW, *ENVIRONMENT, *USER, *CONVERSATION),
    *("hark.task", "hark.revision", "hark.outcome", "hark.machine", "hark.run.id", "service.name"),
)
# What an application adds through the Vercel AI SDK or OpenLLMetry gets one of these in front.
_METADATA = re.compile(r"\A(?:ai\.telemetry\.metadata|traceloop\.association\.properties)\.")


def role_of(attributes: JsonObject) -> Role:
    operation = attributes.get("gen_ai.operation.name")
    kind = str(first_in(attributes, "openinference.span.kind", "traceloop.span.kind")).upper()
    vercel = name_in(attributes, "ai.operationId") or ""
    is_named = not operation and first_in(attributes, "gen_ai.tool.name", "ai.toolCall.name")
    if operation == "execute_tool" or kind == "TOOL" or is_named:
        # ADK adds a span that sums up parallel calls, each of which has its own.
        return "other" if attributes.get("gen_ai.tool.name") == "(merged tools)" else "tool"
    if operation in ("invoke_agent", "invoke_workflow") or kind in ("AGENT", "CHAIN", "WORKFLOW"):
        return "agent"
    if vercel in ("ai.generateText", "ai.streamText") or first_in(
        attributes, "hark.task", "pydantic_ai.all_messages"
    ):
        return "agent"
    if operation or vercel or kind == "LLM" or "gen_ai.request.model" in attributes:
        return "model"
    return "unread tool" if any(map(_NAMES_A_TOOL.search, attributes)) else "other"


def hints_in(attributes: JsonObject) -> dict[str, str]:
    """The attributes that say whose run it is."""
    known = {_METADATA.sub("", key): value for key, value in attributes.items()}
    return {key: text for key in _HINTS if (text := name_in(known, key))}


def call_in(attributes: JsonObject, span_name: str) -> Call:
    tool = name_in(attributes, *_TOOL_NAMES) or span_name.removeprefix("execute_tool ")
    given = first_in(attributes, *_ARGUMENTS)
    return Call(tool or "tool", _entity_input(attributes) if given is None else arguments_of(given))


def output_in(attributes: JsonObject) -> tuple[str, bool]:
    """A tool's output, and whether a wrapper round it says that it is an error."""
    output = first_in(attributes, *_RESULTS)
    if output is None:
        output = first_in(attributes, *_JSON_RESULTS)
        with suppress(ValueError, TypeError, RecursionError):
            output = json.loads(output)
    fields = object_in(structure_in(output) if isinstance(output, str) else output)
    if fields.keys() == {"output", "kwargs"}:  # OpenLLMetry, for a tool of LangChain's
        fields = object_in(output := fields["output"])
    message = object_in(first_in(fields, "kwargs", "data")) or fields
    if "tool_call_id" in message and "content" in message:  # LangChain's ToolMessage
        return text_of(message["content"]), message.get("status") == "error"
    return text_of(output), False


def task_in(attributes: JsonObject, role: Role) -> str | None:
    """What the user last said, or else the plain input of an agent."""
    if role not in ("agent", "model"):
        return None
    values = [attributes.get(name) for name in _MESSAGES]
    structures = [structure_in(value) if isinstance(value, str) else value for value in values]
    structures.append(_entity_input(attributes))
    said = next(filter(None, map(_user_text, structures)), None) or _flat_user_text(attributes)
    if said or role != "agent":
        return said
    if (plain := name_in(attributes, "input.value")) and structure_in(plain) is None:
        return plain
    return next(filter(None, (name_in(object_in(each), *_TASK_FIELDS) for each in structures)), None)


def _entity_input(attributes: JsonObject) -> JsonObject:
    """OpenLLMetry records a function's `args` and `kwargs`, and LangChain's `inputs` or `input_str`."""
    given = arguments_of(attributes.get("traceloop.entity.input"))
    if "input_str" in given or "inputs" in given:
        return arguments_of(given.get("inputs") or given.get("input_str"))
    if not given.keys() <= {"args", "kwargs"}:
        return given
    positional, named = given.get("args"), object_in(given.get("kwargs"))
    if isinstance(positional, list) and len(positional) == 1:
        return {**arguments_of(positional[0]), **named}
    return {"args": positional, **named} if positional else named


def _user_text(value: Any) -> str | None:
    if isinstance(value, dict):
        value = first_in(value, "messages", "contents", "prompt")
    for message in reversed(objects_in(value)):
        message = object_in(first_in(message, "kwargs", "data")) or message
        if message.get("role", message.get("type")) in ("user", "human"):
            parts = objects_in(message.get("parts"))
            texts = [name_in(p, "content", "text") for p in parts if p.get("type", "text") == "text"]
            if text := ("\n".join(filter(None, texts)) or text_of(message.get("content"))).strip():
                return text
    return None


def _flat_user_text(attributes: JsonObject) -> str | None:
    """From messages that are spread over numbered attributes, each with one `content` or many `contents`."""
    users = [
        (int(match[2] or match[3]), match[1])
        for key, value in attributes.items()
        if value == "user" and (match := _FLAT_ROLE.fullmatch(key))
    ]
    for _, message in sorted(users, reverse=True)[:20]:
        blocks = (f"{message}.contents.{place}.message_content.text" for place in range(100))
        texts = (name_in(attributes, key) for key in (f"{message}.content", *blocks))
        if text := "\n".join(filter(None, texts)):
            return text
    return None
