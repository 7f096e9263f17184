"""The rules of memory, through the API."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.clients import Agent, Client

DENIED = "ERROR: permission denied for table salaries"
MISSING = 'ERROR: relation "countries" does not exist'
SALARIES = {"query": "SELECT * FROM salaries"}


def teach_denial(agent, **fields):
    run = agent.start(**fields)
    run.fails("sql", DENIED, **SALARIES)
    return run, run.finish("failed")


def verdict(agent, **fields):
    return agent.start(**fields).check("sql", **SALARIES)["verdict"]


def teach_recovery(agent):
    run = agent.start()
    run.fails("sql", MISSING, query="SELECT name FROM countries")
    run.works("sql", query="SELECT name FROM country")
    return run.finish()


def test_one_denial_warns_the_next_run_whatever_its_task(agent):
    source, _ = teach_denial(agent)

    run = agent.start("Translate the menu into French")
    answer = run.check("sql", **SALARIES)

    assert answer["verdict"] == "avoid"
    assert "salaries" in answer["lesson"]["reason"]
    assert "salaries" in run.opening["brief"]
    assert run.opening["experiences"] == []
    assert (answer["lesson"]["id"], "warned") in [(u["memory_id"], u["effect"]) for u in run.read()["uses"]]
    evidence = agent.api.get(f"/v1/lessons/{answer['lesson']['id']}")["evidence"]
    assert [(item["run_id"], item["step"], item["supports"]) for item in evidence] == [(source.id, 1, True)]


def test_a_tool_with_a_random_name_is_learned(agent):
    tool = f"t{uuid4().hex}"
    run = agent.start()
    run.step(tool, {}, ok=False, output='permission denied to examine "x_setting"', error_code="42501")
    run.finish()

    later = agent.start()
    assert later.check(tool)["verdict"] == "avoid"
    assert later.check(tool + "2")["verdict"] == "go"


def test_one_denied_table_does_not_ban_the_tool(agent):
    teach_denial(agent)
    assert agent.start().check("sql", query="SELECT * FROM invoices") == {"verdict": "go", "lesson": None}


def test_an_unfinished_run_teaches_nothing_yet(agent):
    agent.start().fails("sql", DENIED, **SALARIES)
    assert verdict(agent) == "go"


@pytest.mark.parametrize("field", ["skill", "workflow", "environment"])
@pytest.mark.parametrize("name", ["other", "%", "*", "STAGING", "staging ", "testing "])
def test_nothing_crosses_a_scope(agent, field, name):
    teach_denial(agent)
    run = agent.elsewhere(**{field: name}).start()
    assert run.opening["brief"] == ""
    assert run.check("sql", **SALARIES)["verdict"] == "go"


def test_nothing_crosses_a_workspace(agent, instance):
    teach_denial(agent)
    run = Agent(Client.in_new_workspace(instance)).start()
    assert run.opening["brief"] == ""
    assert run.check("sql", **SALARIES)["verdict"] == "go"


def test_a_transient_failure_never_makes_a_dead_end(agent):
    for _ in range(4):
        run = agent.start()
        run.fails("sql", "canceling statement due to statement timeout", **SALARIES)
        run.finish("failed")
    assert verdict(agent) == "go"


def test_being_warned_does_not_strengthen_a_lesson(agent):
    teach_denial(agent)
    for _ in range(3):
        run = agent.start()
        lesson_id = run.check("sql", **SALARIES)["lesson"]["id"]
        run.finish()
    assert agent.api.get(f"/v1/lessons/{lesson_id}")["supporting_runs"] == 1


def test_a_success_silences_the_warning_in_its_run_and_then_refutes_the_lesson(agent):
    teach_denial(agent)
    run = agent.start()
    lesson_id = run.check("sql", **SALARIES)["lesson"]["id"]

    run.works("sql", **SALARIES)
    assert run.check("sql", **SALARIES)["verdict"] == "go"
    run.finish()

    assert verdict(agent) == "go"
    assert agent.api.get(f"/v1/lessons/{lesson_id}")["state"] == "refuted"


def test_a_failure_comes_back_with_what_worked_last_time(agent):
    teach_recovery(agent)
    expected = [{"tool": "sql", "arguments": {"query": "SELECT name FROM country"}}]

    run = agent.start()
    assert run.check("sql", query="SELECT name FROM countries")["lesson"]["instead"] == expected
    answer = run.fails("sql", MISSING, query="SELECT name FROM countries")

    assert answer["recovery"]["calls"] == expected
    assert "countries" in answer["fingerprint"]
    assert (answer["recovery"]["lesson_id"], "suggested") in [
        (use["memory_id"], use["effect"]) for use in run.read()["uses"]
    ]


def test_a_recovery_is_not_offered_once_its_way_out_is_a_dead_end(agent):
    teach_recovery(agent)
    run = agent.start()
    run.fails("sql", "ERROR: permission denied for table country", query="SELECT name FROM country")
    run.finish("failed")

    later = agent.start("Translate the menu into French")

    assert "this worked" not in later.opening["brief"]
    assert later.fails("sql", MISSING, query="SELECT name FROM countries")["recovery"] is None


def test_a_success_after_the_known_repair_leaves_the_lesson_standing(agent):
    for _ in range(2):
        first = agent.start()
        first.fails("list_orders", "401 Unauthorized: sign in first")
        first.works("sign_in")
        first.works("list_orders")
        first.finish()

    for _ in range(2):
        run = agent.start()
        assert [call["tool"] for call in run.check("list_orders")["lesson"]["instead"]] == [
            "sign_in",
            "list_orders",
        ]
        run.works("sign_in")
        assert run.check("list_orders")["verdict"] == "go"
        run.works("list_orders")
        run.finish()


class TestProbes:
    def test_a_new_revision_lets_exactly_one_run_through(self, agent):
        teach_denial(agent, revision="1")
        assert verdict(agent, revision="1") == "avoid"
        runs = [agent.start(revision="2") for _ in range(8)]

        with ThreadPoolExecutor(8) as pool:
            verdicts = list(pool.map(lambda run: run.check("sql", **SALARIES)["verdict"], runs))

        assert sorted(verdicts) == ["avoid"] * 7 + ["go"]
        prober = runs[verdicts.index("go")]
        assert prober.check("sql", **SALARIES)["verdict"] == "go"
        assert "probed" in [use["effect"] for use in prober.read()["uses"]]

    def test_a_changed_skill_makes_a_lesson_due(self, agent):
        teach_denial(agent, skill_digest="a")
        assert verdict(agent, skill_digest="a") == "avoid"
        assert verdict(agent, skill_digest="b") == "go"

    def test_a_probe_that_fails_confirms_the_lesson_for_both_revisions(self, agent):
        teach_denial(agent, revision="1")
        teach_denial(agent, revision="2")
        assert [verdict(agent, revision=revision) for revision in "12"] == ["avoid", "avoid"]

    def test_a_run_that_never_made_the_call_hands_the_probe_on(self, agent):
        teach_denial(agent, revision="1")
        idle = agent.start(revision="2")
        assert idle.check("sql", **SALARIES)["verdict"] == "go"
        assert verdict(agent, revision="2") == "avoid"
        idle.finish()
        assert verdict(agent, revision="2") == "go"

    def test_the_interval_doubles_while_the_call_keeps_failing(self, agent, store, access):
        teach_denial(agent)
        days = []
        for _ in range(3):
            store.sql(
                "UPDATE hark.lessons SET next_probe_at = now() WHERE workspace_id = %s", access.workspace_id
            )
            run = agent.start()
            assert "salaries" not in run.opening["brief"]
            assert run.check("sql", **SALARIES)["verdict"] == "go"
            run.fails("sql", DENIED, **SALARIES)
            run.finish("failed")
            [(wait,)] = store.sql(
                "SELECT min(next_probe_at) - now() FROM hark.lessons WHERE workspace_id = %s",
                access.workspace_id,
            )
            days.append(round(wait.total_seconds() / 86_400))
        assert days == [2, 4, 8]


class TestInvalidation:
    def test_it_takes_effect_in_a_run_that_is_under_way(self, agent):
        teach_denial(agent)
        run = agent.start()
        lesson_id = run.check("sql", **SALARIES)["lesson"]["id"]

        lesson = agent.api.post(f"/v1/lessons/{lesson_id}/invalidate", {"reason": "Access was granted"})

        assert (lesson["state"], lesson["invalidation_reason"]) == ("invalidated", "Access was granted")
        assert len(lesson["evidence"]) == 1
        assert run.check("sql", **SALARIES)["verdict"] == "go"
        assert agent.recall("anything else")["lessons"] == []
        assert lesson_id in [entry["subject_id"] for entry in agent.api.get("/v1/audit")["items"]]
        assert any("salaries" in use["text"] for use in run.read()["uses"])

    def test_old_evidence_never_revives_a_lesson_and_new_evidence_makes_another(self, agent):
        teach_denial(agent)
        late = agent.start()
        late.fails("sql", DENIED, **SALARIES)
        old_id = agent.start().check("sql", **SALARIES)["lesson"]["id"]
        agent.api.post(f"/v1/lessons/{old_id}/invalidate", {"reason": "fixed"})

        late.finish("failed")
        assert verdict(agent) == "go"

        teach_denial(agent)
        new_id = agent.start().check("sql", **SALARIES)["lesson"]["id"]
        assert new_id != old_id
        assert agent.api.get(f"/v1/lessons/{new_id}")["supporting_runs"] == 1
        assert agent.api.get(f"/v1/lessons/{old_id}")["state"] == "invalidated"

    def test_a_lesson_falls_with_the_last_experience_under_it(self, agent):
        experiences = [teach_denial(agent)[1] for _ in range(2)]
        lesson_id = agent.start().check("sql", **SALARIES)["lesson"]["id"]

        agent.api.post(f"/v1/experiences/{experiences[1]}/invalidate", {"reason": "wrong"})
        assert verdict(agent) == "avoid"
        agent.api.post(f"/v1/experiences/{experiences[0]}/invalidate", {"reason": "wrong"})

        assert verdict(agent) == "go"
        lesson = agent.api.get(f"/v1/lessons/{lesson_id}")
        assert lesson["state"] == "withdrawn"
        assert [item["withdrawn"] for item in lesson["evidence"]] == [True, True]

    def test_withdrawing_a_refutation_restores_the_lesson(self, agent):
        teach_denial(agent)
        run = agent.start()
        run.works("sql", **SALARIES)
        agent.api.post(f"/v1/experiences/{run.finish()}/invalidate", {"reason": "It ran as another role"})
        assert verdict(agent) == "avoid"

    def test_an_invalidated_recovery_leaves_warnings_and_failures(self, agent):
        teach_recovery(agent)
        call = {"query": "SELECT name FROM countries"}
        recovery_id = agent.start().fails("sql", MISSING, **call)["recovery"]["lesson_id"]

        agent.api.post(f"/v1/lessons/{recovery_id}/invalidate", {"reason": "Wrong table"})

        run = agent.start("Something unrelated to invoices")
        assert run.check("sql", **call)["lesson"]["instead"] == []
        assert run.fails("sql", MISSING, **call)["recovery"] is None

    def test_twice_keeps_the_first_reason(self, agent):
        _, experience_id = teach_denial(agent)
        for reason in ("first", "second"):
            answer = agent.api.post(f"/v1/experiences/{experience_id}/invalidate", {"reason": reason})
        assert answer["invalidation_reason"] == "first"


def test_runs_that_finish_at_once_lose_no_vote(agent):
    runs = [agent.start() for _ in range(16)]
    for run in runs:
        run.fails("sql", DENIED, **SALARIES)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda run: run.finish("failed"), runs))

    lessons = agent.api.get("/v1/lessons", kind="dead_end")["items"]
    assert {lesson["supporting_runs"] for lesson in lessons} == {16}
    assert sum(found["copies"] for found in agent.recall("Count last month's invoices")["experiences"]) == 16
