import json
import os
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID, uuid4

import pytest

from hark.cli.investigate import run_to_end
from hark.domain.access import Access
from hark.domain.errors import SetupError, Unavailable
from hark.domain.workflows import Limits
from hark.hosted.models.budgets import Budgets, Spender
from hark.hosted.models.embedders import open_budgeted_embedder
from hark.hosted.models.failures import ModelFailure
from hark.hosted.models.messages import Usage
from hark.hosted.models.prices import Prices
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.settings import Settings
from tests.models.loopback.common import Say
from tests.models.rig import COMPETENT, GEMINI, NOVA, OPENAI, answer, call, route_of, script
from tests.workflows.authoring import READ, Author

DEAR = json.dumps({OPENAI: {"input": 10, "output": 100}})


def spent_today(store, access):
    query = (
        "SELECT tokens, nanodollars FROM hark.model_spending WHERE workspace_id = %s AND period LIKE 'day%%'"
    )
    rows = store.sql(query, access.workspace_id)
    return sum(row[0] for row in rows), sum(row[1] for row in rows) / 1e9


def fifty_at_once(rig):
    rig.shop.limits = Limits(seconds=3600)
    runs = [rig.start() for _ in range(50)]
    with ThreadPoolExecutor(50) as pool:
        return list(pool.map(rig.finish, runs))


def test_fifty_runs_at_once_share_exactly_a_providers_requests(rig):
    reports = fifty_at_once(rig.route({OPENAI: COMPETENT}, HARK_OPENAI_REQUESTS_PER_DAY="17"))
    assert len(rig.shown(OPENAI)) == 17
    assert all("HARK_OPENAI_REQUESTS_PER_DAY" in r["diagnosis"] for r in reports if r["status"] == "failed")


@pytest.mark.parametrize(
    ("setting", "cap"), [("HARK_WORKSPACE_TOKENS", 30_000), ("HARK_WORKSPACE_DOLLARS", 1)]
)
@pytest.mark.slow
def test_fifty_runs_at_once_never_overspend_their_workspace(rig, store, access, setting, cap):
    def spendthrift(shown):
        return Say(COMPETENT(shown).calls, tokens=shown.request["max_tokens"])

    settings = {setting: str(cap), "HARK_MODEL_PRICES": DEAR, "HARK_MODEL_OUTPUT_TOKENS": "1000"}
    fifty_at_once(rig.route({OPENAI: spendthrift}, **settings))

    tokens = sum(shown.tokens + 1000 for shown in rig.shown(OPENAI))
    dollars = sum(shown.tokens * 10 + 1000 * 100 for shown in rig.shown(OPENAI)) / 1e6
    assert 0 < (tokens if "TOKENS" in setting else dollars) <= cap
    assert spent_today(store, access) == (tokens, pytest.approx(dollars, abs=1e-6))


@pytest.mark.slow
def test_one_workspaces_spending_is_not_anothers(rig, services):
    rig.route({OPENAI: script(Say([("slowest", {})], tokens=4000), answer())}, HARK_WORKSPACE_TOKENS="12000")
    assert [rig.run()["tool_calls"] for _ in range(2)] == [1, 0]
    rig.access = Access(services.keys.workspace(f"test-{uuid4()}"))
    assert rig.run()["tool_calls"] == 1


@pytest.mark.parametrize(("setting", "cap"), [("HARK_RUN_TOKENS", "12000"), ("HARK_RUN_DOLLARS", "0.6")])
def test_a_run_stops_at_its_cap_and_the_next_run_has_its_own(rig, setting, cap):
    rig.route({OPENAI: script(Say([("slowest", {})], tokens=4000))}, HARK_MODEL_PRICES=DEAR, **{setting: cap})
    for report in (rig.run(), rig.run()):
        assert route_of(report) == [(OPENAI, "ok"), (OPENAI, "over_budget")]
        assert (report["status"], report["tool_calls"]) == ("failed", 1)
        assert f"Raise {setting}" in report["diagnosis"]


