"""Has a model behind an OpenAI-compatible endpoint work on a ticket, in a conversation of its own."""

import json
from collections.abc import Callable

import httpx

from benchmarks.trial.place import Json, Tool, TrialError
from benchmarks.trial.session import MOST_CALLS, Session
from benchmarks.trial.tickets import Folder

_MOST_TURNS = MOST_CALLS + 10
_REPLIES = (
    Tool("answer", "Gives the task's answer.", {"text": "string"}),
    Tool("learned", "Says what you learned. Only when you are asked to.", {"text": "string"}),
    Tool("notes", "Leaves notes. Only when you are asked to.", {"text": "string"}),
)


def drive(folder: Folder, ticket_id: str, client: httpx.Client, model: str) -> None:
    with folder.held(ticket_id) as ticket:
        session = Session(folder, ticket, lambda action: f"the function `{action}`")
        functions = [_function(tool) for tool in (*session.place.tools, *_REPLIES)]
        messages: list[Json] = [{"role": "user", "content": session.task()}]
        for _ in range(_MOST_TURNS):
            response = client.post(
                "chat/completions", json={"model": model, "messages": messages, "tools": functions}
            )
            if response.is_error:
                raise TrialError(f"The endpoint answered {response.status_code}: {response.text[:300]}")
            message = response.json()["choices"][0]["message"]
            messages.append(message)
            for call in message.get("tool_calls") or ():
                content = _perform(session, call["function"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
            if ticket.done:
                return
            if not message.get("tool_calls"):
                messages.append({"role": "user", "content": "Go on, by calling one of the functions."})
        # A model that never answers is wrong, and its calls count.
        session.give_up()


def _perform(session: Session, function: Json) -> str:
    replies: dict[str, Callable[[str], str]] = {tool.name: getattr(session, tool.name) for tool in _REPLIES}
    try:
        arguments = json.loads(function["arguments"] or "{}")
    except ValueError as error:
        return f"The arguments are not JSON: {error}"
    try:
        if function["name"] in replies:
            return replies[function["name"]](
                str(arguments.get("text", "")) if isinstance(arguments, dict) else ""
            )
        return session.call(function["name"], arguments)
    except TrialError as error:
        return str(error)


def _function(tool: Tool) -> Json:
    properties = {name: {"type": kind} for name, kind in tool.parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": schema},
    }
