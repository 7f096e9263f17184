"""Teaches memory two tasks in each workplace, and scores the brief for a third.

Usage: python -m benchmarks.workplaces FILE... [--totals]   (docs/know-how.md has the format)
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks.stories import as_sent
from hark.cli.context import open_instance
from hark.cli.replay import throwaway_workspace
from hark.domain.access import Access
from hark.domain.runs import Scope
from hark.domain.values import JsonObject
from hark.memory.service import Memory


class Score(NamedTuple):
    brief: str
    # What the next task needs and the brief lacks, and the earlier tasks' operands that it holds.
    lacking: list[str]
    stale: list[str]


def scores(memory: Memory, access: Access, place: JsonObject) -> Iterator[Score]:
    """One after each run."""
    scope = Scope("workplaces", "workplaces", str(uuid4()))
    for run in place["runs"]:
        run_id = memory.start(access, scope, run["task"])["id"]
        for step in run["steps"]:
            memory.step(access, run_id, *as_sent(step))
        memory.finish(access, run_id, "succeeded")
        brief = memory.recall(access, scope, place["next"]["task"]).briefing.answer["brief"]
        stale = [
            text for text in place["stale"] if re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", brief)
        ]
        yield Score(brief, [text for text in place["need"] if text not in brief], stale)


def main(paths: Sequence[Path], *, totals_only: bool) -> None:
    places = [place for path in paths for place in json.loads(path.read_bytes())]
    with open_instance() as instance, throwaway_workspace(instance.services) as access:
        memory = Memory(instance.services.database, None)
        found = [list(scores(memory, access, place)) for place in places]
    needed = sum(len(place["need"]) for place in places)
    for runs, each in enumerate(zip(*found, strict=False), 1):
        for place, (brief, lacking, stale) in zip(places, each, strict=True):
            if (lacking or stale) and not totals_only:
                print(f"{place['name']}, after run {runs}: lacks {lacking}, holds {stale}\n{brief}\n")
        complete = sum(not score.lacking for score in each)
        print(
            f"After run {runs}, {complete} of {len(places)} briefs were complete, with "
            f"{needed - sum(len(score.lacking) for score in each)} of {needed} things needed. "
            f"{sum(bool(score.stale) for score in each)} held an earlier task's operand."
        )


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:] if word != "--totals"], totals_only="--totals" in sys.argv)
