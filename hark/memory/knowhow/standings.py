"""Brings recipes and facts into line with their testimony and with what people decided."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from hark.domain.knowhow import Decisions, Fact, KnowHowState, Recipe, Stance, StoredTestimony, Usage
from hark.domain.values import JsonObject, derived_id
from hark.learning import knowhow
from hark.store.session import Row, Session, json_list

SUPPORTING = (Stance.WORKED, Stance.STATED, Stance.CONFIRMED)
# Why a fact is held in a workspace that approves every fact.
UNAPPROVED = "unapproved"
_SHOWN = (KnowHowState.ACTIVE, KnowHowState.DISPUTED)
_WINDOW = 20
_HALF_LIFE = timedelta(days=14)


def know_how_id(scope_id: UUID, key: str) -> UUID:
    return derived_id("know-how", scope_id, key)


def heat_of(moments: Iterable[datetime]) -> float:
    """Each use counts half as much after every half-life. A difference of 1 means twice as much use."""
    ages = [moment.timestamp() / _HALF_LIFE.total_seconds() for moment in moments]
    return max(ages) + math.log2(sum(2 ** (age - max(ages)) for age in ages)) if ages else 0.0


def content_from(stance: Stance, value: JsonObject | None) -> Recipe | Fact | Usage | None:
    if value is None:
        return None
    return (Recipe if stance is Stance.WORKED else Fact if stance is Stance.STATED else Usage).from_json(
        value
    )


def judge_know_how(
    tx: Session, workspace_id: UUID, ids: Collection[UUID], gained: Mapping[UUID, int] | None = None
) -> None:
    """Call it after any change to testimony or decisions. `gained`: the change in supporting runs."""
    rows = tx.all("lock_know_how", workspace_id=workspace_id, ids=list(ids)) if ids else []
    if not rows:
        return
    ids = [row["id"] for row in rows]
    testimony: dict[UUID, list[StoredTestimony]] = defaultdict(list)
    asked = list({*ids, *(row["promoted_from"] for row in rows if row["promoted_from"])})
    for said in tx.all("recent_testimony", workspace_id=workspace_id, ids=asked, window=_WINDOW):
        stance = Stance(said["stance"])
        content = content_from(stance, said["content"])
        testimony[said["know_how_id"]].append(
            StoredTestimony(said["run_id"], said["machine"], said["at"], stance, content)
        )

    if outdated := [row["id"] for row in rows if _outlived_its_wording(row, testimony[row["id"]])]:
        tx.execute("drop_wordings", workspace_id=workspace_id, ids=outdated)
        rows = [row | {"wording": None} if row["id"] in outdated else row for row in rows]

    def judged(row: Row) -> dict[str, Any]:
        return _judged(row, _as_decided(row, testimony), (gained or {}).get(row["id"], 0))

    before = {row["id"]: row for row in rows}
    after = {row["id"]: judged(row) for row in rows}
    for row in rows:
        was_shown, heir = row["state"] in _SHOWN, _heir(row, testimony[row["id"]])
        if was_shown and after[row["id"]]["state"] == KnowHowState.REFUTED and heir in before:
            after[heir] = judged(before[heir] | {"inherited_heat": row["heat"]})
    tx.execute("store_standings", workspace_id=workspace_id, ids=ids, standings=json_list(after.values()))
    if moved := [each for each in ids if _indexed_under(before[each]) != _indexed_under(after[each])]:
        tx.execute("forget_subjects", workspace_id=workspace_id, ids=moved)
        tx.execute("index_subjects", workspace_id=workspace_id, ids=moved)


def _outlived_its_wording(row: Row, testimony: Sequence[StoredTestimony]) -> bool:
    """A run has had to correct the recipe since, so a person's words for it describe the old way."""
    return bool(row["wording"] and row["reviewed_at"]) and any(
        isinstance(each.content, Recipe) and each.content.failed_with and each.at > row["reviewed_at"]
        for each in testimony
    )


def _as_decided(row: Row, testimony: Mapping[UUID, Sequence[StoredTestimony]]) -> list[StoredTestimony]:
    """Its testimony and its origin's, less the failures that a person has overruled."""
    own = [
        each
        for each in testimony[row["id"]]
        if each.stance is not Stance.FAILED or not row["reviewed_at"] or each.at > row["reviewed_at"]
    ]
    if row["promoted_from"]:
        borrowed = (each for each in testimony[row["promoted_from"]] if each.stance in SUPPORTING)
        own += [replace(each, at=min(each.at, row["promoted_at"])) for each in borrowed]
        own.sort(key=lambda each: each.at, reverse=True)
    return [
        replace(each, content=replace(each.content, held=UNAPPROVED))
        if row["facts_need_approval"] and isinstance(each.content, Fact) and not each.content.held
        else each
        for each in own
    ]


def _heir(row: Row, testimony: Sequence[StoredTestimony]) -> UUID | None:
    latest = testimony[0].content if testimony else None
    return (
        know_how_id(row["scope_id"], latest.instead) if isinstance(latest, Usage) and latest.instead else None
    )


def _indexed_under(row: Row) -> set[str]:
    return set(row["subjects"]) if row["state"] in _SHOWN else set()


def _judged(row: Row, testimony: Sequence[StoredTestimony], gained: int) -> dict[str, Any]:
    decisions = Decisions(tuple(row["approved"]), row["wording"])
    # The run that had to search for it may have left the window since.
    was_advised = row["state"] != KnowHowState.CANDIDATE and len(testimony) >= _WINDOW
    standing = knowhow.standing_of(
        testimony, decisions, advised=was_advised or row["inherited_heat"] is not None
    )
    supported = [each.at for each in testimony if each.stance in SUPPORTING]
    fact = standing.source.content if standing.source and isinstance(standing.source.content, Fact) else None
    is_unmarked = bool(row["wording"]) and not fact and standing.state is KnowHowState.DISPUTED
    return {
        "id": row["id"],
        "state": KnowHowState.INVALIDATED if row["invalidated_at"] else standing.state,
        "text": standing.text + " (disputed: it failed in use)" * is_unmarked,
        "full_text": standing.full_text,
        "source_run_id": standing.source and standing.source.run_id,
        "author": fact and fact.author,
        "place": fact.place if fact else 0,
        "held_reason": standing.held or None,
        "awaiting": standing.awaiting,
        "backed": standing.backed,
        "subjects": standing.subjects,
        "relied_on": standing.relied_on,
        "cost": max(standing.cost, row["cost"] if was_advised else 0),
        "supporting_runs": row["supporting_runs"] + gained,
        "last_seen_at": max(supported, default=row["last_seen_at"]),
        "heat": max(heat_of(supported), row["inherited_heat"] or 0),
        "inherited_heat": row["inherited_heat"],
    }
