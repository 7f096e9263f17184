"""Advances a hosted run by one durable step: a decision, a call, or the finish."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from hark.domain.access import Access
from hark.domain.investigations import Diagnosis
from hark.domain.knowhow import Statement
from hark.domain.lessons import Effect
from hark.domain.planning import PROPOSAL, Planner, Situation
from hark.domain.runs import Call, FailureKind, Lease, Result
from hark.domain.values import canonical
from hark.domain.workflows import ToolSpec, Workbench
from hark.hosted.runs import batches, journal
from hark.hosted.runs.briefing import standing_brief
from hark.hosted.runs.jobs import DEMO_FAULT, Job
from hark.hosted.runs.journal import Pending, Record
from hark.hosted.tools import guards
from hark.hosted.tools.cancellation import current_cancellation
from hark.memory.lessons.advice import DeadEnd
from hark.memory.runs.records import get_run
from hark.memory.service import Memory
from hark.redaction import MASK, redact

logger = logging.getLogger(__name__)

# Beyond one for each step and refusal: corrections of an answer, requests for more tools.
_SPARE_DECISIONS = 12
_MOST_ANCESTORS = 2
# Trying a patch leaves some of the run's time, to say what came of it.
_VERIFYING_SHARE = 0.8
_MOST_CHILDREN = 8
_OUTCOME_UNKNOWN = Result(
    ok=False,
    output="The worker stopped during this write. It may or may not have taken effect.",
    error_code="outcome_unknown",
    kind=FailureKind.TRANSIENT,
)


@dataclass(frozen=True)
class HeldRun:
    memory: Memory
    planner: Planner
    workbench: Workbench
    job: Job
    lease: Lease
    task: str
    # Advances the child run of a call, within the seconds left. None: it has not finished.
    hand_on: Callable[["HeldRun", Pending, float], Result | None] | None = None

    @property
    def id(self) -> UUID:
        return self.lease.run_id

    @property
    def access(self) -> Access:
        return Access(self.lease.workspace_id)

    @property
    def seconds(self) -> float:
        return min(self.workbench.limits.seconds, self.job.seconds or math.inf)


@dataclass(frozen=True)
class _Skip:
    why: str
    message: str
    instead: Sequence[Call] = ()


def advance(run: HeldRun, seconds_available: float = math.inf) -> bool:
    """Write one thing, and say whether the run has finished. Raises `LeaseLost` if it may not write."""
    current_cancellation().check()
    record = journal.read(run.memory.database, run.lease)
    record = replace(record, seconds_used=batches.seconds_used(run.workbench, record))
    pending = record.pending
    if pending is not None and pending.intent_recorded:
        _record_step(run, pending, _OUTCOME_UNKNOWN)
        return False
    if ending := record.diagnosis or _over_a_limit(run, record):
        finish(run.memory, run.lease, record, ending)
        return True
    timeout = min(run.seconds - record.seconds_used, seconds_available)
    if pending is None:
        _decide(run, record, timeout)
    elif PROPOSAL in pending.decision.memo:
        _verify(run, pending, timeout)
    else:
        _dispatch(run, record, batches.next_batch(run.workbench, pending), timeout)
    return False


def finish(memory: Memory, lease: Lease, record: Record, diagnosis: Diagnosis) -> None:
    has_evidence = any(observation.ok for _, observation in record.made)
    failed = diagnosis.failed or not has_evidence
    was_asked = diagnosis.learned and get_run(memory.database, lease.workspace_id, lease.run_id).asked_at_step
    author = (
        record.turns[-1].decision.attempts[-1].model
        if was_asked and record.turns[-1].decision.attempts
        else None
    )
    memory.finish(
        Access(lease.workspace_id),
        lease.run_id,
        "failed" if failed else "succeeded",
        diagnosis.summary,
        findings=diagnosis.findings if has_evidence else (),
        learned=[Statement(text, author=author) for text in diagnosis.learned if was_asked],
        dollars=record.dollars,
        epoch=lease.epoch,
    )


def record_cancelled_call(memory: Memory, lease: Lease, pending: Pending) -> None:
    output = "The run was cancelled during this call."
    if pending.intent_recorded:
        output += " The write may or may not have taken effect."
    result = Result(False, output, "cancelled", kind=FailureKind.TRANSIENT, unknown=True)
    access = Access(lease.workspace_id)
    memory.step(access, lease.run_id, pending.call, result, step_id=pending.step_id, epoch=lease.epoch)


def _over_a_limit(run: HeldRun, record: Record) -> Diagnosis | None:
    limits = run.workbench.limits
    if record.seconds_used >= run.seconds:
        why = f"reached its time limit of {run.seconds:g} s"
    elif record.refusals > limits.refusals:
        why = f"had {record.refusals} calls refused"
    elif (
        record.pending is None and len(record.turns) >= 2 * limits.steps + limits.refusals + _SPARE_DECISIONS
    ):
        why = f"took {len(record.turns)} turns"
    else:
        return None
    return Diagnosis(f"The run {why} without an answer. Its evidence is kept.", failed=True)


def _decide(run: HeldRun, record: Record, timeout: float) -> None:
    began = time.monotonic()
    withheld = _withheld(run)
    brief, leads = standing_brief(run.memory.database, run.lease)
    situation = Situation(
        workspace_id=run.lease.workspace_id,
        run_id=run.id,
        workbench=run.workbench,
        task=run.task,
        brief=brief,
        leads=leads,
        tools=[spec for spec in run.workbench.tools.specs if spec.name not in withheld],
        withheld={name: dead_end.reason for name, dead_end in withheld.items()},
        alternatives={name: dead_end.instead for name, dead_end in withheld.items()},
        turns=record.turns,
        calls_left=run.workbench.limits.steps - record.steps,
        seconds_left=timeout,
        demo=run.job.demo,
        root_run_id=next(map(UUID, run.job.ancestors), None),
        may_patch=run.job.run_code and not run.job.demo and run.workbench.verifier is not None,
    )
    entry = journal.decision_entry(run.planner.decide(situation), time.monotonic() - began)
    journal.append(run.memory.database, run.lease, "decision", str(len(record.turns) + 1), entry)


def _withheld(run: HeldRun) -> dict[str, DeadEnd]:
    """The tools with no way to be called that is not a dead end. Asked anew, as a lesson can fall."""
    withheld = {}
    for spec in run.workbench.tools.specs:
        calls = guards.every_call(spec)
        if not calls or (len(calls) > 1 and not run.memory.all_dead_ends(run.access, run.id, calls)):
            continue
        if dead_end := run.memory.check(run.access, run.id, calls[0], Effect.WITHHELD):
            withheld[spec.name] = dead_end
    return withheld


def _verify(run: HeldRun, pending: Pending, timeout: float) -> None:
    """How one task's patch fared is no evidence of what works here, so memory takes it as unknown."""
    if run.workbench.verifier is None:
        result = Result(False, "The workflow no longer declares [verify].", kind=FailureKind.TRANSIENT)
    else:
        result = run.workbench.verifier.tools.execute(pending.call, timeout * _VERIFYING_SHARE)
    current_cancellation().check()
    _record_step(run, pending, replace(result, unknown=True))


