from tests.models.rig import COMPETENT, answer, call, route_of, script

FAST, STRONG = "openai:gpt-4o-mini", "openai:gpt-4.1"


def tiered(rig, fast, strong):
    return rig.route({FAST: fast, STRONG: strong}, HARK_MODELS=STRONG, HARK_FAST_MODELS=FAST)


def asked(report):
    return [model for model, _ in route_of(report)]


def test_the_fast_model_chooses_and_the_strong_one_answers(rig):
    report = tiered(rig, COMPETENT, lambda _: answer("The strong model blames `orders`.")).run()
    assert asked(report) == [FAST, FAST, FAST, STRONG]
    assert report["diagnosis"] == "The strong model blames `orders`."


def test_the_fast_models_answer_stands_when_the_strong_one_is_down(rig):
    report = tiered(rig, COMPETENT, lambda _: "outage").run()
    assert route_of(report)[-2:] == [(FAST, "ok"), (STRONG, "outage")]
    assert report["status"] == "succeeded"


def test_an_invalid_call_promotes_the_rest_of_the_run(rig):
    report = tiered(rig, lambda _: call("invented"), script(None, call("slowest"), answer())).run()
    assert (asked(report), report["status"]) == ([FAST, STRONG, STRONG], "succeeded")


def test_a_failed_check_promotes_the_rest_of_the_run(rig):
    strong = script(answer(), call("slowest"), call("describe", table="orders"), answer())
    assert asked(tiered(rig, lambda _: answer(), strong).run()) == [FAST, *[STRONG] * 4]


def test_a_simulated_write_is_not_a_mistake(rig):
    mind = script(call("vacuum"), call("slowest"), answer())
    assert asked(tiered(rig, mind, mind).run(writes="simulate")) == [FAST, FAST, FAST, STRONG]


def test_a_poor_record_steers_later_runs_of_that_workflow_until_it_lapses(rig, store, access):
    def strong(shown):
        return answer() if "Step 1" in shown.heard[-1] else call("slowest")

    reports = [tiered(rig, lambda _: call("invented"), strong).run() for _ in range(4)]
    assert [asked(report)[0] for report in reports] == [FAST, FAST, FAST, STRONG]
    assert reports[3]["notices"] == [
        f"{FAST} was passed over: 0 of its last 3 calls in this workflow were valid."
    ]
    assert asked(rig.run(workflow="another"))[0] == FAST

    store.sql(
        "UPDATE hark.model_marks SET at = at - INTERVAL '8 days' WHERE workspace_id = %s", access.workspace_id
    )
    assert asked(rig.run())[0] == FAST
