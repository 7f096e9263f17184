"""What offering a model only the best-ranked tools saves, and how often the needed one is among them.

    python -m benchmarks.tool_surface [--offered 12]

The catalogue is the read operations of eight AWS services, with the descriptions and parameters that
botocore ships. The tasks and their answers, in tool_surface_tasks.json, are model-written. Tokens are those
of the tool definitions in a request, under SmolLM2's tokenizer.
"""

import argparse
import json
import os
import re
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import botocore
import botocore.session

from hark.domain.errors import Unavailable
from hark.domain.planning import Situation
from hark.domain.runs import Call, Result, Scope
from hark.domain.workflows import Limits, Skill, ToolSpec, Workbench
from hark.hosted.models.embedders import open_embedder
from hark.hosted.planners.model import surface
from hark.hosted.planners.model.ranking import ToolRanker

_SERVICES = ("cloudwatch", "dynamodb", "ecs", "elbv2", "lambda", "logs", "rds", "sqs")
_TYPES = {"list": "array", "structure": "object", "map": "object", "long": "integer", "double": "number"}


@dataclass(frozen=True)
class _Catalogue:
    specs: Sequence[ToolSpec]

    def execute(self, call: Call, timeout: float) -> Result:
        return Result(False, "These tools are only described.")

    def close(self) -> None:
        pass


class _AbsentEmbedder:
    space, default_threshold, calibrated = "absent", 0.0, False

    def prepare(self, progress: Callable[[str], None]) -> None:
        pass

    def embed(self, text: str, timeout: float) -> Sequence[float]:
        raise Unavailable("Ranking falls back to words.")


def _prose(html: str, sentences: int) -> str:
    return " ".join(re.split(r"(?<=\.) ", " ".join(re.sub("<[^>]+>", "", html).split()))[:sentences])


def _spec(service: str, operation: Any) -> ToolSpec:
    properties = {}
    for name, shape in (operation.input_shape.members if operation.input_shape else {}).items():
        kind = shape.type_name if shape.type_name in {"integer", "boolean"} else _TYPES.get(shape.type_name)
        properties[name] = {"type": kind or "string", "description": _prose(shape.documentation, 1)}
    name = f"{service}_{botocore.xform_name(operation.name)}"
    return ToolSpec(name, _prose(operation.documentation, 2), {"type": "object", "properties": properties})


def _catalogue() -> _Catalogue:
    models = {name: botocore.session.get_session().get_service_model(name) for name in _SERVICES}
    return _Catalogue(
        [
            _spec(service, model.operation_model(name))
            for service, model in models.items()
            for name in model.operation_names
            if re.match("Describe|Get|List|Filter", name)
        ]
    )


def _token_counter() -> Callable[[Sequence[ToolSpec]], int]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json", token=False)
    tokenizer = Tokenizer.from_file(path)

    def count(specs: Sequence[ToolSpec]) -> int:
        tools = [{"name": s.name, "description": s.description, "parameters": s.parameters} for s in specs]
        return len(tokenizer.encode(json.dumps(tools)).ids)

    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--offered", type=int, default=Limits().offered_tools)
    limits = Limits(offered_tools=parser.parse_args().offered)
    catalogue, count = _catalogue(), _token_counter()
    tasks = json.loads(Path(__file__).with_name("tool_surface_tasks.json").read_text())["tasks"]
    unknown = {name for task in tasks for name in task["tools"]} - {spec.name for spec in catalogue.specs}
    if unknown:
        raise SystemExit(f"botocore {botocore.__version__} lacks {sorted(unknown)}.")
    workbench = Workbench(Scope("aws", "aws", "aws"), Skill("aws", "", "", ""), catalogue, limits)
    situations = [
        Situation(uuid4(), uuid4(), workbench, task["task"], "", (), catalogue.specs, {}, (), 12, 120)
        for task in tasks
    ]
    everything = count(surface.surface_of(situations[0], None, 0).specs)
    print(f"{len(catalogue.specs)} tools (botocore {botocore.__version__}), {everything:,} tokens in all")
    print(f"{len(tasks)} tasks, {limits.offered_tools} tools offered\n")
    print("| Ranking | Tokens a request | Saved | Needed tool offered | After one search | First, later ms |")
    print("|---|---|---|---|---|---|")
    local = open_embedder("local", lambda _: None)
    local.prepare(print)
    for label, embedder in (("Meaning and words", local), ("Words alone", _AbsentEmbedder())):
        ranker, tokens, times, at_once, after_search = ToolRanker(embedder), [], [], 0, 0
        for task, situation in zip(tasks, situations, strict=True):
            started = time.perf_counter()
            offered = surface.first_offer(situation, ranker)
            times.append(1000 * (time.perf_counter() - started))
            tokens.append(count(surface.surface_of(situation, offered, 0).specs))
            found = surface.search(task["need"], offered, situation, ranker)
            at_once += any(name in offered for name in task["tools"])
            after_search += any(name in offered + found for name in task["tools"])
        mean = statistics.mean(tokens)
        print(
            f"| {label} | {mean:,.0f} | {1 - mean / everything:.1%} | {at_once} of {len(tasks)} | "
            f"{after_search} of {len(tasks)} | {times[0]:.0f}, {statistics.median(times[1:]):.0f} |"
        )


if __name__ == "__main__":
    main()
