"""A model chooses the calls and writes the answer. Everything else about a decision is done here."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hark.domain.investigations import Diagnosis
from hark.domain.planning import PROPOSAL, Attempt, Check, Decision, Planner, Situation
from hark.domain.runs import Call
from hark.domain.values import JsonObject
from hark.domain.workflows import PATCH_REJECTED
from hark.hosted.models.budgets import Spender
from hark.hosted.models.failures import ModelFailure, Trouble
from hark.hosted.models.messages import Reply
from hark.hosted.models.records import Record, Records, StepKind, Tiers, steered
from hark.hosted.models.route import Routed, Router
from hark.hosted.models.schemas import portable_name
from hark.hosted.planners.model import governor, patches, surface
from hark.hosted.planners.model.explaining import explained
from hark.hosted.planners.model.memo import Memo
from hark.hosted.planners.model.prompts import prompt_for
from hark.hosted.planners.model.ranking import ToolRanker
from hark.hosted.planners.model.surface import was_refused
from hark.hosted.runs.jobs import DEMO_FAULT
from hark.store.database import Database

_FELL_BACK = "model_budget_spent"
_PATIENCE_SECONDS = 60
_DEMO_PATIENCE_SECONDS = 2
_SHORT_OUTPUT_CHARACTERS = 1_500


@dataclass(frozen=True)
class ModelPlanner:
    """Holds nothing about any run, so one serves all threads and a run may go on in another process."""

    tiers: Tiers
    router: Router
    ranker: ToolRanker
    database: Database
    fallback: Planner

    def decide(self, situation: Situation) -> Decision:
        if any(_FELL_BACK in turn.decision.memo for turn in situation.turns):
            return self.fallback.decide(situation)
        if situation.workbench.model_explains:
            decided = self.fallback.decide(situation)
            return explained(decided, situation, lambda told: _Deciding(self, told).decide())
        return _Deciding(self, situation).decide()


class _Deciding:
    """One decision."""

    def __init__(self, planner: ModelPlanner, situation: Situation) -> None:
        self._planner = planner
        self._whole_situation = situation
        self._situation = situation = surface.narrowed(situation)
        self._deadline = time.monotonic() + situation.seconds_left
        self._spender = Spender(situation.workspace_id, situation.root_run_id or situation.run_id)
        run = Spender(situation.workspace_id, situation.run_id)
        self._records = Records(planner.database, run, situation.workbench.scope.workflow)
        self._memos = [memo for turn in situation.turns if (memo := Memo.of(turn))]
        self._searches = sum(memo.searches for memo in self._memos)
        self._offered = self._memos[-1].offered if self._memos else None
        if self._offered is None and surface.is_large(situation):
            self._offered = surface.first_offer(situation, planner.ranker)
        self._surface = surface.surface_of(situation, self._offered, self._searches)
        self._attempts: list[Attempt] = []
        self._notices: list[str] = []

    def decide(self) -> Decision:
        self._mark_last_choice()
        if concluded := patches.concluded(self._situation):
            return concluded
        routed = self._consult()
        if routed.reply is None:
            decision = self._without_a_model(routed)
        elif self._is_answer(routed.reply):
            decision = self._judged(routed.model, routed.reply)
        else:
            decision = self._dispatched(routed.model, routed.reply)
        if decision.diagnosis and (tried := patches.proposals(self._situation)):
            # The model has given its patch up, or could not go on.
            decision = patches.withheld(tried)
        notice = " ".join([*self._notices, decision.notice or ""]).strip() or None
        return replace(decision, attempts=tuple(self._attempts), notice=notice)

    def _mark_last_choice(self) -> None:
        """Only now is it known whether the runtime refused any of the last decision's calls, or its patch."""
        turns = self._situation.turns
        if not (turns and turns[-1].observations and (memo := Memo.of(turns[-1]))):
            return
        if PROPOSAL in turns[-1].decision.memo:
            good = turns[-1].observations[0].error_code != PATCH_REJECTED
            self._records.mark(len(turns) - 1, memo.model, StepKind.ANSWER, good=good)
        else:
            good = not memo.unreadable and not any(map(was_refused, turns[-1].observations))
            self._records.mark(len(turns) - 1, memo.model, StepKind.CHOOSE, good=good)

    def _consult(self) -> Routed:
        situation = self._situation
        corrected = bool(self._memos) and self._memos[-1].corrected
        kind = StepKind.ANSWER if corrected or situation.calls_left <= 0 else StepKind.CHOOSE
        refused = any(was_refused(seen) for turn in situation.turns for seen in turn.observations)
        erred = any(memo.corrected or memo.unreadable for memo in self._memos)
        promoted = refused or erred or bool(patches.proposals(situation))
        route = self._route(kind, strong_first=promoted or kind is StepKind.ANSWER)
        routed = self._ask(route, kind, _DEMO_PATIENCE_SECONDS if situation.demo else _PATIENCE_SECONDS)
        if routed.reply is None or kind is StepKind.ANSWER or not self._is_answer(routed.reply):
            return routed
        # The chooser has seen enough. Its answer stands only if no model ranked above it will write one.
        writers = self._route(StepKind.ANSWER, strong_first=True)
        better = [model for model in writers[: writers.index(routed.model)] if model not in routed.failures]
        rewritten = self._ask(better, StepKind.ANSWER, patience=None) if better else routed
        return rewritten if rewritten.reply else routed

    def _route(self, kind: StepKind, *, strong_first: bool) -> list[str]:
        tiers = self._planner.tiers
        written = tiers.route(strong_first=strong_first)
        if not tiers.distinct:
            return written
        records = self._records.of(kind)
        route = steered(written, records)
        if route[0] != written[0]:
            what, record = "calls" if kind is StepKind.CHOOSE else "answers", records[written[0]]
            self._notices.append(
                f"{written[0]} was passed over: {record.good} of its last {record.total} {what} in this "
                "workflow were valid."
            )
        return route

    def _ask(self, route: Sequence[str], kind: StepKind, patience: float | None) -> Routed:
        router = self._planner.router
        failures: dict[str, ModelFailure] = {}
        for output_limit in (None, _SHORT_OUTPUT_CHARACTERS):
            prompt = prompt_for(self._situation, self._surface, router.max_output_tokens, output_limit)
            routed = router.ask(route, prompt, self._spender, self._deadline, patience)
            self._attempts += routed.attempts
            failures |= routed.failures
            route = [
                model for model, failure in routed.failures.items() if failure.trouble is Trouble.TOO_LONG
            ]
            if routed.reply or not route or not self._memos:
                break
        for model, failure in failures.items():
            if failure.trouble is Trouble.MALFORMED:
                self._mark(model, kind, good=False)
        return replace(routed, failures=failures)

    def _without_a_model(self, routed: Routed) -> Decision:
        situation = self._whole_situation
        if (
            situation.demo
            and situation.workbench.procedure
            and routed.met(Trouble.OVER_BUDGET, Trouble.THROTTLED)
        ):
            decision = self._planner.fallback.decide(situation)
            self._notices.append("The model budget is spent, so the workflow's own procedure took over.")
            return replace(decision, memo={**decision.memo, _FELL_BACK: True})
        why = DEMO_FAULT if situation.demo else routed.explain()
        return _giving_up(f"No model could go on, so there is no diagnosis. {why}")

    def _is_answer(self, reply: Reply) -> bool:
        only_answers = all(request.name == self._surface.answer for request in reply.requests)
        return only_answers or self._situation.calls_left <= 0

    def _judged(self, model: str, reply: Reply) -> Decision:
        name = self._surface.answer
        answers: list[JsonObject | str | None] = [r.arguments for r in reply.requests if r.name == name]
        if answers or not reply.requests:
            review = governor.judge(answers[0] if answers else reply.text, self._situation)
        else:
            review = governor.Review([Check("well_formed", False, "No tool calls are left.")])
        self._mark(model, StepKind.ANSWER, good=review.diagnosis is not None)
        refusals = sum(memo.corrected for memo in self._memos)
        if review.diagnosis:
            confidence = governor.confidence(refusals, self._records.of(StepKind.ANSWER).get(model, Record()))
            accepted = Decision(diagnosis=review.diagnosis, checks=review.checks, confidence=confidence)
            answer = next(iter(answers), None)
            if not (self._situation.may_patch and isinstance(answer, dict) and answer.get("patch")):
                return accepted
            first = next(request for request in reply.requests if request.name == name)
            unread = [None if request is first else "Not read." for request in reply.requests]
            memo = Memo(model, reply, unread, offered=self._offered)
            return patches.proposing(accepted, answer, self._situation, memo.to_json())
        if refusals >= governor.CORRECTIONS:
            failed = ", ".join(check.name for check in review.checks if not check.passed)
            # The checks quote what was invented. The summary becomes an experience, so it does not.
            given_up = _giving_up(
                f"The model's answer was refused after two corrections. It failed: {failed}."
            )
            return replace(given_up, checks=review.checks, confidence=0.0)
        correction = (
            f"The answer was not accepted. {review.faults} Cite the steps that show each claim, leave out "
            f"a claim that none shows, keep what to do in `recommendation`, and call `{name}` again."
        )
        responses, remark = [correction] * len(reply.requests), "" if reply.requests else correction
        memo = Memo(model, reply, responses, remark, self._offered, corrected=True)
        return Decision(checks=review.checks, memo=memo.to_json())

    def _dispatched(self, model: str, reply: Reply) -> Decision:
        """Calls go to the runtime as they are: it validates them, and refuses what it must."""
        calls: list[Call] = []
        responses: list[str | None] = []
        searches = unreadable = 0
        can_search = any(spec.name == self._surface.search for spec in self._surface.specs)
        for request in reply.requests:
            if request.arguments is None:
                unreadable += 1
                responses.append("This call did not run: its arguments were not a JSON object.")
            elif request.name == self._surface.answer:
                responses.append("Not read. Answer alone, after you have seen the other calls' results.")
            elif (
                request.name == self._surface.search
                and can_search
                and self._searches + searches < surface.SEARCHES
            ):
                searches += 1
                responses.append(self._search(str(request.arguments.get("need", ""))))
            else:
                calls.append(
                    Call(self._surface.real_names.get(request.name, request.name), request.arguments)
                )
                responses.append(None)
        if unreadable:
            self._mark(model, StepKind.CHOOSE, good=False)
            if (
                unreadable + sum(m.unreadable for m in self._memos)
                > self._situation.workbench.limits.refusals
            ):
                return _giving_up("The model kept writing calls that are not JSON, so there is no diagnosis.")
        memo = Memo(model, reply, responses, offered=self._offered, searches=searches, unreadable=unreadable)
        return Decision(calls=tuple(calls), memo=memo.to_json())

    def _search(self, need: str) -> str:
        offered = self._offered or ()
        found = surface.search(need, offered, self._situation, self._planner.ranker)
        self._offered = [*offered, *found]
        return (
            f"You can now also call: {', '.join(map(portable_name, found))}."
            if found
            else "There are no more."
        )

    def _mark(self, model: str, kind: StepKind, *, good: bool) -> None:
        self._records.mark(len(self._situation.turns), model, kind, good=good)


def _giving_up(reason: str) -> Decision:
    return Decision(diagnosis=Diagnosis(reason, failed=True))
