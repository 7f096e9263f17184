"""The tools that a model is shown: the workflow's best few, one to ask for more, and one to answer with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hark.domain.investigations import Observation
from hark.domain.planning import Situation
from hark.domain.values import JsonObject
from hark.domain.workflows import ToolSpec
from hark.hosted.models.schemas import portable_name, portable_schema
from hark.hosted.planners.model.governor import answer_schema
from hark.hosted.planners.model.patches import PATCH_SCHEMA
from hark.hosted.planners.model.ranking import ToolRanker

SEARCHES = 4
FOUND_PER_SEARCH = 5
_RANKING_SECONDS = 10

_ANSWER = ToolSpec("answer", "Give the final answer, once the steps so far show it.", answer_schema())
_SEARCH = ToolSpec(
    "find_tools",
    "Only some of the tools are shown. Say what you need to do, and the best matches are added.",
    {"type": "object", "properties": {"need": {"type": "string"}}, "required": ["need"]},
)


@dataclass(frozen=True)
class Surface:
    specs: Sequence[ToolSpec]
    # The names that the model knows Hark's own two tools by.
    answer: str
    search: str
    # Each of the workflow's tools, from the model's name for it to its own.
    real_names: Mapping[str, str]


def was_refused(seen: Observation) -> bool:
    """A write in a dry run is not a step either, but nothing was wrong with it."""
    return seen.step is None and not seen.ok


def narrowed(situation: Situation) -> Situation:
    """Takes away what a model keeps getting wrong, since telling it is often not enough."""
    made = [
        pair for turn in situation.turns for pair in zip(turn.decision.calls, turn.observations, strict=False)
    ]
    writing = {spec.name for spec in situation.tools if spec.writes}
    repeats: Counter[str] = Counter()
    for call, seen in made:
        if was_refused(seen) and seen.error_code == "looping":
            repeats[call.tool] += 1
        elif seen.ok and call.tool in writing:
            repeats.clear()
    # A tool without arguments has nothing more to say. One with arguments gets a second chance.
    tools = [t for t in situation.tools if repeats[t.name] < (2 if t.parameters.get("properties") else 1)]
    # One more refusal, or one more slow turn, would end the run. Given evidence, ask for the answer instead.
    out_of_refusals = sum(was_refused(seen) for _, seen in made) >= max(
        1, situation.workbench.limits.refusals
    )
    attempts = [a for turn in situation.turns for a in turn.decision.attempts if a.outcome == "ok"]
    out_of_time = any(2 * (a.duration_ms or 0) / 1000 > situation.seconds_left for a in attempts)
    must_answer = (out_of_refusals or out_of_time) and any(seen.ok for _, seen in made)
    return replace(situation, tools=tools, calls_left=0 if must_answer else situation.calls_left)


def is_large(situation: Situation) -> bool:
    return len(situation.tools) > situation.workbench.limits.offered_tools


def first_offer(situation: Situation, ranker: ToolRanker) -> list[str]:
    """Tools that worked for similar tasks take up to half of the places; rank fills the rest."""
    places = situation.workbench.limits.offered_tools
    ranked = [tool.name for tool in ranker.rank(situation.task, situation.tools, _seconds(situation))]
    worked = [call.tool for lead in situation.leads if lead.outcome != "failed" for call in lead.path]
    remembered = [name for name in dict.fromkeys(worked) if name in ranked][: (places + 1) // 2]
    return list(dict.fromkeys(remembered + ranked))[:places]


def search(need: str, offered: Sequence[str], situation: Situation, ranker: ToolRanker) -> list[str]:
    hidden = [tool for tool in situation.tools if tool.name not in offered]
    return [tool.name for tool in ranker.rank(need, hidden, _seconds(situation))[:FOUND_PER_SEARCH]]


def surface_of(situation: Situation, offered: Sequence[str] | None, searches: int) -> Surface:
    """`offered` is None when there are few enough tools to show them all."""
    real_names = {portable_name(spec.name): spec.name for spec in situation.workbench.tools.specs}
    answer, find = _renamed(_ANSWER, real_names), _renamed(_SEARCH, real_names)
    answer = replace(answer, parameters=_answer_schema(situation))
    if situation.calls_left <= 0:
        # Only on the last turn: a schema that changed with each step would void a provider's prompt cache.
        last_step = max((seen.step or 0 for turn in situation.turns for seen in turn.observations), default=0)
        final = replace(answer, parameters=_answer_schema(situation, last_step))
        return Surface([final], answer.name, find.name, real_names)
    # Memory's suggestions are always callable, whatever their rank.
    suggested = {call.tool for turn in situation.turns for seen in turn.observations for call in seen.instead}
    suggested |= {call.tool for calls in situation.alternatives.values() for call in calls}
    shown = [t for t in situation.tools if offered is None or t.name in offered or t.name in suggested]
    specs = [
        ToolSpec(portable_name(t.name), t.description or t.name, portable_schema(t.parameters)) for t in shown
    ]
    if len(shown) < len(situation.tools) and searches < SEARCHES:
        specs.append(find)
    return Surface([*specs, answer], answer.name, find.name, real_names)


def _answer_schema(situation: Situation, last_step: int | None = None) -> JsonObject:
    schema = answer_schema(last_step)
    if situation.may_patch:
        schema["properties"]["patch"] = PATCH_SCHEMA
    return schema


def _renamed(spec: ToolSpec, taken: Mapping[str, str]) -> ToolSpec:
    name = spec.name
    while name in taken:
        name = f"hark_{name}"
    return ToolSpec(name, spec.description, spec.parameters)


def _seconds(situation: Situation) -> float:
    return min(_RANKING_SECONDS, situation.seconds_left / 4)
