"""Gemini CLI's chats: a header and then messages, each rewritten under its id; or, formerly, one object."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hark.domain.recordings import RecordedRun
from hark.domain.runs import Result
from hark.domain.values import JsonObject
from hark.formats.client_ids import counted_id
from hark.formats.client_outputs import gemini_command_outcome, gemini_text, without_hook_context
from hark.formats.importers.reader import Reader
from hark.formats.importers.sessions.turns import Project, Turn
from hark.formats.importers.values import arguments_of, first_in, name_in, object_in, objects_in, text_of
from hark.formats.text import decode

_ENDED = ("success", "error", "cancelled")


class GeminiCli(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        self._header: JsonObject | None = None
        self._messages: dict[str, JsonObject] = {}

    def recognises(self, record: JsonObject) -> bool:
        is_message = "id" in record and record.get("type") in ("user", "gemini") and "message" not in record
        return _is_header(record) or (self._header is not None and (is_message or "$set" in record))

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        if _is_header(record):
            if self._header is None or self._header["sessionId"] != record["sessionId"]:
                yield from self.end_of_file()
                self._header = record
            messages = objects_in(record.get("messages"))
        else:
            messages = objects_in(object_in(record["$set"]).get("messages")) if "$set" in record else [record]
        for message in messages:
            key = name_in(message, "id") or str(len(self._messages))
            # A compressed history lists its messages again, perhaps without their calls.
            self._messages[key] = {**self._messages.get(key, {}), **message}

    def end_of_file(self) -> Iterator[RecordedRun]:
        header, messages = self._header, list(self._messages.values())
        self._header, self._messages = None, {}
        if header is not None and any(message.get("toolCalls") for message in messages):
            turns = self._turns(name_in(header, "sessionId") or "", self._project(header, messages), messages)
            yield from (turn.as_run(self.source) for turn in turns if turn.steps)

    def _turns(self, session: str, project: Project, messages: list[JsonObject]) -> list[Turn]:
        turns = [Turn("gemini-cli", session, "", project)]
        prompts: Counter[str] = Counter()
        calls: Counter[str] = Counter()
        for message in messages:
            at = self.time_in(message, "timestamp")
            if message.get("type") == "user" and (prompt := _prompt_in(message)):
                turns.append(
                    Turn("gemini-cli", session, counted_id(prompt, prompts[prompt]), project, prompt, at)
                )
                prompts[prompt] += 1
                calls.clear()
            turn = turns[-1]
            for fields in objects_in(message.get("toolCalls")):
                if (tool := name_in(fields, "name")) and fields.get("status") in _ENDED:
                    arguments = arguments_of(fields.get("args"))
                    cwd = name_in(arguments, "dir_path", "directory") if tool == "run_shell_command" else None
                    same = counted_id([tool, arguments], 0)
                    step_id = counted_id([tool, arguments], calls[same])
                    ended_at = self.time_in(fields, "timestamp") or at
                    turn.add(step_id, turn.call(tool, arguments, cwd), _result(tool, fields), ended_at)
                    # A call that Hark denied is not counted by the hooks either.
                    calls[same] += step_id in turn.steps
        return turns

    def _project(self, header: JsonObject, messages: list[JsonObject]) -> Project:
        """A chat has only the hash of its folder, which a file beside the chats names, or else a call."""
        for folder in Path(self.source).resolve().parents[:3]:
            with suppress(OSError):
                return Project(decode((folder / ".project_root").read_bytes()).strip())
        calls = (call for message in messages for call in objects_in(message.get("toolCalls")))
        values = (value for call in calls for value in object_in(call.get("args")).values())
        paths = {value for value in values if isinstance(value, str) and re.fullmatch(r"/.{,1000}", value)}
        for path in map(PurePosixPath, (*paths, str(Path.cwd()))):
            for candidate in map(str, (path, *path.parents)):
                if hashlib.sha256(candidate.encode(errors="replace")).hexdigest() == header["projectHash"]:
                    return Project(candidate)
        self.on_problem("the chat does not name its folder: import it from there, or give --environment")
        return Project()


def _is_header(record: JsonObject) -> bool:
    return "sessionId" in record and "projectHash" in record


def _prompt_in(message: JsonObject) -> str:
    """`displayContent` is what was typed, without the files that an `@` brought in."""
    content = first_in(message, "displayContent", "content")
    texts = [content] if isinstance(content, str) else [text_of(p.get("text")) for p in objects_in(content)]
    prompt = without_hook_context("".join(texts).partition("--- Content from referenced files ---")[0])
    return "" if prompt.startswith(("<session_context>", "<state_snapshot>")) else prompt


def _result(tool: str, call: JsonObject) -> Result:
    parts = [object_in(part.get("functionResponse")) for part in objects_in(call.get("result"))]
    response = next((object_in(part.get("response")) for part in parts if part), {})
    text = gemini_text(without_hook_context(text_of(first_in(response, "error", "output"))))
    if call["status"] != "success" or "error" in response:
        return Result(
            False, text or text_of(call.get("resultDisplay")), unknown=call["status"] == "cancelled"
        )
    if tool != "run_shell_command":
        return Result(True, text)
    # A command's status is `success` whatever it did.
    output, exit_code = gemini_command_outcome(text)
    return Result(exit_code == 0, output, exit_code=exit_code, unknown=exit_code is None)
