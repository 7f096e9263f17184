"""Tool calls for a model that has none: each reply is held to a JSON schema of the possible calls."""

import json
from typing import Any

from hark.hosted.models.failures import ModelFailure, Trouble
from hark.hosted.models.messages import Prompt, Reply, ToolRequest, Usage

_FORMAT = 'Reply with one JSON object and nothing else: {"call": {"tool": NAME, "arguments": {...}}}'


def request(prompt: Prompt) -> dict[str, Any]:
    # The schema constrains sampling but is not shown to the model, so the prompt lists the tools too.
    tools = "\n".join(
        f"- {tool.name}: {tool.description} Arguments: {json.dumps(tool.parameters, separators=(',', ':'))}"
        for tool in prompt.tools
    )
    messages = [
        {"role": "system", "content": f"{prompt.system}\n\n# Tools\n{tools}\n\n{_FORMAT}"},
        {"role": "user", "content": prompt.opening},
    ]
    for exchange in prompt.exchanges:
        calls = [{"tool": r.name, "arguments": r.arguments or {}} for r in exchange.reply.requests]
        said = "\n".join(json.dumps({"call": call}) for call in calls) or exchange.reply.text
        heard = "\n\n".join(result.text for result in exchange.results) or exchange.remark
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": heard}]
    choices = [_object(tool={"enum": [tool.name]}, arguments=tool.parameters) for tool in prompt.tools]
    # OpenAI allows no union at the top level.
    schema = {"name": "call", "schema": _object(call={"anyOf": choices})}
    return {"messages": messages, "response_format": {"type": "json_schema", "json_schema": schema}}


def reply(text: str, usage: Usage | None) -> Reply:
    if not text:
        return Reply(usage=usage)
    try:
        # A server that does not enforce the schema may wrap the object in prose or a code fence.
        value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        call = value.get("call", value)
        name, arguments = str(call["tool"]), call.get("arguments", {})
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ModelFailure(
            Trouble.MALFORMED,
            "The reply was not a call in JSON",
            fix="Use a server that enforces response_format, or a model with tool calls as openai:NAME.",
            usage=usage,
        ) from error
    return Reply(
        requests=[ToolRequest(name, arguments if isinstance(arguments, dict) else None)], usage=usage
    )


def _object(**properties: Any) -> dict[str, Any]:
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
