"""Codex's rollouts. Its calls get the names that its hooks give them: any shell tool is `Bash`."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from hark.domain.recordings import RecordedRun
from hark.domain.runs import Call, Result
from hark.domain.values import JsonObject, digest
from hark.formats.importers.inference import inferred_result
from hark.formats.importers.reader import Reader
from hark.formats.importers.sessions.turns import Project, Turn
from hark.formats.importers.values import arguments_of, exit_code_of, name_in, object_in, objects_in, text_of

_LINES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
# What Codex itself says in the user's name.
_NOT_PROMPT = re.compile(
    r"# AGENTS\.md|Warning: apply_patch was requested|<([a-z_]+)[ >].*</\1>\Z", re.DOTALL
)
_HEADER = re.compile(r"((?:(?:Chunk ID|Wall time|Exit code|Process|Original|Total)\b.*\n){1,6})Output:\n?")
_EXITED = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,9})")
_RUNNING = re.compile(r"Process running with session ID (\d+)")
_STOPPED = re.compile(r"(?:Wall time: .*\n)?aborted(?: by user.*)?\Z|.{,200}rejected by user")
# A call that Codex could not or would not run has one of these, and no exit code.
_NOT_RUN = re.compile(
    r"apply_patch verification failed|(?:exec command |patch )?rejected\b|execution error|unsupported call"
    r"|failed (?:to parse function arguments|in sandbox)|\w+ failed(?::| for )|tool call error|err: "
    r"|[\w ]{,20} blocked by "
)


class Codex(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        self._session = ""
        self._project = Project()
        self._cwd: str | None = None
        self._turn: Turn | None = None
        # Newer versions name each turn. In older ones, a prompt begins one.
        self._names_turns = False
        self._waiting: dict[str, Call] = {}
        # The step of each command that has yet to end, by the id under which the agent asks after it.
        self._running: dict[str, str] = {}
        # Outcomes that Codex noted apart from what it told the model.
        self._noted: dict[str, JsonObject] = {}

    def recognises(self, record: JsonObject) -> bool:
        return record.get("type") in _LINES and isinstance(record.get("payload"), dict)

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        payload, at = record["payload"], self.time_in(record, "timestamp")
        kind = str(payload.get("type", record["type"]))
        if kind == "session_meta":
            yield from self.end_of_file()
            git = object_in(payload.get("git"))
            # A subagent's rollout has an `id` of its own, and its hooks report the main `session_id`.
            self._session, self._cwd = name_in(payload, "session_id", "id") or "", name_in(payload, "cwd")
            self._project = Project(self._cwd, name_in(git, "branch"), name_in(git, "repository_url"))
            self._names_turns = False
        elif kind in ("task_started", "turn_context"):
            self._cwd = name_in(payload, "cwd") or self._cwd
            turn_id = name_in(payload, "turn_id")
            if turn_id and not (self._turn and self._turn.id == turn_id):
                self._names_turns = True
                yield from self._begin(turn_id, at)
        elif kind == "item_completed":
            self._note(object_in(payload.get("item")), at)
        elif record["type"] == "response_item":
            yield from self._read_item(kind, payload, at)
        elif kind == "task_complete" and self._turn:
            self._turn.ended_at = at

    def end_of_file(self) -> Iterator[RecordedRun]:
        turn, self._turn = self._turn, None
        self._waiting, self._running, self._noted = {}, {}, {}
        if turn and turn.steps:
            yield turn.as_run(self.source)

    def _begin(self, turn_id: str, at: datetime | None) -> Iterator[RecordedRun]:
        yield from self.end_of_file()
        self._turn = Turn("codex", self._session, turn_id, self._project, started_at=at)

    def _read_item(self, kind: str, item: JsonObject, at: datetime | None) -> Iterator[RecordedRun]:
        prompt = _prompt_in(item) if item.get("role") == "user" else ""
        if self._turn is None or (prompt and not self._names_turns):
            yield from self._begin(digest(prompt, str(at)), at)
        assert self._turn is not None
        self._turn.task = self._turn.task or prompt
        call_id = name_in(item, "call_id", "id") or ""
        if kind.endswith("_call"):
            self._waiting[call_id] = self._call(self._turn, kind, item)
        elif kind.endswith("_call_output") and (call := self._waiting.pop(call_id, None)):
            self._answer(self._turn, call_id, call, item.get("output"), at)

    def _call(self, turn: Turn, kind: str, item: JsonObject) -> Call:
        tool = name_in(item, "name") or kind.removesuffix("_call")
        arguments = arguments_of(item.get("arguments", item.get("input", item.get("action"))))
        if tool == "apply_patch":
            return turn.call(tool, {"command": text_of(arguments.get("input"))}, self._cwd)
        if tool not in _SHELLS:
            namespace = (name_in(item, "namespace") or "").rstrip("_")
            return turn.call(f"{namespace}__{tool}" if "__" in namespace else tool, arguments, self._cwd)
        workdir = name_in(arguments, "workdir", "working_directory") or ""
        cwd = workdir if workdir.startswith("/") or not self._cwd else f"{self._cwd}/{workdir}"
        return turn.call("Bash", {"command": _command(arguments.get("cmd", arguments.get("command")))}, cwd)

    def _answer(self, turn: Turn, call_id: str, call: Call, output: object, at: datetime | None) -> None:
        text = text_of(output.get("content", output) if isinstance(output, dict) else output)
        result = _result(text)
        if call.tool == "write_stdin" and (
            step_id := self._running.get(str(call.arguments.get("session_id")))
        ):
            # Asking after a running command is no call of its own: it brings that command's outcome.
            step = turn.steps[step_id]
            if step.result.unknown and _HEADER.match(text):
                # Keys that the agent typed, such as Ctrl-C, decide how it ends.
                unknown = result.unknown or bool(call.arguments.get("chars"))
                whole = replace(result, output=step.result.output + result.output, unknown=unknown)
                turn.add(step_id, step.call, whole, at)
            return
        if (
            object_in(output).get("success") is False
            or self._noted.pop(call_id, {}).get("status") == "failed"
        ):
            result = replace(result, ok=False, inferred=False)
        turn.add(call_id, call, result, at)
        if result.unknown and call_id in turn.steps and (running := _RUNNING.search(text[:300])):
            self._running[running[1]] = call_id

    def _note(self, item: JsonObject, at: datetime | None) -> None:
        call_id, exit_code = name_in(item, "id") or "", exit_code_of(item.get("exit_code"))
        if call_id in self._waiting:
            self._noted[call_id] = item
        elif (
            self._turn
            and call_id in self._running.values()
            and exit_code is not None
            and 0 <= exit_code < 128
        ):
            result = Result(exit_code == 0, text_of(item.get("aggregated_output")), exit_code=exit_code)
            self._turn.add(call_id, self._turn.steps[call_id].call, result, at)


def _prompt_in(message: JsonObject) -> str:
    content = message.get("content")
    texts = [text_of([block]).strip() for block in objects_in(content)] or [text_of(content).strip()]
    prompt = "\n".join(text for text in texts if text and not _NOT_PROMPT.match(text))
    # An editor puts its open tabs and selection first.
    return prompt.rpartition("## My request for Codex:")[2].strip()


def _command(command: object) -> str:
    if not isinstance(command, list):
        return text_of(command)
    words = list(map(text_of, command))
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else shlex.join(words)


def _result(text: str) -> Result:
    if _STOPPED.match(text):
        return Result(False, text, unknown=True)
    if not (header := _HEADER.match(text)):
        return Result(False, text, inferred=True) if _NOT_RUN.match(text) else inferred_result(text)
    output = text[header.end() :]
    if exited := _EXITED.search(header[1]):
        return Result(int(exited[1]) == 0, output, exit_code=int(exited[1]))
    return Result(True, output, unknown=True) if _RUNNING.search(header[1]) else inferred_result(output)
