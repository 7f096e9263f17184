"""Conversations as the OpenAI (chat and Responses) and Anthropic APIs spell them. Each is one run."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, Result
from hark.domain.values import JsonObject, derived_id
from hark.formats.importers import reader
from hark.formats.importers.inference import flagged_result, inferred_result, with_unknown_outcome
from hark.formats.importers.reader import Reader, with_context
from hark.formats.importers.values import arguments_of, name_in, object_in, objects_in, text_of
from hark.formats.sanitize import NO_TASK

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# The fields under which requests, responses, list replies and data sets hold a conversation.
_HOLDERS = ("messages", "input", "output", "items", "data", "history", "conversation", "trajectory", "traj")


class Messages(Reader):
    """Loose messages belong together until their array or file ends."""

    _loose: "_Conversation | None" = None

    def recognises(self, record: JsonObject) -> bool:
        return _is_message(record) or bool(_messages_in(record))

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        if _is_message(record):
            self._loose = self._loose or _Conversation()
            self._loose.add(record)
            return
        conversation = _Conversation()
        for message in _messages_in(record):
            conversation.add(message)
        yield from conversation.as_run(self, record)

    def end_of_array(self) -> Iterator[RecordedRun]:
        loose, self._loose = self._loose, None
        if loose:
            yield from loose.as_run(self, {})

    def end_of_file(self) -> Iterator[RecordedRun]:
        return self.end_of_array()


def _role_of(record: JsonObject) -> str:
    return (name_in(record, "role") or "").strip().lower()


def _is_message(record: JsonObject) -> bool:
    if _role_of(record) in _ROLES:
        return not {"content", "tool_calls", "function_call"}.isdisjoint(record)
    return str(record.get("type")).endswith(("_call", "_call_output"))


def _messages_in(record: JsonObject) -> list[JsonObject]:
    messages = [item for field in _HOLDERS for item in objects_in(record.get(field)) if _is_message(item)]
    if messages and isinstance(record.get("input"), str):
        return [{"role": "user", "content": record["input"]}, *messages]
    return messages


class _Conversation:
    def __init__(self) -> None:
        self._task = ""
        # Some servers give every call the same id, so each id has a queue.
        self._waiting: dict[str | None, deque[Call]] = {}
        # In the order of their results, which a longer copy of the conversation cannot change.
        self._steps: list[RecordedStep] = []

    def add(self, message: JsonObject) -> None:
        role = _role_of(message)
        if role in ("tool", "function"):
            self._answer(name_in(message, "tool_call_id"), _tool_message_result(message))
        elif not role:
            self._add_item(message)
        elif role == "user" and not self._task:
            text = text_of(message.get("content")).strip()
            self._task = "" if text.startswith(("<environment_context>", "# AGENTS.md")) else text
        for call in objects_in(message.get("tool_calls")):
            self._ask(name_in(call, "id"), object_in(call.get("function") or call.get("custom")) or call)
        if legacy := object_in(message.get("function_call")):
            self._ask(None, legacy)
        for block in objects_in(message.get("content")):
            self._add_block(block)

    def _add_block(self, block: JsonObject) -> None:
        kind = str(block.get("type"))
        if kind.endswith("tool_use"):
            self._ask(name_in(block, "id"), block)
        elif kind.endswith("tool_result"):
            self._answer(name_in(block, "tool_use_id"), block_result(block))

    def _add_item(self, item: JsonObject) -> None:
        """An item of the Responses API."""
        kind = str(item.get("type"))
        call_id = name_in(item, "call_id", "id")
        if kind.endswith("_output"):
            self._answer(call_id, inferred_result(text_of(item.get("output"))))
            return
        self._ask(call_id, {"name": kind.removesuffix("_call"), "input": item.get("action"), **item})
        if kind == "mcp_call" and (item.get("error") or item.get("output") is not None):
            output = text_of(item.get("error") or item.get("output"))
            self._answer(call_id, Result(not item.get("error"), output))

    def _ask(self, call_id: str | None, fields: JsonObject) -> None:
        if tool := name_in(fields, "name"):
            arguments = fields.get("arguments", fields.get("input", fields.get("args")))
            self._waiting.setdefault(call_id, deque()).append(Call(tool, arguments_of(arguments)))

    def _answer(self, call_id: str | None, result: Result) -> None:
        if call_id is None and None not in self._waiting:
            call_id = next(iter(self._waiting), None)
        if calls := self._waiting.get(call_id):
            self._steps.append(RecordedStep(calls.popleft(), with_unknown_outcome(result), call_id))
            if not calls:
                del self._waiting[call_id]

    def as_run(self, origin: Reader, record: JsonObject) -> Iterator[RecordedRun]:
        """Nothing for a conversation in which no tool has answered: it has no evidence and no identity."""
        if not self._steps:
            return
        steps = reader.in_sequence(self._steps)
        scope = reader.scope_in(record)
        task = self._task or NO_TASK
        name = name_in(record, "id")
        run = RecordedRun(
            id=derived_id("messages", scope.environment, task, name, steps[0].id),
            source=origin.source,
            scope=scope,
            task=task,
            outcome=reader.outcome_in(record),
            steps=steps,
            name=name,
            started_at=origin.time_in(record, "created_at", "created", "started_at", "timestamp"),
        )
        yield with_context(run, record)


def _tool_message_result(message: JsonObject) -> Result:
    output = text_of(message.get("content"))
    if message.get("is_error") is True or message.get("status") == "error":
        return flagged_result(False, output)
    return inferred_result(output)


def block_result(block: JsonObject) -> Result:
    """An Anthropic result block. A tool that ran on the provider's servers fails with an error object."""
    content = block.get("content")
    result = flagged_result(block.get("is_error") not in (True, "true"), text_of(content))
    if str(object_in(content).get("type")).endswith("_error"):
        return replace(result, ok=False, error_code=name_in(object_in(content), "error_code"))
    return result