def test_a_spent_minute_moves_the_route_on_and_ends(rig, store):
    rig.route({GEMINI: COMPETENT, NOVA: COMPETENT}, HARK_GEMINI_REQUESTS_PER_MINUTE="0")
    assert route_of(rig.run())[:2] == [(GEMINI, "over_budget"), (NOVA, "ok")]

    budgets = Budgets(rig.database, Settings({"HARK_MODEL_REQUESTS_PER_MINUTE": "1"}), [GEMINI])
    budgets.take_request(GEMINI)
    with pytest.raises(ModelFailure) as caught:
        budgets.take_request("gemini:another")
    assert caught.value.retry_after <= 60
    store.sql("UPDATE hark.rate_windows SET ends_at = now() WHERE name = 'model:gemini:minute'")
    budgets.take_request(GEMINI)


def test_reserving_and_reconciling_twice_counts_once(rig, store, access, monkeypatch):
    database = rig.route({OPENAI: COMPETENT}).database
    once = database.transaction
    # As when a commit's answer is lost, and the store runs the work again.
    monkeypatch.setattr(database, "transaction", lambda work: (once(work), once(work)))
    budgets = Budgets(database, Settings({}), [OPENAI])
    spender = Spender(access.workspace_id, uuid4())
    budgets.reconcile(budgets.reserve(OPENAI, Usage(900, 100), spender), Usage(30, 3))
    assert spent_today(store, access)[0] == 33
    budgets.reconcile(budgets.reserve(OPENAI, Usage(900, 100), spender), None)
    assert spent_today(store, access)[0] == 1033


def test_each_step_has_its_cost_and_the_report_the_total(rig):
    report = rig.route({GEMINI: COMPETENT}).run()
    costs = [(shown.tokens * 0.30 + 20 * 2.50) / 1e6 for shown in rig.shown(GEMINI)]
    assert [step["dollars"] for step in report["steps"]] == pytest.approx(costs[:2])
    assert [step["input_tokens"] for step in report["steps"]] == [s.tokens for s in rig.shown(GEMINI)[:2]]
    assert (report["dollars"], report["output_tokens"]) == (pytest.approx(sum(costs)), 60)


def test_the_report_says_what_a_withheld_call_had_cost(rig):
    first = rig.route({OPENAI: script(call("preflight"), call("slowest"), answer(steps=[2]))}).run()
    [spared] = rig.route({OPENAI: COMPETENT}).run()["spared"]
    assert spared["dollars"] == first["steps"][0]["dollars"] > 0


def test_an_unknown_price_is_not_zero_and_cannot_slip_past_a_dollar_cap(rig):
    report = rig.route({"openai:mine": COMPETENT}).run()
    assert (report["status"], report["dollars"], report["steps"][0]["dollars"]) == ("succeeded", None, None)
    assert (
        "HARK_MODEL_PRICES" in rig.route({"openai:mine": COMPETENT}, HARK_RUN_DOLLARS="1").run()["diagnosis"]
    )

    free = json.dumps({"openai:mine": {"input": 0, "output": 0}})
    report = rig.route({"openai:mine": COMPETENT}, HARK_RUN_DOLLARS="0", HARK_MODEL_PRICES=free).run()
    assert (report["status"], report["dollars"]) == ("succeeded", 0)


def test_prices_come_from_a_file_too(tmp_path):
    (tmp_path / "prices.json").write_text(DEAR)
    prices = Prices(Settings({"HARK_MODEL_PRICES": str(tmp_path / "prices.json")}))
    assert (per_million(prices, OPENAI), per_million(prices, NOVA)) == ((10, 100), (0.035, 0.14))


def per_million(prices, model):
    price = prices.of(model)
    return price and tuple(round(price(usage) * 1000, 6) for usage in (Usage(1000, 0), Usage(0, 1000)))


@pytest.mark.parametrize("model", ["amazon.nova-micro-v1:0", "amazon.nova-2-lite-v1:0"])
@pytest.mark.parametrize(
    "place", ["eu.", "apac.", "us-gov.", "ca.", "", "arn:aws:bedrock:eu-west-1:1:inference-profile/eu."]
)
def test_a_bedrock_model_has_a_price_in_every_geography(place, model):
    prices = Prices(Settings({}))
    in_the_us = per_million(prices, f"bedrock:us.{model}")
    assert in_the_us and per_million(prices, f"bedrock:{place}{model}") == in_the_us


