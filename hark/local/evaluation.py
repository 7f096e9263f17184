"""Runs a workflow's examples cold and warm, and compares their findings with those expected."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from hark.domain.access import Access
from hark.domain.values import JsonObject
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.hosted.workflows.format import Example, Expectation, Manifest
from hark.hosted.workflows.modules import load_function
from hark.hosted.workflows.problems import MANIFEST, broken
from hark.redaction import redact
from hark.services import Services

_SHOWN = (
    "status",
    "tool_calls",
    "failures",
    "withheld",
    "findings",
    "diagnosis",
    "input_tokens",
    "duration_ms",
)


@dataclass(frozen=True)
class Evaluation:
    services: Services
    folder: Path
    manifest: Manifest
    # The superuser of a Postgres that is thrown away afterwards.
    scratch_url: str
    # For an example that brings no target of its own.
    target: str | None = None

    def compare(self, number: int) -> dict[str, Any]:
        """Examples count from 1. The warm run's memory comes from another task, as it would in use."""
        example = self.manifest.examples[number - 1]
        environment = self._place(example)[0]
        others = (each.task for each in self.manifest.examples if self._place(each) == self._place(example))
        teacher = next((task for task in (example.taught_by, *others) if task and task != example.task), None)
        empty, taught = (Access(self.services.keys.workspace(f"eval-{uuid4()}")) for _ in range(2))
        with self._staged(f"examples[{number}].stage", example) as target:
            job = Job(self.manifest.name, environment, own_target=target is not None)
            cold = self._run(empty, job, example, target)
            if teacher:
                self._run(taught, job, example.model_copy(update={"task": teacher}), target)
            warm = self._run(taught if teacher else empty, job, example, target)
        return {
            "task": example.task,
            "taught_by": teacher,
            "environment": environment,
            "cold": cold,
            "warm": warm,
            "memory": verdict(cold, warm) if teacher else "not judged",
        }

    def _place(self, example: Example) -> tuple[str, str | None, str | None]:
        """Examples in one place can teach each other."""
        return example.environment or next(iter(self.manifest.environments)), example.folder, example.stage

    def _run(self, access: Access, job: Job, example: Example, target: str | None) -> dict[str, Any]:
        investigations = self.services.investigations
        run_id = investigations.start(access, job, example.task, target=target)
        investigations.work(access.workspace_id, run_id, target=target)
        report = run_view(self.services.database, access.workspace_id, run_id)["report"]
        faults = mismatches(example.expect, report["findings"])
        passed = report["status"] == "succeeded" and not faults
        return {"passed": passed, "mismatches": faults, **{name: report[name] for name in _SHOWN}}

    @contextmanager
    def _staged(self, key: str, example: Example) -> Iterator[str | None]:
        if example.stage is None:
            yield str(self.folder / example.folder) if example.folder else self.target
            return
        stage: Callable[[str], Iterator[str]] = load_function(self.folder, key, example.stage)
        if not inspect.isgeneratorfunction(stage):
            raise broken(self.folder / MANIFEST, key, "It is not a generator. Make it yield the target.")
        with ExitStack() as stack:
            try:
                target = stack.enter_context(contextmanager(stage)(self.scratch_url))
            except Exception as error:
                cause = redact(f"It raised {type(error).__name__}: {error}.")
                raise broken(self.folder / MANIFEST, key, f"{cause} Mend the code.") from None
            yield target


def mismatches(expected: Sequence[Expectation] | None, findings: Sequence[JsonObject]) -> list[str]:
    """Further findings do no harm, unless none was expected."""
    if expected is None:
        return []
    if not expected:
        return [f"unexpected {_worded(each['kind'], each['subject'])}" for each in findings]
    return [
        f"missing {_worded(wanted.kind, wanted.subject)}"
        for wanted in expected
        if not any(
            each["kind"] == wanted.kind and _covers(each["subject"], wanted.subject) for each in findings
        )
    ]


def verdict(cold: JsonObject, warm: JsonObject) -> str:
    """Being right counts first, then failed calls, then all calls. Time is too noisy to judge by."""
    if not cold["passed"] and not warm["passed"]:
        return "no difference"
    before, after = ((not run["passed"], run["failures"], run["tool_calls"]) for run in (cold, warm))
    return "helped" if after < before else "hurt" if after > before else "no difference"


def _covers(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping) and isinstance(found, Mapping):
        return all(key in found and _covers(found[key], value) for key, value in wanted.items())
    return bool(found == wanted)


def _worded(kind: str, subject: JsonObject) -> str:
    return " ".join([kind, *(f"{key}={value!r}" for key, value in subject.items())])
