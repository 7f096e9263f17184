"""Draws which memory a run goes without: all of it, or single entries of its brief."""

import random
from dataclasses import dataclass, replace

from hark.domain.lessons import Effect
from hark.domain.values import JsonObject
from hark.memory.recall.briefs import Briefing, Entry, compose, without
from hark.memory.runs.uses import Use

_MOST_ON_TRIAL = 0.25


@dataclass(frozen=True)
class Draw:
    told: JsonObject
    uses: list[Use]
    held_out: bool = False
    # The share under which the run counts in the comparison of all memory with none. 0: it does not.
    holdout: float = 0.0


def draw(briefing: Briefing, holdout: float) -> Draw:
    """A run on trial gets each memory with even odds, so that each one's effect can be told from the rest."""
    if not holdout:
        return Draw(briefing.answer, briefing.uses())
    memories = {entry.id: _memory_of(entry) for entry in briefing.entries}
    distinct, is_random = set(memories.values()), holdout < 1
    if is_random and len(distinct) > 1 and random.random() < min(holdout, _MOST_ON_TRIAL):
        gone = {memory for memory in sorted(distinct) if random.random() < 0.5}
        withheld = {each for each, memory in memories.items() if memory in gone}
        told = without(briefing.answer, lambda entry: entry["id"] in withheld)
        return Draw(told, [_marked(use, withheld, set(memories)) for use in briefing.uses()])

    held_out, uses = random.random() < holdout, briefing.uses()
    withheld = {str(use.memory_id) for use in uses if held_out}
    # With one memory in the brief, going without all of it is a trial of that one.
    drawn = set(memories) if is_random and len(distinct) == 1 else set()
    told = dict((compose() if held_out else briefing).answer)
    return Draw(told, [_marked(use, withheld, drawn) for use in uses], held_out, holdout)


def _memory_of(entry: Entry) -> str:
    return entry.details.get("mistake") or entry.id


def _marked(use: Use, withheld: set[str], drawn: set[str]) -> Use:
    memory_id = str(use.memory_id)
    effect = Effect.HELD_OUT if memory_id in withheld else use.effect
    return replace(
        use, effect=effect, snapshot={**use.snapshot, "drawn": True} if memory_id in drawn else use.snapshot
    )
