"""Hark's own format: one run a record. People write it by hand, so the usual other field names count too."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, FailureKind, Outcome, Result
from hark.domain.values import JsonObject, derived_id
from hark.formats.importers import reader
from hark.formats.importers.inference import EXIT_FIELDS, inferred_result, with_unknown_outcome
from hark.formats.importers.reader import Reader, with_context
from hark.formats.importers.times import time_in
from hark.formats.importers.values import (
    BadRecord,
    arguments_of,
    exit_code_of,
    first_in,
    name_in,
    number_of,
    objects_in,
    text_of,
)
from hark.formats.sanitize import NO_TASK

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
# None: nobody knows how the call ended.
_STATUSES = {
    **dict.fromkeys(("ok", "success", "succeeded", "successful", "completed", "done", "passed"), True),
    **dict.fromkeys(("error", "errored", "fail", "failed", "failure", "timeout", "denied"), False),
    **dict.fromkeys(("cancelled", "canceled", "skipped", "pending", "running", "unknown")),
}

_TOOL = ("tool", "tool_name", "name")
_ARGUMENTS = ("arguments", "args", "input", "tool_input", "parameters", "params")
_OUTPUT = ("output", "result", "response", "observation", "content", "stdout")
_ERROR = ("error", "error_message")
_WORKED = ("ok", "success", "succeeded")
_FAILED = ("is_error", "isError", "failed")
_AT = ("at", "timestamp", "time", "started_at")
_STARTED = ("started_at", "start_time", "created_at", "timestamp", "date")
_ENDED = ("ended_at", "end_time", "finished_at")
_STEP_FIELDS = {
    *chain(_TOOL, _ARGUMENTS, _OUTPUT, _ERROR, _WORKED, _FAILED, _AT, EXIT_FIELDS),
    *("id", "status", "stderr", "cwd", "unknown", "kind", "error_code", "duration_ms", "dollars"),
}
_RUN_FIELDS = {
    *chain(_STARTED, _ENDED),
    *("id", "task", "steps", "scope", "skill", "workflow", "environment", "revision", "outcome", "summary"),
    *("machine", "user", "conversation", "session", "session_id", "learned", "cwd"),
}


class RunLines(Reader):
    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        super().__init__(source, on_problem)
        self._unread: set[str] = set()

    def recognises(self, record: JsonObject) -> bool:
        if "task" in record and ("steps" in record or {"id", "environment"} <= record.keys()):
            return "messages" not in record
        return any("tool" in step for step in objects_in(record.get("steps")))

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        if not isinstance(record.get("steps"), list):
            raise BadRecord('the run\'s "steps" must be a list')
        cwd = name_in(record, "cwd")
        steps = reader.in_sequence(_step(step, n, cwd) for n, step in enumerate(record["steps"], 1))
        scope = reader.scope_in(record)
        task = text_of(record.get("task")).strip() or NO_TASK
        name = name_in(record, "id")
        run = RecordedRun(
            id=derived_id("run line", scope.environment, task, name or [step.id for step in steps[:1]]),
            source=self.source,
            scope=scope,
            task=task,
            outcome=reader.outcome_in(record),
            steps=steps,
            name=name,
            summary=text_of(record.get("summary")) or None,
            revision=name_in(record, "revision"),
            started_at=time_in(record, *_STARTED),
            ended_at=time_in(record, *_ENDED),
        )
        if run.outcome is Outcome.UNKNOWN and record.get("outcome") not in (None, "", "unknown"):
            self.on_problem('"outcome" must be "succeeded", "failed" or null; the run is kept as unknown')
        self._name_unread_fields(record)
        yield with_context(run, record)

    def _name_unread_fields(self, record: JsonObject) -> None:
        unread = (record.keys() - _RUN_FIELDS).union(
            *(step.keys() - _STEP_FIELDS for step in record["steps"])
        )
        if new := sorted(unread - self._unread):
            names = ", ".join(f'"{name[:40]}"' for name in new[:10])
            self.on_problem(f"Hark has no field {names}, and leaves it out here and in later lines")
        self._unread |= unread


def _step(step: object, number: int, cwd: str | None) -> RecordedStep:
    if not isinstance(step, dict) or (tool := name_in(step, *_TOOL)) is None:
        raise BadRecord(f'step {number} must be an object with a "tool"')
    call = Call(tool.strip(), arguments_of(first_in(step, *_ARGUMENTS)), name_in(step, "cwd") or cwd)
    result = with_unknown_outcome(_result(step, number))
    return RecordedStep(call, result, at=time_in(step, *_AT), dollars=number_of(step.get("dollars")))


def _result(step: JsonObject, number: int) -> Result:
    error = first_in(step, *_ERROR) or None
    texts = (first_in(step, *_OUTPUT), step.get("stderr"), None if error is True else error)
    output = "\n".join(dict.fromkeys(filter(None, map(text_of, texts))))
    exit_code = exit_code_of(first_in(step, *EXIT_FIELDS))
    ok = _stated_outcome(step, number)
    unknown = _flag(step, number, "unknown") or (ok is None and _status(step) in _STATUSES)
    if ok is None and (exit_code is not None or error):
        ok = not exit_code and not error
    if ok is None:
        _refuse_unread_flags(step, number)
    result = inferred_result(output) if ok is None else Result(ok, output, exit_code=exit_code)
    kind = name_in(step, "kind")
    return replace(
        result,
        error_code=name_in(step, "error_code") or result.error_code,
        duration_ms=number_of(step.get("duration_ms")),
        kind=FailureKind(kind) if kind and kind in set(FailureKind) else None,
        unknown=unknown,
    )


def _stated_outcome(step: JsonObject, number: int) -> bool | None:
    if (worked := _flag(step, number, *_WORKED)) is not None:
        return worked
    if (failed := _flag(step, number, *_FAILED)) is not None:
        return not failed
    status = _status(step)
    if status and status not in _STATUSES:
        raise BadRecord(f'"status" of step {number} is "{status[:40]}". Give "ok" as true or false')
    # A tool has "completed" whatever its command's exit code was.
    return False if exit_code_of(first_in(step, *EXIT_FIELDS)) else _STATUSES.get(status)


def _status(step: JsonObject) -> str:
    return text_of(step.get("status")).strip().lower()


def _flag(step: JsonObject, number: int, *fields: str) -> bool | None:
    for field in fields:
        if step.get(field) is not None:
            if (flag := _FLAGS.get(str(step[field]).strip().lower())) is None:
                raise BadRecord(f'"{field}" of step {number} must be true or false')
            return flag
    return None


def _refuse_unread_flags(step: JsonObject, number: int) -> None:
    """It may be the one that says that the call failed."""
    for field in sorted(step.keys() - _STEP_FIELDS):
        if isinstance(step[field], bool):
            raise BadRecord(f'step {number} has "{field[:40]}" and no "ok". Give "ok" as true or false')
