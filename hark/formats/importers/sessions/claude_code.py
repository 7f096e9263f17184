"""Claude Code's transcripts. A subagent's calls are steps of the prompt that it works for."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from uuid import UUID

from hark.domain.recordings import RecordedRun
from hark.domain.runs import Call, Result
from hark.domain.values import JsonObject, digest
from hark.formats import privacy
from hark.formats.client_outputs import CLAUDE_CODE_REFUSED
from hark.formats.importers.messages import block_result
from hark.formats.importers.reader import Reader
from hark.formats.importers.records import Records
from hark.formats.importers.sessions.turns import Project, Turn
from hark.formats.importers.values import arguments_of, name_in, object_in, objects_in, text_of
from hark.formats.printed_errors import printed_error
from hark.formats.sanitize import NO_TASK
from hark.formats.text import as_text

# A result can follow the next prompt, so a few runs stay open.
_OPEN_RUNS = 8
# User lines that nobody typed as a prompt.
_NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted", "Caveat: The messages below")


@dataclass
class _Prompt:
    turn: Turn
    by_subagent: bool
    waiting: dict[str, Call] = field(default_factory=dict)


class ClaudeCode(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        self._current: dict[str, _Prompt] = {}
        # A line's `cwd` follows the shell's `cd`, so a session's first one names its project.
        self._projects: dict[str, Project] = {}
        # Prompts that the model has answered, oldest first. A local command never gets here.
        self._open: dict[UUID, _Prompt] = {}

    def recognises(self, record: JsonObject) -> bool:
        if record.get("type") in ("user", "assistant"):
            return isinstance(record.get("message"), dict)
        return "type" in record and ("sessionId" in record or "leafUuid" in record)

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        content = object_in(record.get("message")).get("content")
        results = [block for block in objects_in(content) if block.get("type") == "tool_result"]
        if record["type"] == "assistant":
            self._read_calls(record, objects_in(content))
        elif results:
            self._read_results(record, results)
        elif record["type"] == "user" and (task := _task_of(record, content)):
            self._read_prompt(record, task)
        while len(self._open) > _OPEN_RUNS:
            yield self._close_oldest()

    def end_of_file(self) -> Iterator[RecordedRun]:
        while self._open:
            yield self._close_oldest()

    def _read_prompt(self, record: JsonObject, task: str) -> None:
        current = self._current.get(_session_of(record))
        prompt = self._prompt(record, task)
        delegated = current and prompt.by_subagent and not current.by_subagent
        if not delegated and (current is None or current.turn.run_id != prompt.turn.run_id):
            self._current[_session_of(record)] = prompt

    def _read_calls(self, record: JsonObject, blocks: list[JsonObject]) -> None:
        session = _session_of(record)
        if session not in self._current:
            self._current[session] = self._prompt(record, NO_TASK)
        prompt = self._open.setdefault(self._current[session].turn.run_id, self._current[session])
        prompt.turn.ended_at = self.time_in(record, "timestamp") or prompt.turn.ended_at
        for block in blocks:
            call_id, tool = name_in(block, "id"), name_in(block, "name")
            if block.get("type") == "tool_use" and call_id and tool:
                arguments = arguments_of(block.get("input"))
                prompt.waiting[call_id] = prompt.turn.call(tool, arguments, name_in(record, "cwd"))

    def _read_results(self, record: JsonObject, blocks: list[JsonObject]) -> None:
        at = self.time_in(record, "timestamp")
        for block in blocks:
            call_id = name_in(block, "tool_use_id") or ""
            for prompt in self._open.values():
                if call := prompt.waiting.pop(call_id, None):
                    prompt.turn.add(
                        call_id, call, _result(call, block, record if len(blocks) == 1 else {}), at
                    )

    def _prompt(self, record: JsonObject, task: str) -> _Prompt:
        session, cwd = _session_of(record), name_in(record, "cwd")
        if cwd and session not in self._projects:
            first = _first_line_of_parent(Path(self.source)) or record
            self._projects[session] = Project(name_in(first, "cwd"), name_in(first, "gitBranch"))
        prompt_id, line_id = name_in(record, "promptId", "prompt_id"), name_in(record, "uuid")
        turn = Turn(
            "claude-code",
            session,
            prompt_id or (line_id + task if line_id else digest(task, record.get("timestamp"))),
            self._projects.get(session, Project()),
            task,
            self.time_in(record, "timestamp"),
            id_needs_session=bool(prompt_id or not line_id),
        )
        return _Prompt(turn, by_subagent=record.get("isSidechain") is True)

    def _close_oldest(self) -> RecordedRun:
        turn = self._open.pop(next(iter(self._open))).turn
        run = turn.as_run(self.source)
        turn.steps.clear()
        return run


def _first_line_of_parent(transcript: Path) -> JsonObject | None:
    """A subagent begins wherever the shell was. Its file is SESSION/subagents/NAME, beside SESSION.jsonl."""
    if transcript.parent.name == "subagents":
        with (
            suppress(OSError),
            Path(f"{transcript.parent.parent}.jsonl").open("rb") as file,
            as_text(file) as text,
        ):
            records = Records(iter(partial(text.read, 1 << 16), ""), lambda line, reason: None)
            return next((line for line in map(object_in, records) if "cwd" in line), None)
    return None


def _session_of(record: JsonObject) -> str:
    """A forked session's copied lines still belong to the session in which they ran."""
    origin = object_in(record.get("forkedFrom"))
    return name_in(origin, "sessionId") or name_in(record, "sessionId", "session_id") or ""


def _task_of(record: JsonObject, content: object) -> str | None:
    if record.get("isMeta") is True or record.get("isCompactSummary") is True:
        return None
    text = privacy.claude_code_task(text_of(objects_in(content) if isinstance(content, list) else content))
    if text.startswith(_NOT_PROMPTS):
        return None
    if text.startswith("<command-"):
        return " ".join(re.findall(r"<command-(?:name|args)>([^<]*)", text)).strip()
    return text


def _result(call: Call, block: JsonObject, line: JsonObject) -> Result:
    result = block_result(block)
    if not result.ok:
        output = result.output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        # Since version 2 a command that ran has an exit code, and a refusal in a person's own words has none.
        states_codes = call.tool == "Bash" and not str(line.get("version", 1)).startswith(("0", "1"))
        never_ran = states_codes and result.exit_code is None and not printed_error(output)
        is_refused = "toolDenialKind" in line or output.startswith(CLAUDE_CODE_REFUSED)
        return replace(result, output=output, unknown=is_refused or never_ran)
    details = object_in(line.get("toolUseResult"))
    return replace(result, unknown=any(map(details.get, ("backgroundTaskId", "interrupted", "isAsync"))))
