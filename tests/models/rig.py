"""A small workflow for a model to run through the real loop, store and SDKs."""

import json
from dataclasses import replace

from hark.domain.investigations import Diagnosis
from hark.domain.runs import FailureKind, Result, Scope
from hark.domain.workflows import Limits, Skill, ToolSpec, Workbench
from hark.hosted.runs import leases
from hark.hosted.runs.advance import HeldRun, advance
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from tests.models.loopback.common import Say

NOVA, GEMINI, OPENAI = (
    "bedrock:us.amazon.nova-micro-v1:0",
    "gemini:gemini-3.5-flash-lite",
    "openai:gpt-4o-mini",
)
TASK = "Why is the order lookup slow?"


def spec(name, description, *, writes=False, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return ToolSpec(name, description, parameters | {"additionalProperties": False}, writes)


def answer(summary="`orders` takes 412 ms.", steps=(1,), **subject):
    finding = {"kind": "slow_table", "subject": subject or {"table": "orders"}, "steps": list(steps)}
    return Say([("answer", {"summary": summary, "findings": [finding]})])


def call(tool, **arguments):
    return Say([(tool, arguments)])


def script(*replies):
    """Says one thing at each turn, and the last of them from then on."""
    return lambda shown: replies[min(shown.turn, len(replies) - 1)]


COMPETENT = script(call("slowest"), call("describe", table="orders"), answer(steps=(1, 2)))


def _procedure(run):
    return Diagnosis(f"The procedure read {run.call('slowest').data['table']}.")


class Shop:
    """The workflow: its own catalogue and toolset."""

    def __init__(self):
        self.executed = []
        self.note = ""
        self.instructions = "Find the slowest table, then describe it."
        self.limits = Limits()
        self.specs = [
            spec("preflight", "Read the server's settings."),
            spec("slowest", "Name the slowest table."),
            spec("describe", "List a table's indexes.", table={"type": "string"}),
            spec("vacuum", "Tidy the tables.", writes=True),
        ]

    def open(self, workflow, environment, target=None):
        skill = Skill("shop", "Finds slow tables.", self.instructions, "digest")
        return Workbench(Scope("shop", workflow, environment), skill, self, self.limits, _procedure)

    def execute(self, call, timeout):
        self.executed.append(call.tool)
        if call.tool == "preflight":
            denial = 'permission denied to examine "shared_preload_libraries"'
            return Result(False, denial, "42501", kind=FailureKind.DENIED)
        if call.tool == "slowest":
            return Result(True, json.dumps({"table": "orders", "mean_ms": 412.37, "note": self.note}))
        return Result(True, json.dumps({"indexes": ["orders_pkey"]}))

    def close(self):
        pass


class Rig:
    def __init__(self, providers, make_instance, access):
        self.providers, self.access, self.shop = providers, access, Shop()
        self._make_instance = make_instance

    def route(self, minds, **settings):
        """Start a new process, as far as the planner can tell, with these models as its route."""
        self.providers.minds |= {name.partition(":")[2]: mind for name, mind in minds.items()}
        services = self._make_instance(**{"HARK_MODELS": ",".join(minds), **settings}).services
        self.database = services.database
        self.investigations = replace(services.investigations, catalog=self.shop, dispatch=lambda *_: None)
        return self

    def shown(self, model):
        return self.providers.shown[model.partition(":")[2]]

    def start(self, task=TASK, workflow="shop", **job):
        return self.investigations.start(self.access, Job(workflow, "staging", **job), task)

    def view(self, run_id):
        return run_view(self.database, self.access.workspace_id, run_id)

    def advance(self, run_id):
        """One durable step, then let go of the run."""
        hosts = self.investigations
        lease = leases.claim(self.database, self.access.workspace_id, run_id, hosts.hold)
        job = Job("shop", "staging")
        advance(HeldRun(hosts.memory, hosts.planner, self.shop.open("shop", "staging"), job, lease, TASK))
        leases.release(self.database, lease)

    def finish(self, run_id):
        self.investigations.work(self.access.workspace_id, run_id)
        view = self.view(run_id)
        return view["report"] | {"steps": view["steps"]}

    def run(self, *arguments, **job):
        return self.finish(self.start(*arguments, **job))


def route_of(report):
    return [(attempt["model"], attempt["outcome"]) for attempt in report["route"]]