def test_a_dollar_cap_holds_outside_the_us(rig):
    report = rig.route({NOVA.replace("us.", "eu."): COMPETENT}, HARK_RUN_DOLLARS="0.5").run()
    assert report["status"] == "succeeded" and 0 < report["dollars"] < 0.5


def test_a_compatible_service_has_its_own_prices_and_a_long_prompt_its_own_rate():
    elsewhere = Prices(Settings({"OPENAI_BASE_URL": "https://api.deepseek.com/v1"}))
    assert elsewhere.of("openai:deepseek-chat") and not Prices(Settings({})).of("openai:deepseek-chat")
    price = elsewhere.of("gemini:gemini-3.1-pro-preview")
    assert price(Usage(400_000, 0)) == pytest.approx(8 * price(Usage(100_000, 0)))


@pytest.mark.parametrize(
    "text", ["{", "absent.json", '{"a": 1}', '{"a": {"input": 1}}', '{"a": {"input": -1, "output": "2"}}']
)
def test_mistaken_prices_are_explained(text):
    with pytest.raises(SetupError, match="dollars for a million"):
        Prices(Settings({"HARK_MODEL_PRICES": text}))


def test_a_demo_falls_back_to_the_procedure_and_says_so(rig):
    rig.route({OPENAI: COMPETENT}, HARK_MODEL_REQUESTS_PER_DAY="1")
    for report in (rig.run(demo=True), rig.run(demo=True)):
        assert (report["status"], report["diagnosis"]) == ("succeeded", "The procedure read orders.")
        assert report["notices"] == ["The model budget is spent, so the workflow's own procedure took over."]
        assert report["tool_calls"] == 1
    assert rig.run()["status"] == "failed"
    assert len(rig.shown(OPENAI)) == 1


@pytest.mark.parametrize("name", ["gemini:gemini-embedding-2", "bedrock:amazon.titan-embed-text-v2:0"])
def test_a_hosted_embedder_has_a_budget_of_its_own(rig, name):
    rig.providers.minds[name.partition(":")[2]] = lambda _: None
    rig.route({GEMINI: COMPETENT, NOVA: COMPETENT}, HARK_MODEL_REQUESTS_PER_DAY="3")
    settings = Settings({"HARK_EMBEDDER": name, "HARK_EMBEDDER_REQUESTS_PER_DAY": "5"})

    def embed(number):
        try:
            open_budgeted_embedder(settings, os.environ.get, rig.database).embed(f"task {number}", 120)
        except Unavailable as refusal:
            return refusal

    with ThreadPoolExecutor(12) as pool:
        refusals = list(filter(None, pool.map(embed, range(12))))
    assert (len(rig.shown(name)), len(refusals)) == (5, 7)
    assert all(
        "Raise HARK_EMBEDDER_REQUESTS_PER_DAY" in each.message and each.retry_after for each in refusals
    )
    assert route_of(rig.run()) == [(GEMINI, "ok")] * 3


def test_children_spend_the_budget_of_the_run_at_the_top(rig, make_instance, access, store, tmp_path):
    folder = (
        Author(tmp_path / "trial")
        .write(f'{READ}[tools.hand]\ndescription = "On."\nworkflow = "trial"')
        .folder
    )

    def mind(shown):
        if shown.turn:
            return call("answer", summary="All is well (step 1).", findings=[])
        return call("hand", task="Below") if "Above" in shown.heard[0] else call("read", path="SKILL.md")

    rig.providers.minds[OPENAI.partition(":")[2]] = mind
    instance = make_instance(HARK_MODELS=OPENAI, HARK_WORKFLOWS=str(folder))
    parent = run_to_end(instance, access, Job("trial", "live"), "Above")
    child = run_view(instance.services.database, access.workspace_id, UUID(parent["children"][0]["id"]))
    used = sum(run["report"][name] for run in (parent, child) for name in ("input_tokens", "output_tokens"))
    spent = store.sql(
        "SELECT period, tokens FROM hark.model_spending WHERE workspace_id = %s AND left(period, 3) = 'run'",
        access.workspace_id,
    )
    assert spent == [(f"run:{parent['id']}", used)]
