"""What a hosted run does with memory, limits and writes."""

from dataclasses import replace
from functools import partial
from uuid import uuid4

import pytest

from hark.domain.errors import Paused
from hark.domain.investigations import Diagnosis
from hark.domain.planning import Attempt, Decision
from hark.domain.runs import Call
from hark.domain.workflows import Limits, ToolSpec
from hark.hosted.runs.jobs import Job


def counts(run):
    return run["report"]["tool_calls"], run["report"]["failures"]


def whys(run):
    return [call["why"] for call in run["report"]["skipped"]]


class Insistent:
    """A model that makes the same call whatever it is told."""

    def __init__(self, call):
        self.call, self.situations = call, []

    def decide(self, situation):
        self.situations.append(situation)
        return Decision([self.call], attempts=[Attempt("model", "ok", 10, 2, 0.5)])


def test_a_tool_that_cannot_work_is_withheld_from_the_next_run(bench):
    cold, warm = bench.run(), bench.run()

    assert (counts(cold), cold["report"]["error_codes"], cold["status"]) == ((3, 1), ["42501"], "succeeded")
    assert (counts(warm), warm["report"]["withheld"], whys(warm)) == ((2, 0), [bench.preflight], [])
    assert [call.tool for call in bench.executed].count(bench.preflight) == 1
    assert warm["report"]["spared"][0]["source_run_id"] == cold["id"]
    assert "No model was used" in warm["report"]["notices"][0]
    assert counts(bench.run(environment="elsewhere")) == (3, 1)


def test_a_dead_end_is_refused_at_dispatch_and_its_tool_stays_on_offer(bench):
    bench.denied = {"a"}
    bench.run()
    warm = bench.run()
    assert (counts(warm), whys(warm)) == ((2, 0), ["withheld"])
    assert bench.executed[-1] == Call(bench.look, {"name": "b"})


def test_a_tool_is_withheld_only_when_each_of_its_choices_is_a_dead_end(bench):
    choices = {"type": "object", "properties": {"name": {"enum": ["a", "b"]}}, "required": ["name"]}
    bench.specs[1] = ToolSpec(bench.look, "", choices)
    bench.denied = {"a"}
    bench.run()
    bench.denied = {"a", "b"}
    assert whys(bench.run()) == ["withheld"]
    last = bench.run()
    assert (last["report"]["withheld"], whys(last)) == ([bench.look], [])


def test_a_probe_unlearns_a_refusal_that_was_lifted(bench):
    bench.run()
    bench.denied = set()
    assert counts(bench.run()) == (2, 0)

    bench.revision = "after the grant"
    probe = bench.run()
    bench.revision = None

    assert "probed" in [use["effect"] for use in probe["uses"]]
    assert [counts(probe), counts(bench.run())] == [(3, 0), (3, 0)]


def test_a_lead_reaches_the_procedure_until_it_is_invalidated(bench, services):
    source, leads = bench.run(), []

    def procedure(run):
        leads.append([(lead.id, lead.findings[0].subject) for lead in run.leads])
        run.call(bench.look, name="a")
        return Diagnosis("Done.")

    bench.procedure = procedure
    bench.during_call = lambda _: services.memory.invalidate_experience(
        bench.access, source["experience_id"], "no"
    )
    bench.run()

    assert leads == [[(str(source["experience_id"]), {"name": "b"})], []]


def test_a_run_whose_tools_all_failed_has_failed(bench):
    bench.denied |= {"a", "b"}
    run = bench.run()
    assert (run["status"], counts(run), run["findings"]) == ("failed", (3, 3), [])


def test_steps_are_bounded(bench):
    bench.limits = Limits(steps=4)

    def endless(run):
        while True:
            run.call(bench.look, name=str(run.calls_left))

    bench.procedure = endless
    run = bench.run()

    assert (run["status"], [call.arguments["name"] for call in bench.executed]) == ("failed", list("4321"))


def test_time_is_bounded(bench):
    run = bench.run(seconds=1e-6)
    assert run["status"] == "failed" and "time limit" in run["summary"]
    assert bench.executed == []


def test_output_is_bounded(bench):
    bench.limits = Limits(output_characters=300)
    bench.procedure = lambda run: Diagnosis(str(len(run.call(bench.look, name="x " * 2_000).output)))
    assert 200 < int(bench.run()["summary"]) <= 300


def test_a_report_covers_the_steps_beyond_the_first_page(bench, monkeypatch):
    monkeypatch.setattr("hark.memory.analytics.sizes.reply_bytes", lambda _: 10**9)
    bench.denied = {"b"}
    run = bench.run()
    assert (len(run["steps"]), run["report"]["error_codes"]) == (1, ["42501"])


def test_a_procedure_that_raises_fails_the_run_and_keeps_its_evidence(bench):
    bench.procedure = lambda run: run.call(bench.look, name="a").data["missing"]
    run = bench.run()
    assert (run["status"], len(run["steps"])) == ("failed", 1)
    assert "TypeError" in run["summary"]
    assert run["summary"].endswith(f"(test_advance.py, line {bench.procedure.__code__.co_firstlineno})")


@pytest.mark.parametrize(
    ("tool", "arguments", "why", "executed"),
    [
        (None, {}, "unknown_tool", 0),
        ("look", {"name": 7}, "invalid_arguments", 0),
        ("look", {"name": "a"}, "looping", 1),
    ],
)
def test_a_models_bad_call_is_refused_within_a_budget(bench, tool, arguments, why, executed):
    model = Insistent(Call(bench.look if tool else "invented", arguments))
    bench.investigations = replace(bench.investigations, planner=model)

    run = bench.run()

    assert (run["status"], whys(run), len(bench.executed)) == ("failed", [why] * 7, executed)
    assert bench.look in model.situations[-1].turns[-1].observations[0].output
    assert run["report"]["dollars"] == run["metrics"]["dollars"] == 0.5 * (7 + executed)


@pytest.mark.parametrize(
    ("writes", "skipped", "executed"),
    [("refuse", ["write_refused"], 0), ("simulate", ["simulated"], 0), ("allow", [], 1)],
)
def test_a_write_needs_permission(bench, writes, skipped, executed):
    bench.procedure = lambda run: Diagnosis(run.call(bench.change, name="a").output)
    assert (whys(bench.run(writes=writes)), len(bench.executed)) == (skipped, executed)


def test_a_write_is_not_made_with_a_mask_in_place_of_its_secret(bench):
    bench.procedure = lambda run: Diagnosis(run.call(bench.change, name="password=hunter2abc").output)
    assert (whys(bench.run(writes="allow")), bench.executed) == (["holds_secret"], [])


def test_nothing_starts_while_paused_and_evidence_stays_readable(bench, make_instance):
    earlier = bench.run()
    switch = make_instance().services.investigations.switch
    bench.investigations = replace(bench.investigations, switch=switch)

    switch.set_paused(True)
    with pytest.raises(Paused):
        bench.start()
    assert bench.read(earlier["id"])["steps"]
    retry = partial(bench.investigations.start, bench.access, Job("workflow", "here"), earlier["task"])
    assert retry(run_id=earlier["id"]) == earlier["id"]
    with pytest.raises(Paused):
        retry(run_id=uuid4())

    switch.set_paused(False)
    assert bench.run()["status"] == "succeeded"
