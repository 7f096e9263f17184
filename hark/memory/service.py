"""The memory service: start, check, step and finish. Reported and hosted runs both come through here.

What a check does not need is imported on first use, which keeps a cold start short.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from hark import learning
from hark.access.keys import require_live_key
from hark.domain import limits
from hark.domain.access import Access
from hark.domain.embeddings import Embedder
from hark.domain.errors import Conflict, TooLarge, Unavailable
from hark.domain.lessons import Effect
from hark.domain.recordings import RecordedStep
from hark.domain.runs import Call, Failure, Origin, Result, Run, RunStatus, Scope, Setting, Start
from hark.domain.values import JsonObject, digest
from hark.formats import inputs
from hark.memory.knowhow import reminders
from hark.memory.lessons import advice
from hark.memory.recall.index import RecallIndex
from hark.memory.recall.search import DEFAULT_LIMIT, Recollection, recall
from hark.memory.runs import records
from hark.memory.runs.steps import append_steps, content_of, step_from_row, step_row, step_rows
from hark.redaction import redact_value
from hark.store.database import Database, Duplicate
from hark.store.session import Row, Session

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from hark.domain.investigations import Finding
    from hark.domain.knowhow import Statement

_NO_RUN = UUID(int=0)


@dataclass(frozen=True)
class StepAnswer:
    number: int
    failure: Failure | None
    # {"lesson_id", "calls", "source_run_id"}
    recovery: JsonObject | None
    ask: str | None = None
    reminder: str | None = None


class Memory:
    def __init__(
        self, database: Database, embedder: Embedder | None, probe_after: timedelta = timedelta(days=1)
    ) -> None:
        self.database = database
        self.index = RecallIndex(embedder)
        self.probe_after = probe_after
        # Other processes, in which an import reads its runs ahead.
        self.spare_cores: Executor | None = None

    def recall(
        self,
        access: Access,
        scope: Scope,
        task: str,
        limit: int = DEFAULT_LIMIT,
        *,
        origin: Origin | None = None,
        aliases: Sequence[Scope] = (),
        with_misses: bool = False,
    ) -> Recollection:
        start = inputs.safe_start(Start(_NO_RUN, scope, task, Setting(), origin or Origin(), aliases))
        return recall(self.database, self.index, access, start, limit, with_misses=with_misses)

    def start(
        self,
        access: Access,
        scope: Scope,
        task: str,
        *,
        run_id: UUID | None = None,
        revision: str | None = None,
        skill_digest: str | None = None,
        origin: Origin | None = None,
        aliases: Sequence[Scope] = (),
        at: datetime | None = None,
        job: JsonObject | None = None,
        admit: Callable[[Session], None] | None = None,
    ) -> dict[str, Any]:
        """Open a run and return its id and brief. With a `job` it is a hosted run.

        `admit` is called once the run is inserted, in the same transaction, and refuses it by raising.
        """
        from hark.memory.recall.trials import draw

        setting = Setting(revision, skill_digest)
        start = inputs.safe_start(
            Start(run_id or uuid4(), scope, task, setting, origin or Origin(), aliases, at)
        )
        found = recall(self.database, self.index, access, start)
        drawn = draw(found.briefing, found.holdout)
        opening = {**drawn.told, "threshold": found.threshold, "held_out": drawn.held_out}

        def insert(session: Session) -> JsonObject:
            if not found.scope_exists:
                records.ensure_scope(session, access.workspace_id, scope)
            is_new = records.insert_run(
                session,
                access.workspace_id,
                start,
                "reported" if job is None else "hosted",
                opening,
                holdout=drawn.holdout,
                job=job,
                uses=drawn.uses,
            )
            if not is_new:
                return _first_opening(records.get_run(session, access.workspace_id, start.run_id), start, job)
            if admit is not None:
                admit(session)
            return opening

        answer = self.database.run(insert) if admit is None else self.database.transaction(insert)
        return {"id": start.run_id, **answer}

    def check(
        self, access: Access, run_id: UUID, call: Call, effect: Effect = Effect.WARNED
    ) -> advice.DeadEnd | None:
        return advice.check(self.database, access, run_id, inputs.safe_call(call), effect)

    def all_dead_ends(self, access: Access, run_id: UUID, calls: Sequence[Call]) -> bool:
        """Whether `check` would withhold each of these. Records no use and takes no probe."""
        return all(
            advice.would_withhold(self.database, access, run_id, inputs.safe_call(call)) for call in calls
        )

    def step(
        self,
        access: Access,
        run_id: UUID,
        call: Call,
        result: Result,
        *,
        step_id: str | None = None,
        dollars: float | None = None,
        at: datetime | None = None,
        epoch: int = 0,
        output_limit: int = limits.OUTPUT_CHARACTERS,
    ) -> StepAnswer:
        step_id = uuid4().hex if step_id is None else inputs.safe_label(step_id)
        step = RecordedStep(
            inputs.safe_call(call), inputs.safe_result(result, output_limit), step_id, at, dollars
        )
        read = learning.read_step(step.call, step.result)
        failure = read.likely_failure
        found = failure and advice.find_recovery(
            self.database, access, run_id, step.call, failure, learning.recovery_keys(step.call, failure)
        )
        recovery = None
        if found and not found.held_out:
            recovery = found.to_json()
        uses = [found.use] if found else []
        try:
            appended = append_steps(
                self.database,
                access,
                run_id,
                [step_row(step)],
                live=read,
                epoch=epoch,
                recovery=recovery,
                uses=uses,
            )
        except Duplicate:
            appended = None
        if appended is None:
            return self._first_answer(access, run_id, step, epoch)
        reminder = reminders.remind(self.database, access, run_id, appended)
        return StepAnswer(appended["number"], read.failure, recovery, _ask(appended), reminder)

    def _first_answer(self, access: Access, run_id: UUID, step: RecordedStep, epoch: int) -> StepAnswer:
        """The answer that a repeated step got the first time, or the reason that a new one was refused."""
        row = self.database.only(
            "explain_refused_step",
            workspace_id=access.workspace_id,
            key_id=access.key_id,
            run_id=run_id,
            step_id=step.id,
        )
        require_live_key(row)
        if row["status"] is None:
            raise records.run_not_found(run_id)
        if row["digest"] == digest(content_of(step)) and row["epoch"] == epoch:
            failure = row["failure"] and Failure.from_json(row["failure"])
            reminder = reminders.first_reminder(self.database, access, run_id, row["number"])
            return StepAnswer(row["number"], failure, row["recovery"], _ask(row), reminder)
        if row["digest"] is not None and row["epoch"] == epoch:
            raise Conflict(f"id {step.id!r} already names another step of this run. Give each its own id.")
        raise records.why_closed(run_id, row["status"], row["epoch"], epoch) or TooLarge(
            f"Run {run_id} has {limits.STEPS_PER_RUN:,} steps, the most a run may have. "
            "Finish it and start another."
        )

    def finish(
        self,
        access: Access,
        run_id: UUID,
        status: RunStatus,
        summary: str | None = None,
        *,
        findings: Sequence[Finding] = (),
        learned: Sequence[Statement] = (),
        dollars: float | None = None,
        epoch: int = 0,
        finished_at: datetime | None = None,
    ) -> UUID:
        """Write the outcome, the experience and the evidence in one transaction, and judge what changed."""
        from hark.memory import backlog
        from hark.memory.derivation import experience_id, learn
        from hark.memory.knowhow import statements

        known = records.get_run(self.database, access.workspace_id, run_id)
        vector = self.index.vector(known.task) if known.status == "running" else None
        summary = inputs.safe_text(summary) if summary else None
        stated = redact_value([finding.to_json() for finding in findings], limits.NAME_CHARACTERS * 5)
        said = [statements.safe_statement(each) for each in learned]
        asked = digest(status, summary, stated, dollars, *(each.text for each in said))

        def conclude(tx: Session) -> bool:
            run = records.lock_run(tx, access.workspace_id, run_id)
            if run.finish_digest == asked and run.epoch == epoch:
                return True
            if closed_because := records.why_closed(run_id, run.status, run.epoch, epoch):
                raise closed_because
            closed = records.close_run(tx, run, status, summary, stated, dollars, asked, finished_at)
            facts = statements.filed(tx, access, closed, said)
            # What became of its facts is part of the answer.
            return learn(
                tx,
                closed,
                self.index,
                vector,
                self.probe_after,
                stated=facts,
                may_wait=bool(facts),
                has_voted=False,
            )

        if not self.database.transaction(conclude):
            # The run is stored. If this fails, the next finish or upkeep does it.
            with suppress(Unavailable):
                backlog.work_off(self.database, access.workspace_id, known.scope_id, self.probe_after)
        return experience_id(run_id)

    def state(self, access: Access, run_id: UUID, learned: Sequence[Statement]) -> list[JsonObject]:
        """Take what a run has learned, while it lasts or afterwards, and say what became of each fact."""
        from hark.memory.knowhow import statements
        from hark.memory.knowhow.standings import judge_know_how
        from hark.memory.knowhow.testimony import testify

        said = [statements.safe_statement(each) for each in learned]

        def write(tx: Session) -> list[JsonObject]:
            run = records.lock_run(tx, access.workspace_id, run_id)
            facts = statements.filed(tx, access, run, said)
            steps = [step_from_row(row) for row in step_rows(tx, run.workspace_id, run.id)]
            gained = testify(tx, run, steps, facts)
            judge_know_how(tx, run.workspace_id, gained, gained)
            return statements.fact_states(tx, run.workspace_id, run.id, said)

        return self.database.transaction(write)

    def facts_of(self, access: Access, run_id: UUID, learned: Sequence[Statement]) -> list[JsonObject]:
        """What became of statements that came with a finish."""
        from hark.memory.knowhow import statements

        said = [statements.safe_statement(each) for each in learned]
        return self.database.run(lambda on: statements.fact_states(on, access.workspace_id, run_id, said))

    def invalidate_experience(self, access: Access, memory_id: UUID, reason: str) -> None:
        from hark.memory.governance.invalidation import invalidate_experience

        why = inputs.safe_text(reason)
        self.database.transaction(
            lambda tx: invalidate_experience(tx, access, memory_id, why, self.probe_after)
        )

    def set_holdout(self, access: Access, scope: Scope, share: float) -> None:
        access.require_environment(scope.environment)
        records.ensure_scope(self.database, access.workspace_id, inputs.safe_scope(scope))
        self.database.execute(
            "set_holdout", workspace_id=access.workspace_id, scope_id=scope.id, holdout=share
        )

    def add_note(
        self, access: Access, scope: Scope, text: str, author: str, note_id: UUID | None = None
    ) -> UUID:
        access.require_environment(scope.environment)
        scope, note_id = inputs.safe_scope(scope), note_id or uuid4()
        where = {"workspace_id": access.workspace_id, "scope_id": scope.id, "id": note_id}
        stated = {"text": inputs.safe_text(text), "author": inputs.safe_text(author, limits.NAME_CHARACTERS)}

        def write(tx: Session) -> None:
            records.ensure_scope(tx, access.workspace_id, scope)
            tx.execute("add_note", **where, **stated)
            note = tx.only("get_note", **where)
            if any(note[name] != value for name, value in (stated | vars(scope)).items()):
                raise Conflict(f"id {note_id} already names another note. Give each its own id.")

        self.database.transaction(write)
        return note_id


def _ask(step: Row) -> str | None:
    return reminders.ASK if step["asked_at_step"] == step["number"] else None


def _first_opening(run: Run, start: Start, job: JsonObject | None) -> JsonObject:
    if not records.is_retry(start, run) or run.job != job:
        raise Conflict(f"id {run.id} already names a run with other content. Give each run its own id.")
    return run.opening
