"""Chooses the workflow for a task from descriptions, examples and past successes, with no language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING
from uuid import UUID

from hark.domain.access import Access
from hark.domain.errors import Conflict
from hark.domain.workflows import AUTO, Catalog, ToolSpec
from hark.formats.inputs import safe_task
from hark.memory.service import Memory

if TYPE_CHECKING:
    from hark.hosted.planners.model.ranking import ToolRanker
    from hark.hosted.runs.investigations import Investigations

# Scores are cosine similarities, raised by up to 0.2 for shared words. The floor is a share of the
# embedder's recall threshold, since embedders differ in how alike they find unrelated texts.
_FLOOR = 0.85
_LEAD = 0.05
# A past success that would be recalled counts as a wording whose words match too.
_PAST_SUCCESS_BONUS = 0.2
_SECONDS = 10
_MOST_OFFERED = 3

# By the embedder's space. A ranker keeps the vectors of the wordings that it has seen.
_rankers: dict[str, "ToolRanker"] = {}


@dataclass(frozen=True)
class Candidate:
    workflow: str
    description: str
    score: float


@dataclass(frozen=True)
class Classification:
    # None when it is unclear.
    workflow: str | None
    # Every workflow, the likeliest first.
    candidates: Sequence[Candidate]

    def require(self) -> str:
        if self.workflow is None:
            names = (
                ", ".join(each.workflow for each in self.candidates[:_MOST_OFFERED]) or "none is installed"
            )
            message = f"It is unclear which workflow this task is for. Name one. The nearest: {names}."
            raise Conflict(message, code="unclear_task")
        return self.workflow


def is_auto(name: str, catalog: Catalog) -> bool:
    """A workflow that is really called so keeps its name."""
    return name == AUTO and all(each.name != AUTO for each in catalog.summaries())


def classify(investigations: "Investigations", access: Access, task: str) -> Classification:
    """Without a working embedder no score reaches the floor, so the choice is left to a person."""
    from hark.hosted.planners.model.ranking import ToolRanker

    memory = investigations.memory
    embedder, task = memory.index.embedder, safe_task(task)
    usable = [each for each in investigations.catalog.summaries() if not each.problem]
    if embedder is None or not usable:
        return Classification(None, [Candidate(each.name, each.description, 0) for each in usable])
    wordings = {each.name: (each.description, *each.example_tasks, *each.tasks) for each in usable}
    described = [ToolSpec("", text, {}) for texts in wordings.values() for text in texts]
    ranker = _rankers.setdefault(embedder.space, ToolRanker(embedder))
    relevance = iter(ranker.relevance(task, described, _SECONDS))
    past = _past_successes(memory, access.workspace_id, task, embedder.default_threshold)
    candidates = []
    for each in usable:
        scores = sorted(next(relevance) for _ in wordings[each.name])
        # The nearest wording counts twice, and the next once.
        score = max(fmean([scores[-1], *scores[-2:]]), past.get(each.name, 0))
        candidates.append(Candidate(each.name, each.description, round(score, 3)))
    best, *others = candidates = sorted(candidates, key=lambda each: -each.score)
    is_clear = best.score >= _FLOOR * embedder.default_threshold and all(
        best.score - other.score >= _LEAD for other in others
    )
    return Classification(best.workflow if is_clear else None, candidates)


def _past_successes(memory: Memory, workspace_id: UUID, task: str, threshold: float) -> dict[str, float]:
    vector = memory.index.vector(task)
    if vector is None:
        return {}
    rows = memory.database.all(
        "nearest_successes", workspace_id=workspace_id, space=memory.index.space, vector=vector
    )
    return {
        row["workflow"]: row["similarity"] + _PAST_SUCCESS_BONUS
        for row in rows
        if row["similarity"] >= threshold
    }
