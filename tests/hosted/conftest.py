"""A workflow with random names, built from the domain's types alone, and workers to run it."""

from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest

from hark.domain.investigations import Diagnosis, Finding
from hark.domain.runs import FailureKind, Result, Scope
from hark.domain.workflows import Limits, Skill, ToolSpec, Workbench
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view

NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}
ONE_NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


class Bench:
    """Its own catalog and toolset. `executed` lists the calls that really ran."""

    def __init__(self, services, access):
        self.preflight, self.look, self.change = (f"t{uuid4().hex[:8]}" for _ in range(3))
        self.specs = [
            ToolSpec(self.preflight, "", NO_ARGUMENTS),
            ToolSpec(self.look, "", ONE_NAME),
            ToolSpec(self.change, "", ONE_NAME, writes=True),
        ]
        self.denied = {self.preflight}
        self.limits, self.revision = Limits(), None
        self.executed, self.dispatched = [], []
        self.during_call = lambda call: None
        self.access = access
        self.investigations = replace(
            services.investigations,
            catalog=self,
            dispatch=lambda workspace_id, run_id: self.dispatched.append(run_id),
            hold=timedelta(seconds=60),
        )

    def procedure(self, run):
        run.call(self.preflight)
        seen = [run.call(self.look, name=name) for name in ("a", "b")]
        return Diagnosis(
            "Looked.", [Finding("seen", {"name": "b"}, [each.step for each in seen if each.step])]
        )

    def open(self, workflow, environment, target=None):
        skill = Skill("skill", "", "", "digest")
        return Workbench(
            Scope("skill", workflow, environment), skill, self, self.limits, self.procedure, self.revision
        )

    def execute(self, call, timeout):
        self.executed.append(call)
        self.during_call(call)
        subject = call.arguments.get("name", call.tool)
        if subject in self.denied:
            return Result(False, f'permission denied for "{subject}"', "42501", kind=FailureKind.DENIED)
        return Result(True, f"{subject} is fine")

    def close(self):
        pass

    def start(self, task="Look at the two things", environment="here", **job):
        return self.investigations.start(self.access, Job("workflow", environment, **job), task)

    def work(self, run_id, **options):
        self.investigations.work(self.access.workspace_id, run_id, **options)
        return self.read(run_id)

    def run(self, *arguments, **job):
        return self.work(self.start(*arguments, **job))

    def read(self, run_id):
        return run_view(self.investigations.memory.database, self.access.workspace_id, run_id)


@pytest.fixture
def bench(services, access):
    return Bench(services, access)
