"""The reasons to refuse a call before it is dispatched. Each gives the message, or None to let it go."""

from collections.abc import Sequence
from itertools import product
from math import prod

from hark.domain.investigations import Observation
from hark.domain.runs import Call, FailureKind
from hark.domain.workflows import ToolSpec

# A call and what came of it.
Made = tuple[Call, Observation]

_MOST_WAYS = 8
_TRIES_AFTER_TRANSIENT_FAILURE = 2


def invalid_arguments(spec: ToolSpec, call: Call) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    error = best_match(Draft202012Validator(dict(spec.parameters)).iter_errors(dict(call.arguments)))
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path)) or "arguments"
    takes = ", ".join(spec.parameters.get("properties", {})) or "no arguments"
    return f"{place}: {error.message[:300]}. {spec.name} takes {takes}."


def looping(call: Call, made: Sequence[Made], writing_tools: Sequence[str]) -> str | None:
    """The same call again, with nothing written since that could change its answer."""
    same = []
    for earlier, observation in made:
        if observation.step is None:
            continue
        if earlier == call:
            same.append(observation)
        elif observation.ok and earlier.tool in writing_tools:
            same.clear()
    if not same:
        return None
    if same[-1].kind == FailureKind.TRANSIENT and len(same) < _TRIES_AFTER_TRANSIENT_FAILURE:
        return None
    return f"Step {same[-1].step} already made this call. Use its result, make another call, or answer."


def write_in_doubt(call: Call, made: Sequence[Made]) -> str | None:
    for earlier, observation in made:
        if earlier == call and observation.kind == FailureKind.TRANSIENT:
            return (
                f"Step {observation.step} made this write and may have taken effect, so it is not repeated. "
                "Look at the system to find out."
            )
    return None


def every_call(spec: ToolSpec) -> list[Call] | None:
    """All the ways to call a tool, or None when there are too many to list."""
    required = spec.parameters.get("required", ())
    choices = []
    for name, schema in spec.parameters.get("properties", {}).items():
        values = schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else None)
        if values is None:
            return None
        choices.append([{name: value} for value in values] + ([] if name in required else [{}]))
    if spec.parameters.get("additionalProperties") or prod(map(len, choices)) > _MOST_WAYS:
        return None
    return [Call(spec.name, {k: v for part in parts for k, v in part.items()}) for parts in product(*choices)]
