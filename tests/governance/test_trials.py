"""Single memories are kept from random runs, and one that does harm is retired."""

import random

import pytest

from hark.memory.governance.retirement import retire_harmful
from hark.memory.recall import trials
from tests.governance.deciding import decide, memories
from tests.knowhow.runs import report
from tests.memory.teaching import WRONG, teach

HELPFUL, USELESS, HARMFUL = "Amounts are in cents.", "The logo is green.", "Status 30 means paid."


def hold_out(agent, share):
    agent.api.post("/v1/holdout", {"scope": agent.scope, "share": share})


@pytest.mark.slow
def test_of_a_helpful_a_useless_and_a_harmful_memory_only_the_harmful_is_retired(
    agent, services, monkeypatch
):
    monkeypatch.setattr(trials, "random", random.Random(1))
    luck = random.Random(2)
    report(agent, "ls", learned=[HELPFUL, USELESS, HARMFUL])
    hold_out(agent, 0.25)
    for _ in range(600):
        run = agent.start()
        odds = 0.5 + 0.45 * (HELPFUL in run.opening["brief"]) - 0.45 * (HARMFUL in run.opening["brief"])
        run.finish("succeeded" if luck.random() < odds else "failed")

    def found():
        return {each["text"]: agent.api.get(f"/v1/memories/{each['id']}") for each in memories(agent)}

    assert {text: memory["trial"]["verdict"] for text, memory in found().items()} == {
        HELPFUL: "better with memory",
        USELESS: "no clear difference",
        HARMFUL: "worse with memory",
    }
    retire_harmful(services.memory)
    assert [text for text, memory in found().items() if not memory["in_use"]] == [HARMFUL]
    assert "succeeded in" in found()[HARMFUL]["invalidation_reason"]

    decide(agent, found()[HARMFUL], "restore")
    retire_harmful(services.memory)
    assert HARMFUL in agent.recall("x")["brief"]


def test_a_run_that_goes_without_a_lesson_is_not_warned_of_it_either(agent, monkeypatch):
    monkeypatch.setattr(trials, "random", random.Random(1))
    monkeypatch.setattr(trials, "_MOST_ON_TRIAL", 1)
    teach(agent, times=4)
    report(agent, "ls", learned=[HELPFUL])
    hold_out(agent, 0.9)
    runs = [run for _ in range(10) if not (run := agent.start()).opening["held_out"]]
    seen = {(bool(run.opening["lessons"]), bool(run.check("sql", query=WRONG)["lesson"])) for run in runs}
    assert seen == {(True, True), (False, False)}


def test_another_share_begins_another_comparison(agent):
    def compared():
        calls = agent.api.get("/v1/impact", **agent.scope)["measures"][2]
        return calls["with_memory"]["runs"] + calls["without_memory"]["runs"]

    counts = []
    for share in (0.5, 0.5, 0.2, 0.5):
        hold_out(agent, share)
        counts.append(compared())
        agent.start().finish()
    assert counts == [0, 1, 0, 0]