def _dispatch(run: HeldRun, record: Record, batch: Sequence[Pending], timeout: float) -> None:
    """Makes the calls side by side, and records them in their order."""
    skips: dict[str, _Skip] = {}
    going: list[Pending] = []
    for pending in batch:
        if skip := _reason_to_skip(run, record, pending, going):
            skips[pending.step_id] = skip
        else:
            going.append(pending)
    made = batches.side_by_side([partial(_make, run, record, pending, timeout) for pending in going])
    # A child whose parent's worker was told to stop still holds its own lease.
    current_cancellation().check()
    results, steps = iter(made), record.steps
    for pending in batch:
        if skip := skips.get(pending.step_id):
            entry = {
                "why": skip.why,
                "message": redact(skip.message),
                "instead": [alternative.to_json() for alternative in skip.instead],
                "after_step": steps,
            }
            journal.append(run.memory.database, run.lease, "skipped", pending.step_id, entry)
        elif result := next(results):
            _record_step(run, pending, result)
            steps += 1
        else:
            return


def _make(run: HeldRun, record: Record, pending: Pending, timeout: float) -> Result | None:
    if run.hand_on and pending.call.tool in run.workbench.delegates:
        result = run.hand_on(run, pending, run.seconds - record.seconds_used)
    else:
        if (spec := _spec_of(run, pending.call)) and spec.writes:
            journal.append(run.memory.database, run.lease, "intent", pending.step_id, {})
        began = time.monotonic()
        result = run.workbench.tools.execute(pending.call, timeout)
        result = replace(result, duration_ms=round((time.monotonic() - began) * 1000, 2))
    if result and run.job.demo and result.kind is FailureKind.TRANSIENT:
        logger.warning("A demo's call failed: %s", result.output, extra={"run_id": str(run.id)})
        return replace(result, output=DEMO_FAULT)
    return result


