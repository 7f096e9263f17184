"""Ranks an agent's tools for a task, so that one with 140 can load three."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from uuid import UUID

from hark.domain.access import Access
from hark.domain.runs import Scope
from hark.domain.workflows import ToolSpec
from hark.formats.inputs import safe_task, safe_text
from hark.hosted.planners.model.ranking import ToolRanker
from hark.memory.service import Memory

# Relevance is on the scale of cosine similarity. History lifts a score by 0.26 at most,
# so a much-used tool cannot displace one that fits the task far better.
_SUCCESS_WEIGHT = 0.3
_LATENCY_WEIGHT = 0.04
_COST_WEIGHT = 0.04
_WORKED_ON_SIMILAR_TASK = 0.1
# An untried tool is taken to succeed this often, with the weight of this many calls.
_PRIOR_RATE, _PRIOR_CALLS = 0.75, 4
# How often the last place goes to the best untried tool, if it is about as relevant as the one it ousts.
_EXPLORE_SHARE, _EXPLORE_WITHIN = 0.1, 0.1
# For an embedder that hangs, after which words alone rank. It is longer than the SDK waits: a caller that
# gives up loads every tool, which is better than a few wrong ones, and finds the vectors ready next time.
_RANKING_SECONDS = 20


@dataclass(frozen=True)
class Candidate:
    name: str
    relevance: float
    worked_on_similar_task: bool = False
    calls: int = 0
    successes: int = 0
    duration_ms: float | None = None
    dollars: float | None = None
    score: float = 0
    exploring: bool = False


def best_tools(
    memory: Memory,
    ranker: ToolRanker,
    access: Access,
    scope: Scope,
    task: str,
    tools: Sequence[ToolSpec],
    limit: int,
) -> list[Candidate]:
    """With no `tools`, it ranks those that the scope has seen, by name."""
    similar = memory.recall(access, scope, task, 5).briefing.answer["experiences"]
    run_ids = [UUID(found["source_run_id"]) for found in similar if found["outcome"] != "failed"]
    where = {"workspace_id": access.workspace_id, "scope_id": scope.id}
    worked = {row["tool"] for row in memory.database.all("tools_that_worked", **where, run_ids=run_ids)}
    records = {row.pop("tool"): row for row in memory.database.all("tool_records", **where)}
    tools = list({tool.name: tool for tool in tools}.values()) or [ToolSpec(name, "", {}) for name in records]
    described = [ToolSpec(safe_text(tool.name), safe_text(tool.description), {}) for tool in tools]
    relevance = ranker.relevance(safe_task(task), described, _RANKING_SECONDS)
    candidates = [
        Candidate(tool.name, fit, tool.name in worked, **records.get(tool.name, {}))
        for tool, fit in zip(tools, relevance, strict=True)
    ]
    return choose(candidates, limit, explore=random.random() < _EXPLORE_SHARE)


def choose(candidates: Sequence[Candidate], limit: int, *, explore: bool) -> list[Candidate]:
    usual_ms = median([c.duration_ms for c in candidates if c.duration_ms is not None] or [0])
    usual_dollars = median([c.dollars for c in candidates if c.dollars is not None] or [0])

    def score(tool: Candidate) -> float:
        success = (tool.successes + _PRIOR_RATE * _PRIOR_CALLS) / (tool.calls + _PRIOR_CALLS)
        return (
            tool.relevance
            + _WORKED_ON_SIMILAR_TASK * tool.worked_on_similar_task
            + _SUCCESS_WEIGHT * (success - _PRIOR_RATE)
            - _LATENCY_WEIGHT * _excess(tool.duration_ms, usual_ms)
            - _COST_WEIGHT * _excess(tool.dollars, usual_dollars)
        )

    ranked = sorted((replace(c, score=score(c)) for c in candidates), key=lambda c: (-c.score, c.name))
    chosen = ranked[:limit]
    untried = next((tool for tool in ranked[limit:] if not tool.calls), None)
    if (
        explore
        and untried
        and chosen[-1].calls
        and untried.relevance >= chosen[-1].relevance - _EXPLORE_WITHIN
    ):
        chosen[-1] = replace(untried, exploring=True)
    return chosen


def _excess(value: float | None, usual: float) -> float:
    """From -1, far below the usual, to 1, far above. Unknown counts as usual."""
    return 0 if value is None or value + usual == 0 else (value - usual) / (value + usual)
