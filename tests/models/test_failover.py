from concurrent.futures import ThreadPoolExecutor

import pytest

from hark.domain.workflows import Limits
from hark.hosted.models.failures import ModelFailure, Trouble, within
from hark.hosted.models.health import Health, rest_after
from tests.models.loopback.common import Say
from tests.models.rig import COMPETENT, GEMINI, NOVA, OPENAI, answer, call, route_of, script


def failing(fault, at_turn=0):
    return lambda shown: fault if shown.turn >= at_turn else COMPETENT(shown)


@pytest.mark.parametrize("model", [NOVA, GEMINI, OPENAI, "openai-json:gpt-4o-mini"])
@pytest.mark.slow
def test_a_run_goes_on_in_a_new_process_at_every_step(rig, model):
    run_id = rig.route({model: COMPETENT}).start()
    while rig.view(run_id)["status"] == "running":
        rig.route({model: COMPETENT}).advance(run_id)
    report = rig.finish(run_id)
    assert (report["status"], report["diagnosis"]) == ("succeeded", "`orders` takes 412 ms.")
    assert report["findings"] == [{"kind": "slow_table", "subject": {"table": "orders"}, "steps": [1, 2]}]
    assert route_of(report) == [(model, "ok")] * 3


@pytest.mark.parametrize(
    ("first", "second", "fault", "outcome"),
    [
        (NOVA, GEMINI, "unauthorized", "unauthorized"),
        (NOVA, GEMINI, "throttled", "throttled"),
        (NOVA, OPENAI, "blocked", "empty"),
        (GEMINI, NOVA, "empty", "empty"),
        (GEMINI, "gemini:gemini-3.1-flash-lite", "daily_quota", "throttled"),
        (GEMINI, OPENAI, "blocked", "empty"),
        (OPENAI, GEMINI, "outage", "outage"),
        (OPENAI, NOVA, "empty", "empty"),
    ],
)
def test_the_next_model_takes_over_in_mid_run(rig, first, second, fault, outcome):
    report = rig.route({first: failing(fault, at_turn=1), second: COMPETENT}).run()
    assert report["status"] == "succeeded"
    assert route_of(report)[:3] == [(first, "ok"), (first, outcome), (second, "ok")]
    assert [step["model"] for step in report["steps"]] == [first, second]
    assert rig.shop.executed == ["slowest", "describe"]


def test_a_model_that_hangs_leaves_the_next_half_of_the_time(rig, monkeypatch):
    allowed = []

    def hurried(seconds, request):
        """The first wait is cut short, so that the run can have more time than any machine needs."""
        allowed.append(seconds)
        return within(seconds if allowed[1:] else 0.05, request)

    monkeypatch.setattr("hark.hosted.models.route.within", hurried)
    rig.shop.limits = Limits(seconds=10_000)
    report = rig.route(
        {OPENAI: failing("hang"), "openai:other": COMPETENT}, HARK_MODEL_TIMEOUT_SECONDS="10000"
    ).run()
    assert 4000 < allowed[0] <= 5000 < allowed[1]
    assert route_of(report)[:3] == [(OPENAI, "timeout"), ("openai:other", "ok"), (OPENAI, "resting")]
    assert report["route"][0]["input_tokens"] is None
    assert report["status"] == "succeeded"


def test_a_dead_provider_costs_one_attempt_and_is_tried_again_later(rig, store):
    minds = {NOVA: failing("unauthorized"), OPENAI: COMPETENT}
    rig.route(minds).run()
    report = rig.route(minds).run()
    assert len(rig.shown(NOVA)) == 1
    assert route_of(report)[:2] == [(NOVA, "resting"), (OPENAI, "ok")]

    store.sql("UPDATE hark.model_health SET retry_at = now()")
    assert rig.route({NOVA: COMPETENT, OPENAI: COMPETENT}).run()["models"] == [NOVA]
    assert store.sql("SELECT * FROM hark.model_health") == []


def test_one_of_many_runs_probes_a_model_whose_rest_is_over(rig):
    health = Health(rig.route({NOVA: COMPETENT}).database)
    ailment = health.failed(NOVA, ModelFailure(Trouble.OUTAGE, "down", retry_after=0), None)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: health.may_try(NOVA, ailment, 60), range(8))) == 1


def test_rests_grow_to_a_limit():
    outage = ModelFailure(Trouble.OUTAGE, "down")
    assert [rest_after(outage, failures) for failures in (1, 2, 3, 1000)] == [30, 60, 120, 900]
    assert rest_after(ModelFailure(Trouble.EMPTY, "nothing"), 1) is None


def test_when_all_fail_the_evidence_is_kept_and_nothing_is_invented(rig):
    report = rig.route({GEMINI: failing("daily_quota", 1), OPENAI: failing("unauthorized")}).run()
    assert (report["status"], report["findings"], report["confidence"]) == ("failed", [], None)
    assert [step["tool"] for step in report["steps"]] == ["slowest"]
    assert report["diagnosis"].startswith("No model could go on")
    assert "RESOURCE_EXHAUSTED" in report["diagnosis"]
    assert "Set OPENAI_API_KEY" in report["diagnosis"]


def test_the_only_model_is_used_as_soon_as_it_is_mended(rig):
    assert rig.route({OPENAI: failing("unauthorized")}).run()["status"] == "failed"
    assert rig.route({OPENAI: COMPETENT}).run()["status"] == "succeeded"


@pytest.mark.parametrize("fault", ["briefly_throttled", "outage", "empty"])
@pytest.mark.slow
def test_the_only_model_gets_another_try_after_a_passing_fault(rig, fault):
    faults = [fault]
    report = rig.route({OPENAI: lambda shown: faults.pop() if faults else COMPETENT(shown)}).run()
    assert (report["status"], len(report["route"])) == ("succeeded", 4)


def test_a_provider_that_asked_for_a_long_pause_gets_it(rig):
    rig.route({GEMINI: failing("daily_quota")})
    assert [rig.run()["status"] for _ in range(2)] == ["failed", "failed"]
    assert len(rig.shown(GEMINI)) == 1


@pytest.mark.parametrize("model", ["openai:ollama-tiny", "openai:gpt-5-mini"])
def test_a_server_that_refuses_one_form_of_request_is_sent_another(rig, model):
    report = rig.route({model: COMPETENT}).run()
    assert [outcome for _, outcome in route_of(report)] == ["adapted", "ok", "ok", "ok"]


def test_outputs_are_cut_for_a_small_context(rig):
    rig.shop.note = "filler " * 2000
    mind = script(call("slowest"), answer())
    report = rig.route({OPENAI: lambda shown: "too_long" if shown.tokens > 2500 else mind(shown)}).run()
    assert [outcome for _, outcome in route_of(report)] == ["ok", "too_long", "ok"]
    assert report["status"] == "succeeded"


def test_a_model_that_only_talks_can_be_followed_by_any_other(rig):
    talker = script(Say(text="It is probably the network."), "outage")
    rig.route({OPENAI: talker, GEMINI: script(None, call("slowest"), "outage"), NOVA: lambda _: answer()})
    assert rig.run()["models"] == [OPENAI, GEMINI, NOVA]
