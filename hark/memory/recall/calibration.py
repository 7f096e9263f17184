"""Chooses a similarity threshold from pairs of related and unrelated example tasks."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hark.domain.errors import BadInput
from hark.domain.limits import TASK_CHARACTERS

_MOST_TASKS = 500
_LEAST_F1 = 0.5
_FORM = (
    'Write {"groups": [["a task", "the same task reworded"], ["another task", "its rewording"]]}, with at '
    "least two groups, of which one has two tasks or more."
)


@dataclass(frozen=True)
class Score:
    threshold: float
    # Of the pairs at or over the threshold, the share that is related. None when there is no such pair.
    precision: float | None
    # Of the related pairs, the share at or over the threshold.
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.precision else 0


@dataclass(frozen=True)
class Calibration:
    chosen: Score
    # The chosen threshold among its neighbours, to show the trade.
    curve: Sequence[Score]
    related_pairs: int
    unrelated_pairs: int


def choose_threshold(pairs: Iterable[tuple[float, bool]]) -> Calibration:
    """From each pair's similarity and whether it is related: the best F1, and of equals the middle one."""
    ordered = sorted(pairs)
    related = [similarity for similarity, is_related in ordered if is_related]
    unrelated = [similarity for similarity, is_related in ordered if not is_related]
    if not related or not unrelated:
        raise BadInput(f"The examples need both related and unrelated tasks. {_FORM}")

    def score(threshold: float) -> Score:
        found, wrong = (len(side) - bisect_left(side, threshold) for side in (related, unrelated))
        return Score(threshold, found / (found + wrong) if found + wrong else None, found / len(related))

    scores = [score(hundredths / 100) for hundredths in range(1, 100)]
    best = max(each.f1 for each in scores)
    # Recalling everything scores well when most pairs are related.
    if best <= max(_LEAST_F1, score(-1).f1):
        raise BadInput(
            f"No threshold tells these related tasks from the unrelated ones (the best F1 is {best:.2f}), so "
            "none was stored. Check that each group holds rewordings of one task, or try another embedder."
        )
    ties = [position for position, each in enumerate(scores) if each.f1 == best]
    middle = ties[len(ties) // 2]
    curve = [scores[at] for at in range(middle - 10, middle + 11, 5) if 0 <= at < len(scores)]
    return Calibration(scores[middle], curve, len(related), len(unrelated))


def bundled_examples() -> list[list[str]]:
    return read_examples(Path(__file__).with_name("calibration_tasks.json"))


def read_examples(path: Path) -> list[list[str]]:
    """Tasks in one group are related, and tasks in different groups are not."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read as JSON ({error}). {_FORM}") from error
    groups = document.get("groups") if isinstance(document, dict) else None
    if not isinstance(groups, list) or len(groups) < 2:
        raise BadInput(f"{path} has too few groups of tasks. {_FORM}")
    for number, group in enumerate(groups, 1):
        if not isinstance(group, list) or not group or not all(map(_is_task, group)):
            raise BadInput(f"Group {number} of {path} is not a list of tasks. {_FORM}")
    if sum(map(len, groups)) > _MOST_TASKS:
        raise BadInput(f"{path} has more than {_MOST_TASKS} tasks. Keep a sample of them.")
    return groups


def _is_task(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= TASK_CHARACTERS
