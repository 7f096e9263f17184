"""Runs a workflow's procedure as a planner, by replaying it against the record.

The procedure is plain sequential code. Each time, it runs from its start until it asks for a call that
the record cannot answer, and that call is the decision. So a run resumes in any process.
"""

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hark.domain.investigations import Diagnosis, Lead, Observation
from hark.domain.planning import Decision, Situation
from hark.domain.runs import Call
from hark.hosted.runs.journal import calls_made
from hark.redaction import redact_value

_MOST_UNANSWERED_CALLS = 1_000
_NO_PATCH = "No model was used, so no patch was proposed. Set HARK_MODELS for one."


class _Suspend(BaseException):
    """Not an Exception, so that a procedure's own `except Exception` lets it through."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision


class _Replay:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._unread = calls_made(situation.turns)
        self._unanswered = 0
        self._announced: list[Call] = []
        self._together = {spec.name for spec in situation.tools if spec.side_by_side}

    @property
    def task(self) -> str:
        return self._situation.task

    @property
    def leads(self) -> Sequence[Lead]:
        return self._situation.leads

    @property
    def calls_left(self) -> int:
        # As it stood at this point of the procedure, so that every replay takes the same path.
        return self._situation.calls_left + sum(seen.step is not None for _, seen in self._unread)

    def prefetch(self, tool: str, /, **arguments: Any) -> None:
        call = Call(tool, redact_value(arguments))
        if tool in self._together and call not in self._announced:
            self._announced.append(call)

    def call(self, tool: str, /, **arguments: Any) -> Observation:
        call = Call(tool, redact_value(arguments))
        self._announced = [other for other in self._announced if other != call]
        for position, (made, _) in enumerate(self._unread):
            if made == call:
                return self._unread.pop(position)[1]
        situation = self._situation
        if tool not in situation.withheld and situation.calls_left > 0:
            answered = [made for made, _ in self._unread]
            along = [other for other in self._announced if tool in self._together and other not in answered]
            raise _Suspend(Decision(calls=[call, *along][: situation.calls_left]))
        self._unanswered += 1
        if self._unanswered > _MOST_UNANSWERED_CALLS:
            raise _Suspend(_giving_up(f"The workflow's procedure keeps calling {tool}, which it may not."))
        if tool in situation.withheld:
            instead = situation.alternatives.get(tool, ())
            return Observation(False, situation.withheld[tool], error_code="withheld", instead=instead)
        return Observation(False, "The run has used all its steps.", error_code="step_limit")


class ProcedurePlanner:
    def decide(self, situation: Situation) -> Decision:
        procedure = situation.workbench.procedure
        if procedure is None:
            return _giving_up("This workflow has no procedure, so it needs a model. Set HARK_MODELS.")
        try:
            diagnosis = procedure(_Replay(situation))
        except _Suspend as suspended:
            return suspended.decision
        except (Exception, SystemExit) as error:
            return _giving_up(
                f"The workflow's procedure raised {type(error).__name__}: {error}{_place(error)}"
            )
        if not isinstance(diagnosis, Diagnosis):
            return _giving_up(
                f"The workflow's procedure returned {type(diagnosis).__name__}, not a Diagnosis."
            )
        notice = _NO_PATCH if situation.may_patch else None
        return Decision(diagnosis=diagnosis, notice=notice)


def _place(error: BaseException) -> str:
    """The last line that the error passed in the procedure's own folder."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(frames[0].filename).parent)]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _giving_up(why: str) -> Decision:
    return Decision(diagnosis=Diagnosis(why, failed=True))
