"""Memory is derived again from steps, and what people decided or clients hold survives it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from uuid import UUID

import pytest

from hark import learning
from hark.domain.access import Role
from hark.memory.governance.erasure import erase_run
from hark.memory.relearning import relearn, request_relearning, runs_left
from tests.faults.invariants import broken_rules, text_of
from tests.memory.teaching import MISSING, WRONG, claiming, lessons, other_rules, see_it_work, teach, warning
from tests.support.clients import Agent, Client
from tests.support.commands import hark_json


def other_keys(vote):
    return [replace(vote, key=f"old {vote.key}")]


def twice_the_keys(vote):
    return [replace(vote, key=f"{word} {vote.key}") for word in ("old", "older")]


KEY_CHANGES = pytest.mark.parametrize("old_rules", [other_keys, twice_the_keys])


@pytest.fixture
def catch_up(services, access, store):
    def catch_up():
        done = relearn(services.memory, access.workspace_id)
        assert broken_rules(store, access.workspace_id) == []
        return done

    return catch_up


def invalidate(agent, lesson):
    return agent.api.post(f"/v1/lessons/{lesson['id']}/invalidate", {"reason": "The table is back"})


@KEY_CHANGES
def test_ids_and_uses_follow_the_evidence_to_new_keys(agent, catch_up, old_rules):
    with other_rules(old_rules):
        teach(agent, times=4)
        briefed = agent.start()
    before = lessons(agent, state="active")
    assert warning(agent) is None

    assert [catch_up(), catch_up()] == [6, 0]

    after = lessons(agent)
    assert warning(agent)["id"] in {lesson["id"] for lesson in before}
    assert {lesson["id"] for lesson in after} <= {lesson["id"] for lesson in before}
    assert {(lesson["state"], lesson["supporting_runs"]) for lesson in after} == {("active", 4)}
    for old in before:
        now = agent.api.get(f"/v1/lessons/{old['id']}")
        assert (now["state"], now["kind"], now["failed_probes"]) == ("active", old["kind"], 0)
    for entry in briefed.opening["lessons"]:
        assert briefed.id in [use["run_id"] for use in agent.api.get(f"/v1/lessons/{entry['id']}")["uses"]]


def test_the_id_of_a_merged_lesson_still_invalidates(agent, catch_up):
    with other_rules(twice_the_keys):
        teach(agent, times=4)
    before = lessons(agent, kind="dead_end")
    catch_up()
    listed = {lesson["id"] for lesson in lessons(agent)}

    invalidate(agent, next(lesson for lesson in before if lesson["id"] not in listed))

    assert warning(agent) is None


@KEY_CHANGES
def test_an_invalidation_holds_under_new_keys_until_there_is_new_evidence(agent, catch_up, old_rules):
    with other_rules(old_rules):
        teach(agent, times=4)
    lesson = invalidate(agent, lessons(agent, kind="dead_end")[0])

    catch_up()

    assert warning(agent) is None
    assert agent.api.get(f"/v1/lessons/{lesson['id']}")["invalidation_reason"] == "The table is back"
    assert agent.start().fails("sql", MISSING, query=WRONG)["recovery"]
    teach(agent, times=2)
    assert agent.api.get(f"/v1/lessons/{warning(agent)['id']}")["supporting_runs"] == 2


def test_an_invalidation_outlasts_rules_that_learn_nothing(agent, catch_up):
    with other_rules(other_keys):
        teach(agent, times=4)
    invalidate(agent, lessons(agent, kind="dead_end")[0])
    with other_rules(lambda vote: []), pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "VERSION", "silent")
        assert catch_up() == 4

    assert catch_up() == 4
    assert warning(agent) is None


def test_what_was_erased_or_withdrawn_is_not_learned_again(agent, instance, access, store, catch_up):
    with other_rules(other_keys):
        erased = agent.start()
        erased.fails("sql", 'ERROR: relation "salaries" does not exist', query="SELECT * FROM salaries")
        erased.finish()
        withdrawn = teach(agent).read()["experience_id"]
    agent.api.post(f"/v1/experiences/{withdrawn}/invalidate", {"reason": "A drill"})
    erase = partial(erase_run, access=access, run_id=UUID(erased.id), reason=None)
    instance.maintenance.transaction(partial(erase, first_interval=instance.services.memory.probe_after))

    catch_up()

    assert lessons(agent, state="active") == []
    assert "salaries" not in text_of(store, access.workspace_id)


def test_held_advice_reaches_nobody_until_approved_and_stays_approved(agent, services, access, catch_up):
    held = claiming("recovery", held="fetches_and_runs")
    with other_rules(lambda vote: held(*other_keys(vote))):
        teach(agent)
        [lesson, *_] = lessons(agent, state="held")
        agent.api.post(f"/v1/memories/{lesson['id']}/approve", {})
    assert lesson["held_reason"] == "fetches_and_runs" and lessons(agent, state="held") == []

    with other_rules(held), pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "VERSION", "newer")
        catch_up()
        unapproved = agent.elsewhere(environment="production")
        teach(unapproved, times=2)

    assert agent.start().fails("sql", MISSING, query=WRONG)["recovery"]
    run = unapproved.start()
    assert "recovery" not in [entry["kind"] for entry in run.opening["lessons"]]
    assert run.check("sql", query=WRONG)["lesson"]["instead"] == []
    assert run.fails("sql", MISSING, query=WRONG)["recovery"] is None


def test_the_same_rules_change_nothing_and_count_no_probe(agent, api, store, access):
    teach(agent, times=3, revision="1")
    see_it_work(agent)
    teach(agent, times=3, revision="2")
    store.sql(
        "UPDATE hark.lessons SET next_probe_at = now() WHERE workspace_id = %s AND next_probe_at IS NOT NULL",
        access.workspace_id,
    )
    before = [lessons(agent), api.get("/v1/runs"), api.get("/v1/experiences")]

    assert api.post("/v1/relearn").items() >= {"rules_version": str(learning.VERSION), "runs_left": 0}.items()

    assert [lessons(agent), api.get("/v1/runs"), api.get("/v1/experiences")] == before
    assert any(lesson["state"] == "active" for lesson in before[0])


def test_steps_are_read_again_and_stay_as_they_were(agent, catch_up, monkeypatch):
    read_step = learning.read_step
    with other_rules(other_keys), monkeypatch.context() as patch:
        patch.setattr(learning, "read_step", lambda call, result: read_step(call, replace(result, output="")))
        run = agent.start()
        run.step("bash", {"command": "pytest | tail"}, ok=True, output="bash: pytest: command not found")
        run.finish()
    assert run.read()["metrics"]["failures"] == 0

    catch_up()

    [step] = run.read()["steps"]
    assert step["ok"] and step["failure_kind"] == "missing" and run.read()["metrics"]["failures"] == 1


def test_it_resumes_and_shares_the_work_while_runs_go_on(agent, services, access, store):
    with other_rules(other_keys):
        teach(agent, times=9)
    work = partial(relearn, services.memory, access.workspace_id)

    assert work(seconds=0) == 1
    request_relearning(services.database, access.workspace_id)
    assert runs_left(services.database, access.workspace_id) == 8
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work) for _ in range(2)]
        teach(agent, times=3)

    assert 8 <= sum(worker.result() for worker in workers) <= 11
    assert {lesson["supporting_runs"] for lesson in lessons(agent, state="active")} == {12}
    assert broken_rules(store, access.workspace_id) == []


def test_a_run_that_the_rules_cannot_read_stops_no_other(agent, services, access, monkeypatch):
    with other_rules(other_keys):
        agent.start().finish()
        teach(agent, times=4)
    derive = learning.derive
    monkeypatch.setattr(learning, "derive", lambda steps, *more: steps[0] and derive(steps, *more))

    assert relearn(services.memory, access.workspace_id) == 5
    monkeypatch.undo()
    assert warning(agent)


def test_upkeep_and_the_command_do_it_and_only_an_admin_may_ask(own_store, make_instance):
    instance = make_instance(store=own_store)
    agent = Agent(Client(instance.api, instance.key))
    with other_rules(other_keys):
        teach(agent, times=2)
    assert agent.api.get("/v1/relearn")["runs_left"] == 2

    assert [instance.services.upkeep.run()["runs_relearned"] for _ in range(2)] == [2, 0]
    assert warning(agent)
    assert hark_json("relearn", **own_store.environ)["runs"] == 3
    assert Client.in_new_workspace(instance, Role.WRITE).send("POST", "/v1/relearn").status == 403
