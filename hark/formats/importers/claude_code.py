"""Claude Code's transcripts. Each prompt is one run, under the ids that the hooks give it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, FailureKind, Outcome, Result, Scope
from hark.domain.values import JsonObject, digest
from hark.formats import privacy
from hark.formats.advice import WARNING_OPENING
from hark.formats.importers import reader
from hark.formats.importers.messages import block_result
from hark.formats.importers.reader import Reader, name_in, object_in, objects_in, text_of
from hark.formats.sanitize import NO_TASK
from hark.redaction import clean

# A result can follow the next prompt, so a few runs stay open.
_OPEN_RUNS = 8
# User lines that nobody typed as a prompt.
_NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted", "Caveat: The messages below")


@dataclass
class _Prompt:
    run: RecordedRun
    by_subagent: bool
    steps: list[RecordedStep] = field(default_factory=list)
    waiting: dict[str, Call] = field(default_factory=dict)
    ended_at: datetime | None = None


class ClaudeCode(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        self._current: dict[str, _Prompt] = {}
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
        # A subagent's instructions are part of the prompt that it works for.
        delegated = current and prompt.by_subagent and not current.by_subagent
        if not delegated and (current is None or current.run.id != prompt.run.id):
            self._current[_session_of(record)] = prompt

    def _read_calls(self, record: JsonObject, blocks: list[JsonObject]) -> None:
        session = _session_of(record)
        if session not in self._current:
            self._current[session] = self._prompt(record, NO_TASK)
        prompt = self._open.setdefault(self._current[session].run.id, self._current[session])
        prompt.ended_at = reader.time_of(record.get("timestamp")) or prompt.ended_at
        for block in blocks:
            call_id, tool = name_in(block, "id"), name_in(block, "name")
            if block.get("type") == "tool_use" and call_id and tool:
                prompt.waiting[call_id] = Call(tool, reader.arguments_of(block.get("input")))

    def _read_results(self, record: JsonObject, blocks: list[JsonObject]) -> None:
        at = reader.time_of(record.get("timestamp"))
        for block in blocks:
            if block.get("is_error") and WARNING_OPENING in text_of(block.get("content"))[:200]:
                continue  # Hark's hook denied it, so it never ran.
            call_id = name_in(block, "tool_use_id")
            for prompt in self._open.values():
                if call_id in prompt.waiting:
                    prompt.steps.append(
                        RecordedStep(prompt.waiting.pop(call_id), _result(block), call_id, at)
                    )
                    prompt.ended_at = at or prompt.ended_at

    def _prompt(self, record: JsonObject, task: str) -> _Prompt:
        session = _session_of(record)
        if prompt_id := name_in(record, "promptId", "prompt_id"):
            run_id = privacy.claude_code_run_id(session, prompt_id)
        elif line_id := name_in(record, "uuid"):
            # A resumed session copies earlier lines under its own id, and keeps theirs.
            run_id = privacy.claude_code_run_id("", line_id + task)
        else:
            run_id = privacy.claude_code_run_id(session, digest(task, record.get("timestamp")))
        run = RecordedRun(
            id=UUID(run_id),
            source=self.source,
            scope=_scope_of(name_in(record, "cwd")),
            task=task,
            outcome=Outcome.UNKNOWN,
            steps=(),
            name=session or None,
            started_at=reader.time_of(record.get("timestamp")),
            partial=True,
        )
        return _Prompt(run, by_subagent=record.get("isSidechain") is True)

    def _close_oldest(self) -> RecordedRun:
        prompt = self._open.pop(next(iter(self._open)))
        steps = {step.id: step for step in prompt.steps}
        prompt.steps = []
        return replace(prompt.run, steps=list(steps.values()), ended_at=prompt.ended_at)


def _session_of(record: JsonObject) -> str:
    """A forked session's copied lines still belong to the session in which they ran."""
    origin = object_in(record.get("forkedFrom"))
    return name_in(origin, "sessionId") or name_in(record, "sessionId", "session_id") or ""


@lru_cache(maxsize=256)
def _scope_of(cwd: str | None) -> Scope:
    environment = clean(cwd or reader.DEFAULT_SCOPE.environment)
    # Any other path is not of this machine, and must not be looked up from the working folder.
    if environment.startswith("/"):
        environment = privacy.repository_environment(environment)
    return Scope(privacy.CLAUDE_CODE_SKILL, privacy.CLAUDE_CODE_WORKFLOW, environment)


def _task_of(record: JsonObject, content: object) -> str | None:
    if record.get("isMeta") is True or record.get("isCompactSummary") is True:
        return None
    text = privacy.claude_code_task(text_of(objects_in(content) if isinstance(content, list) else content))
    if text.startswith(_NOT_PROMPTS):
        return None
    if text.startswith("<command-"):
        return " ".join(re.findall(r"<command-(?:name|args)>([^<]*)", text)).strip()
    return text


def _result(block: JsonObject) -> Result:
    result = block_result(block)
    if result.ok:
        return result
    output = result.output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if output.startswith(privacy.CLAUDE_CODE_CANCELLED):
        return Result(False, output, error_code="cancelled", kind=FailureKind.TRANSIENT)
    return replace(result, output=output)
