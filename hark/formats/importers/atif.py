"""The Agent Trajectory Interchange Format. A trajectory is one run, and so is each of its subagents'."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, Result, Scope
from hark.domain.values import JsonObject, derived_id
from hark.formats.importers import reader
from hark.formats.importers.inference import flagged_result, inferred_result
from hark.formats.importers.reader import Reader, with_context
from hark.formats.importers.values import BadRecord, arguments_of, name_in, object_in, objects_in, text_of
from hark.formats.sanitize import NO_TASK

# What Harbor appends to a result that the agent's own log flagged.
_FAILURE_MARKER = "[error] tool reported failure"


class Atif(Reader):
    def recognises(self, record: JsonObject) -> bool:
        return str(record.get("schema_version")).upper().startswith("ATIF")

    def read(self, record: JsonObject) -> Iterator[RecordedRun]:
        if not isinstance(record.get("steps"), list):
            raise BadRecord('the trajectory\'s "steps" must be a list')
        agent = name_in(object_in(record.get("agent")), "name") or reader.DEFAULT_SCOPE.skill
        scope = reader.scope_in(object_in(record.get("extra")), replace(reader.DEFAULT_SCOPE, skill=agent))
        yield from self._runs(record, scope, parent=None)

    def _runs(self, trajectory: JsonObject, scope: Scope, parent: object) -> Iterator[RecordedRun]:
        turns = objects_in(trajectory.get("steps"))
        own_turns = [turn for turn in turns if turn.get("is_copied_context") is not True]
        prompts = (text_of(turn.get("message")).strip() for turn in turns if turn.get("source") == "user")
        task = next(filter(None, prompts), NO_TASK)
        dated = [(turn, self.time_in(turn, "timestamp")) for turn in own_turns]
        steps = reader.in_sequence(step for turn, at in dated for step in _steps(turn, at))
        times = [at for _, at in dated if at]
        names = [name_in(trajectory, "trajectory_id"), name_in(trajectory, "session_id")]
        identity = names if any(names) else [step.id for step in steps[:1]]
        run_id = derived_id("atif", parent, scope.skill, task, identity)
        run = RecordedRun(
            id=run_id,
            source=self.source,
            scope=scope,
            task=task,
            outcome=reader.outcome_in(object_in(trajectory.get("extra"))),
            steps=steps,
            name=names[0] or names[1],
            started_at=min(times, default=None),
            ended_at=max(times, default=None),
        )
        yield with_context(run, {"session_id": names[1], **object_in(trajectory.get("extra"))})
        for place, subagent in enumerate(objects_in(trajectory.get("subagent_trajectories"))):
            yield from self._runs(subagent, scope, [run_id, place])


def _steps(turn: JsonObject, at: datetime | None) -> Iterator[RecordedStep]:
    calls = objects_in(turn.get("tool_calls"))
    results = objects_in(object_in(turn.get("observation")).get("results"))
    named = {name: result for result in results if (name := name_in(result, "source_call_id"))}
    unnamed = [result for result in results if not name_in(result, "source_call_id")]
    unanswered = [call for call in calls if name_in(call, "tool_call_id") not in named]
    # One result for several calls cannot be laid at the door of any of them.
    in_order = iter(unnamed if len(unnamed) == len(unanswered) else ())
    for call in calls:
        call_id, tool = name_in(call, "tool_call_id"), name_in(call, "function_name")
        result = named[call_id] if call_id in named else next(in_order, None)
        if tool and result is not None:
            yield RecordedStep(
                Call(tool, arguments_of(call.get("arguments"))),
                _result(result),
                call_id,
                at,
            )


def _result(result: JsonObject) -> Result:
    output = text_of(result.get("content"))
    flag = {**result, **object_in(result.get("extra"))}.get("is_error")
    if output.rstrip().endswith(_FAILURE_MARKER):
        return flagged_result(False, output.rstrip().removesuffix(_FAILURE_MARKER).rstrip())
    return flagged_result(not flag, output) if isinstance(flag, bool) else inferred_result(output)
