"""Hark's own format: one run a record."""

from collections.abc import Iterator

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, FailureKind, Outcome, Result
from hark.domain.values import JsonObject, derived_id
from hark.formats.importers import reader
from hark.formats.importers.inference import inferred_result
from hark.formats.importers.reader import BadRecord, Reader, name_in, text_of, time_of
from hark.formats.sanitize import NO_TASK

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class RunLines(Reader):
    def recognises(self, record: JsonObject) -> bool:
        if "task" in record and ("steps" in record or {"id", "environment"} <= record.keys()):
            return "messages" not in record
        return any("tool" in step for step in reader.objects_in(record.get("steps")))

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        if not isinstance(record.get("steps"), list):
            raise BadRecord('the run\'s "steps" must be a list')
        steps = reader.in_sequence(_step(step, number) for number, step in enumerate(record["steps"], 1))
        scope = reader.scope_in(record)
        task = text_of(record.get("task")).strip() or NO_TASK
        name = name_in(record, "id")
        outcome = reader.outcome_in(record)
        if outcome is Outcome.UNKNOWN and record.get("outcome") not in (None, "", "unknown"):
            self.on_problem('"outcome" must be "succeeded", "failed" or null; the run is kept as unknown')
        yield RecordedRun(
            id=derived_id("run line", scope.environment, task, name or [step.id for step in steps[:1]]),
            source=self.source,
            scope=scope,
            task=task,
            outcome=outcome,
            steps=steps,
            name=name,
            summary=text_of(record.get("summary")) or None,
            revision=name_in(record, "revision"),
            started_at=time_of(record.get("started_at")),
            ended_at=time_of(record.get("ended_at")),
        )


def _step(step: object, number: int) -> RecordedStep:
    if not isinstance(step, dict) or (tool := name_in(step, "tool")) is None:
        raise BadRecord(f'step {number} must be an object with a "tool"')
    call = Call(tool, reader.arguments_of(step.get("arguments")))
    return RecordedStep(call, _result(step, number), at=time_of(step.get("at")))


def _result(step: JsonObject, number: int) -> Result:
    output = text_of(step.get("output"))
    exit_code = reader.exit_code_of(step.get("exit_code"))
    if step.get("ok") is not None:
        ok = _FLAGS.get(str(step["ok"]).strip().lower())
        if ok is None:
            raise BadRecord(f'"ok" of step {number} must be true or false')
    elif exit_code is not None:
        ok = exit_code == 0
    else:
        return inferred_result(output)
    kind = name_in(step, "kind")
    return Result(
        ok,
        output,
        error_code=name_in(step, "error_code"),
        exit_code=exit_code,
        duration_ms=reader.number_of(step.get("duration_ms")),
        kind=FailureKind(kind) if kind and kind in set(FailureKind) else None,
    )
