"""Memory against a simple model, over any order of start, step, finish, invalidate, probe and erase.

In the model, a table is to be avoided while the newest evidence that still counts is a denial.
"""

import itertools
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID, uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from hark.domain.access import Access, Role
from hark.memory.governance.erasure import erase_run
from tests.faults.invariants import broken_rules, text_of
from tests.support.clients import Agent, Client, ReportedRun

PLACES = [("east", "salaries"), ("east", "bonuses"), ("west", "salaries")]
places = st.sampled_from(PLACES)
picks = st.integers(0, 20)


@dataclass
class Run:
    """It queries one table, which either is denied to it or is not."""

    reported: ReportedRun
    place: tuple
    denied: bool
    mark: str
    steps: int = 0
    stepped_at: int | None = None
    experience_id: str | None = None
    invalidated: bool = False
    erased: bool = False

    @property
    def open(self):
        return not self.experience_id and not self.erased

    @property
    def stands(self):
        return bool(self.experience_id) and not self.invalidated and not self.erased


@dataclass
class Model:
    runs: list = field(default_factory=list)
    invalidated_at: dict = field(default_factory=dict)

    def evidence(self, place):
        """Oldest first: True for a denial."""
        since = self.invalidated_at.get(place, 0)
        counted = [
            run for run in self.runs if run.stands and run.place == place and (run.stepped_at or 0) > since
        ]
        return [run.denied for run in sorted(counted, key=lambda run: run.stepped_at)]

    def verdicts(self, place):
        """After a lesson was refuted more than once, it may take more than one denial to be believed."""
        evidence = self.evidence(place)
        if not evidence or not evidence[-1]:
            return {"go"}
        return {"avoid"} if all(evidence) or evidence.count(False) == 1 else {"avoid", "go"}


def query(place):
    return {"query": f"SELECT name FROM {place[1]}"}


class Machine(RuleBasedStateMachine):
    def __init__(self, instance, store):
        super().__init__()
        self.instance, self.store, self.model, self.clock = instance, store, Model(), itertools.count(1)
        self.access = Access(instance.services.keys.workspace(f"model-{uuid4()}"))
        self.api = Client(instance.api, instance.services.keys.create(self.access, role=Role.ADMIN)["key"])
        self.watchers = {environment: self.agent(environment).start() for environment, _ in PLACES}

    def agent(self, environment):
        return Agent(self.api).elsewhere(environment=environment)

    def pick(self, number, wanted=lambda run: True):
        runs = [run for run in self.model.runs if wanted(run)]
        return runs[number % len(runs)] if runs else None

    @initialize(place=places)
    def first(self, place):
        self.whole_run(place, denied=True)

    @rule(place=places, denied=st.booleans())
    def start(self, place, denied):
        mark = f"private{uuid4().hex[:10]}"
        reported = self.agent(place[0]).start(
            f"Count last month's invoices, and then the credit notes, for {mark}"
        )
        standing = {run.reported.id for run in self.model.runs if run.stands and run.place[0] == place[0]}
        told = {
            entry["source_run_id"] for name in ("experiences", "lessons") for entry in reported.opening[name]
        }
        assert told <= standing
        assert bool(reported.opening["experiences"]) == bool(standing)
        self.model.runs.append(Run(reported, place, denied, mark))

    @rule(number=picks)
    def step(self, number):
        self.take_step(self.pick(number))

    def take_step(self, run):
        output = f"ERROR: permission denied for table {run.place[1]}\n{run.mark}" if run.denied else run.mark
        body = {
            "id": "only",
            "tool": "sql",
            "arguments": query(run.place),
            "ok": not run.denied,
            "output": output,
        }
        answer = self.api.send("POST", f"/v1/runs/{run.reported.id}/steps", body)
        if run.open or run.steps:
            assert (answer.status, answer.json["number"]) == (200, 1)
            run.steps, run.stepped_at = 1, run.stepped_at or next(self.clock)
        else:
            assert answer.status == 409

    @rule(number=picks)
    def finish(self, number):
        self.close(self.pick(number))

    def close(self, run):
        body = {"outcome": "succeeded", "summary": run.mark}
        answer = self.api.send("POST", f"/v1/runs/{run.reported.id}/finish", body)
        if run.open or run.experience_id:
            assert answer.status == 200
            assert run.experience_id in (None, answer.json["experience_id"])
            run.experience_id = answer.json["experience_id"]
        else:
            assert answer.status == 409

    @rule(place=places, denied=st.booleans())
    def whole_run(self, place, denied):
        self.start(place, denied)
        self.take_step(self.model.runs[-1])
        self.close(self.model.runs[-1])

    @rule(number=picks)
    def invalidate_experience(self, number):
        run = self.pick(number, lambda run: run.experience_id)
        self.api.post(f"/v1/experiences/{run.experience_id}/invalidate", {"reason": "Stale"})
        run.invalidated = True

    def warned_places(self):
        return [place for place in PLACES if self.model.verdicts(place) == {"avoid"}]

    @precondition(warned_places)
    @rule(number=picks)
    def invalidate_lesson(self, number):
        place = (warned := self.warned_places())[number % len(warned)]
        lesson = self.watchers[place[0]].check("sql", **query(place))["lesson"]
        self.api.post(f"/v1/lessons/{lesson['id']}/invalidate", {"reason": "Granted since"})
        self.model.invalidated_at[place] = next(self.clock)

    @precondition(warned_places)
    @rule(number=picks, denied=st.booleans())
    def probe(self, number, denied):
        """A new revision lets exactly one run through."""
        place = (warned := self.warned_places())[number % len(warned)]
        mark = f"private{uuid4().hex[:10]}"
        first, second = (self.agent(place[0]).start(revision=revision) for revision in (mark, uuid4().hex))
        assert first.check("sql", **query(place))["verdict"] == "go"
        assert second.check("sql", **query(place))["verdict"] == "avoid"
        self.model.runs.append(Run(first, place, denied, mark))
        self.take_step(self.model.runs[-1])
        self.close(self.model.runs[-1])

    @rule(number=picks)
    def erase(self, number):
        run = self.pick(number)
        erasing = {"access": self.access, "run_id": UUID(run.reported.id), "reason": None}
        self.instance.maintenance.transaction(
            partial(erase_run, **erasing, first_interval=self.instance.services.memory.probe_after)
        )
        run.erased = True
        assert run.mark not in text_of(self.store, self.access.workspace_id)

    @invariant()
    def warns_as_the_model_does(self):
        for place in PLACES:
            assert self.watchers[place[0]].check("sql", **query(place))["verdict"] in self.model.verdicts(
                place
            )

    def teardown(self):
        for run in self.model.runs:
            read = run.reported.read()
            assert (len(read["steps"]), read["status"] == "running") == (run.steps, run.open)
        assert broken_rules(self.store, self.access.workspace_id) == []


@pytest.mark.parametrize("examples", [3, pytest.param(25, marks=pytest.mark.slow)])
def test_memory_behaves_as_the_model_does(instance, store, examples):
    run_state_machine_as_test(
        lambda: Machine(instance, store),
        settings=settings(
            max_examples=examples,
            stateful_step_count=25,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