def _spec_of(run: HeldRun, call: Call) -> ToolSpec | None:
    return next((spec for spec in run.workbench.tools.specs if spec.name == call.tool), None)


def _reason_to_skip(
    run: HeldRun, record: Record, pending: Pending, beside: Sequence[Pending]
) -> _Skip | None:
    """`beside` are the calls of its batch that come before it and will be made."""
    call, specs = pending.call, run.workbench.tools.specs
    spec = _spec_of(run, call)
    if spec is None:
        return _Skip("unknown_tool", f"There is no tool {call.tool[:80]!r}. {_choices(run)}")
    if record.steps + len(beside) >= run.workbench.limits.steps:
        return _Skip("step_limit", "The run has used all its steps. Answer from the evidence so far.")
    if problem := guards.invalid_arguments(spec, call):
        return _Skip("invalid_arguments", problem)
    if call.tool in (delegates := run.workbench.delegates):
        if len(run.job.ancestors) >= _MOST_ANCESTORS:
            return _Skip("too_deep", f"A task is handed on {_MOST_ANCESTORS} levels down at most.")
        earlier = [made for made, seen in record.made if seen.step] + [other.call for other in beside]
        if sum(made.tool in delegates for made in earlier) >= _MOST_CHILDREN:
            return _Skip("too_many_children", f"A run hands on {_MOST_CHILDREN} tasks at most.")
    if dead_end := run.memory.check(run.access, run.id, call, Effect.WITHHELD):
        # Memory never grants a tool.
        usable = all(any(other.name == step.tool for other in specs) for step in dead_end.instead)
        return _Skip("withheld", f"{dead_end.reason} {_choices(run)}", dead_end.instead if usable else ())
    writing = [other.name for other in specs if other.writes]
    if pending.decision.attempts and (problem := guards.looping(call, record.made, writing)):
        return _Skip("looping", f"{problem} {_choices(run)}")
    if not spec.writes:
        return None
    if run.job.writes == "simulate":
        return _Skip("simulated", f"Dry run: {spec.name} would have been called, and was not.")
    if run.job.writes == "refuse":
        return _Skip("write_refused", f"{spec.name} writes, and this run was started without --allow-write.")
    if MASK in canonical(call.arguments):
        return _Skip(
            "holds_secret", f"Its arguments held a secret, so {spec.name} would write {MASK} in its place."
        )
    problem = guards.write_in_doubt(call, record.made)
    return _Skip("outcome_unknown", problem) if problem else None


def _choices(run: HeldRun) -> str:
    withheld = _withheld(run)
    names = [spec.name for spec in run.workbench.tools.specs if spec.name not in withheld]
    shown = run.workbench.limits.offered_tools
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return f"The tools on offer are: {', '.join(names[:shown]) or 'none'}{more}."


def _record_step(run: HeldRun, pending: Pending, result: Result) -> None:
    decision = pending.decision
    dollars = journal.total_dollars(decision.attempts)
    run.memory.step(
        run.access,
        run.id,
        pending.call,
        result,
        step_id=pending.step_id,
        dollars=dollars and dollars / len(decision.calls),
        epoch=run.lease.epoch,
        output_limit=run.workbench.limits.output_characters,
    )
