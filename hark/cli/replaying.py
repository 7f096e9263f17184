"""Sends recorded runs through memory, and keeps the score."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from hark import learning
from hark.cli.scoring import SESSIONS_NOT_COUNTED, Score, Session, agrees, fits
from hark.domain.access import Access
from hark.domain.limits import STEPS_PER_RUN, TASK_CHARACTERS
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Scope
from hark.memory.lessons import advice
from hark.memory.service import Memory


class Replay:
    def __init__(self, memory: Memory, access: Access) -> None:
        self._memory, self._access = memory, access
        self._files: dict[str, Score] = defaultdict(Score)
        self._sessions: dict[tuple[str, Scope], dict[str, Session]] = defaultdict(dict)
        self.rules: dict[str, Score] = defaultdict(Score)

    @property
    def files(self) -> dict[str, Score]:
        scores = dict(self._files)
        for (source, _), sessions in self._sessions.items():
            counted = list(sessions.values())[SESSIONS_NOT_COUNTED:]
            scores[source] = sum((session.score for session in counted), scores.get(source, Score()))
        return scores

    def add(self, run: RecordedRun) -> None:
        memory, steps = self._memory, run.steps[:STEPS_PER_RUN]
        started = memory.start(
            self._access, run.scope, run.task[:TASK_CHARACTERS], revision=run.revision, origin=run.origin
        )
        sessions = self._sessions[run.source, run.scope]
        session = sessions.setdefault(run.origin.conversation or str(run.id), Session(started["brief"]))
        score = Score(runs=1, steps=len(steps))
        for place, step in enumerate(steps, 1):
            read = learning.read_step(step.call, step.result)
            session.add(read)
            score += self._step(started["id"], step, read, steps[place:])
        memory.finish(self._access, started["id"], run.outcome.value, run.summary)
        self._files[run.source] += score

    def _step(
        self, run_id: UUID, step: RecordedStep, read: learning.StepReading, following: Sequence[RecordedStep]
    ) -> Score:
        memory, access, failure = self._memory, self._access, read.failure
        warning = memory.check(access, run_id, step.call)
        # The answer to a step does not name the rule, so the recovery is looked up as the step will do.
        keys = learning.recovery_keys(step.call, failure) if failure else ()
        recovery = failure and advice.find_recovery(memory.database, access, run_id, step.call, failure, keys)
        memory.step(access, run_id, step.call, step.result)
        if read.status is learning.Status.UNKNOWN or (failure and learning.is_refusal(failure)):
            return Score()
        score = Score(failures=int(not step.result.ok))
        if warning:
            warned = Score(warnings=1, foreseen=int(failure is not None))
            self.rules[warning.lesson.claim.rule] += warned
            score += warned
        if recovery:
            recovered = Score(
                recoveries=1,
                agreeing=int(agrees(step.call, recovery.calls[-1], following)),
                fitting=int(fits(step.call, recovery.calls, following)),
            )
            self.rules[recovery.lesson.claim.rule] += recovered
            score += recovered
        return score
