"""Holding memory back, and what the comparison then says."""

import random
from statistics import fmean, variance

import pytest

from hark.memory.analytics.impact import Sample, compare
from tests.support.clients import SCOPE

CALL = {"query": "SELECT * FROM salaries"}
DENIED = "permission denied for table salaries"


@pytest.fixture(autouse=True)
def _same_draws(monkeypatch):
    # A generator of its own, as any thread may draw from the shared one.
    monkeypatch.setattr("hark.memory.recall.trials.random", random.Random(7))


def hold_out(api, share):
    api.post("/v1/holdout", {"scope": SCOPE, "share": share})


def measures(api):
    return {measure["name"]: measure for measure in api.get("/v1/impact", **SCOPE)["measures"]}


def simulate(agent, runs, *, heeds):
    """An agent that wastes a call on the denied table unless it is warned and heeds the warning."""
    luck = random.Random(11)
    for _ in range(runs):
        run = agent.start()
        wasted = not (run.check("sql", **CALL)["verdict"] == "avoid" and heeds)
        if wasted:
            run.fails("sql", DENIED, **CALL)
        succeeded = luck.random() < (0.3 if wasted else 0.9)
        run.finish("succeeded" if succeeded else "failed", dollars=0.01 * wasted + luck.random() / 100)


def teach(agent):
    run = agent.start()
    run.fails("sql", DENIED, **CALL)
    run.works("sql", query="SELECT * FROM public_salaries")
    run.finish()


def test_a_held_out_run_is_told_so_and_gets_nothing(agent):
    teach(agent)
    assert agent.start().opening["held_out"] is False
    hold_out(agent.api, 1)

    run = agent.start()

    assert (run.opening["held_out"], run.opening["brief"], run.opening["experiences"]) == (True, "", [])
    assert run.check("sql", **CALL)["verdict"] == "go"
    assert run.fails("sql", DENIED, **CALL)["recovery"] is None
    assert {use["effect"] for use in run.read()["uses"]} == {"held_out"}


def test_a_known_effect_is_found(agent):
    teach(agent)
    hold_out(agent.api, 0.5)
    simulate(agent, 70, heeds=True)

    found = measures(agent.api)

    assert {measure["verdict"] for measure in found.values()} == {"better with memory"}
    assert found["success"]["low"] < 0.6 < found["success"]["high"]
    assert found["failures"]["difference"] == -1
    assert found["calls"]["with_memory"]["runs"] + found["calls"]["without_memory"]["runs"] == 70


def test_no_effect_is_found_where_there_is_none(agent):
    teach(agent)
    hold_out(agent.api, 0.5)
    simulate(agent, 60, heeds=False)
    assert {measure["verdict"] for measure in measures(agent.api).values()} == {"no clear difference"}


def test_a_few_runs_give_no_verdict(agent):
    hold_out(agent.api, 0.5)
    simulate(agent, 8, heeds=True)
    assert {(m["verdict"], m["low"]) for m in measures(agent.api).values()} == {("too few runs", None)}


@pytest.mark.parametrize("measure", ["success", "calls"])
def test_an_interval_covers_the_truth_about_as_often_as_it_claims(measure):
    luck = random.Random(3)

    def sample(size):
        values = [
            float(luck.random() < 0.6) if measure == "success" else luck.gauss(9, 3) for _ in range(size)
        ]
        return Sample(size, fmean(values), variance(values))

    wrong = sum(
        compare(measure, sample(40), sample(20))["verdict"] != "no clear difference" for _ in range(2_000)
    )

    assert 8 <= wrong <= 45  # 1.25% of 2,000 is 25
