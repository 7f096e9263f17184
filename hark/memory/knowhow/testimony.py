"""Stores what a run says about recipes and facts, and takes it back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from uuid import UUID

from hark.domain.knowhow import Fact, KnowHowKind, Recipe, Stance, Testimony, Usage
from hark.domain.runs import Run, Step
from hark.learning import knowhow
from hark.memory.knowhow.standings import SUPPORTING, content_from, judge_know_how, know_how_id
from hark.store.session import Row, Session, json_list


@dataclass(frozen=True)
class Say:
    stance: Stance
    step: int
    content: Recipe | Fact | Usage | None
    at: datetime


def stored_says(tx: Session, workspace_id: UUID, run_id: UUID) -> dict[UUID, Say]:
    rows = tx.all("run_testimony", workspace_id=workspace_id, run_id=run_id)
    return {
        row["know_how_id"]: Say(
            stance := Stance(row["stance"]), row["step"], content_from(stance, row["content"]), row["at"]
        )
        for row in rows
    }


def testify(
    tx: Session,
    run: Run,
    steps: Sequence[Step],
    stated: Mapping[UUID, Say] | None = None,
    *,
    relearning: bool = False,
    work: knowhow.Work | None = None,
) -> Mapping[UUID, int]:
    """Replace the run's testimony, under its lock. `stated` is added to the facts that it stated before.

    Until a run has finished, only its facts count. Gives what is to be judged again, with the change in its
    supporting runs.
    """
    before = stored_says(tx, run.workspace_id, run.id)
    record = cache(partial(knowhow.Record, run.task, steps))
    facts = {
        each: Say(say.stance, say.step, knowhow.checked(say.content, record()), say.at)
        for each, say in {**before, **(stated or {})}.items()
        if isinstance(say.content, Fact)
    }
    says = {**_replacements(facts), **facts}
    if run.finished_at:
        says = _derived(tx, run, steps, work or knowhow.Work.of(record(), run.origin.user), facts) | says
    return _store(tx, run, before, says, relearning) if says != before else {}


def withdraw_testimony(tx: Session, run: Run, *, withdrawn: bool = True) -> None:
    """When the run's experience is invalidated, or restored."""
    rows = tx.all("withdraw_testimony", workspace_id=run.workspace_id, run_ids=[run.id], withdrawn=withdrawn)
    gained = {each: lost if withdrawn else -lost for each, lost in testimony_lost(rows).items()}
    judge_know_how(tx, run.workspace_id, gained, gained)


def testimony_lost(rows: Iterable[Row]) -> dict[UUID, int]:
    """From one run's rows of `delete_testimony` or `withdraw_testimony`."""
    return {row["know_how_id"]: -(row["stance"] in SUPPORTING and row["counted"]) for row in rows}


def _derived(
    tx: Session, run: Run, steps: Sequence[Step], work: knowhow.Work, facts: Mapping[UUID, Say]
) -> dict[UUID, Say]:
    times = {step.number: step.at or run.started_at for step in steps}

    def say(found: Testimony) -> Say:
        return Say(found.stance, found.step, found.content, times[found.step])

    says = {know_how_id(run.scope_id, found.key): say(found) for found in work.recipes}
    if not work.subjects:
        return says
    where = {"workspace_id": run.workspace_id, "scope_id": run.scope_id, "user": run.origin.user}
    stated = [each.content for each in facts.values() if isinstance(each.content, Fact)]
    for row in tx.all("know_how_touched", **where, run_id=run.id, subjects=work.subjects):
        is_fact = row["kind"] == KnowHowKind.FACT
        # A recipe for another job is disputed only by an error that names a part of it.
        if not (is_fact or work.condemned) or (not is_fact and row["id"] in says):
            continue
        found = work.reaction(row["relied_on"])
        if found is None or not (is_fact or (isinstance(found.content, Usage) and found.content.blamed)):
            continue
        is_replaced = (
            is_fact and found.stance is Stance.FAILED and knowhow.takes_the_place_of(stated, row["full_text"])
        )
        says[row["id"]] = (
            Say(Stance.REPLACED, found.step, None, times[found.step]) if is_replaced else say(found)
        )
    return says


def _replacements(facts: Mapping[UUID, Say]) -> dict[UUID, Say]:
    """What is held retires nothing."""
    return {
        UUID(say.content.replaces): Say(Stance.REPLACED, say.step, None, say.at)
        for say in facts.values()
        if isinstance(say.content, Fact) and say.content.replaces and not say.content.held
    }


def _store(
    tx: Session, run: Run, before: Mapping[UUID, Say], says: Mapping[UUID, Say], relearning: bool
) -> Mapping[UUID, int]:
    where = {"workspace_id": run.workspace_id, "run_id": run.id}
    opened = [
        {"id": each, "kind": kind}
        for each, say in says.items()
        if (kind := _opens(say)) and each not in before
    ]
    if opened:
        tx.execute(
            "open_know_how", **where, scope_id=run.scope_id, user=run.origin.user, opened=json_list(opened)
        )
    if relearning:
        _hand_on_decisions(tx, run, before, says)
    gained = Counter(testimony_lost(tx.all("delete_testimony", **where, run_ids=[run.id])) if before else {})
    listed = (
        vars(say) | {"id": each, "content": say.content and say.content.to_json()}
        for each, say in says.items()
    )
    kept = tx.all("insert_testimony", **where, machine=run.origin.machine, testimony=json_list(listed))
    gained.update({row["know_how_id"]: int(row["stance"] in SUPPORTING) for row in kept})
    return gained


def _opens(say: Say) -> KnowHowKind | None:
    """A call that went smoothly, and is no routine, only bears out a recipe that exists."""
    if isinstance(say.content, Recipe) and (say.content.routine or say.content.cost):
        return KnowHowKind.RECIPE
    return KnowHowKind.FACT if isinstance(say.content, Fact) else None


def _hand_on_decisions(tx: Session, run: Run, before: Mapping[UUID, Say], says: Mapping[UUID, Say]) -> None:
    gone = {
        say.step: each for each, say in before.items() if say.stance is Stance.WORKED and each not in says
    }
    for each, say in says.items():
        if say.stance is Stance.WORKED and each not in before and say.step in gone:
            pair = {"workspace_id": run.workspace_id, "id": each, "former_id": gone[say.step]}
            tx.execute("hand_on_decisions", **pair)
            tx.execute("name_know_how_successor", **pair)
