from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from hark.domain.errors import BadInput, SetupError
from hark.memory.governance.erasure import erase_run
from hark.memory.governance.policies import Policy
from hark.memory.governance.verification import verify


def erase(database, access, run):
    database.transaction(lambda tx: erase_run(tx, access, UUID(run.id), "On request", timedelta(days=1)))


@pytest.mark.parametrize("invalidated_first", [False, True])
def test_nothing_of_an_erased_run_is_left_and_the_chain_still_verifies(
    instance, access, agent, store, history, invalidated_first
):
    kept = verify(instance.maintenance, access.workspace_id).digest
    for lesson in agent.api.get("/v1/lessons")["items"] if invalidated_first else ():
        agent.api.post(f"/v1/lessons/{lesson['id']}/invalidate", {"reason": "Out of date"})

    erase(instance.maintenance, access, history.source)

    assert history.mark not in store.everything()
    assert store.sql("SELECT embedding FROM hark.experiences WHERE run_id = %s", history.source.id) == [
        (None,)
    ]
    found = verify(instance.maintenance, access.workspace_id, kept)
    assert (found.problems, found.erased_runs, found.steps) == ([], 1, 5)
    tombstone = history.source.read()
    assert tombstone["erased_at"] and [step["erased"] for step in tombstone["steps"]] == [True] * 4
    assert history.experience_id in [use["memory_id"] for use in history.reached.read()["uses"]]
    assert agent.api.get("/v1/audit")["items"][0]["reason"] == "On request"


def test_a_lesson_stands_on_what_other_runs_showed(instance, access, agent, history):
    erase(instance.maintenance, access, history.source)

    run = agent.start()
    assert run.check("read", path=f"{history.mark}.txt")["verdict"] == "go"
    warning = run.check("sql", **history.failing)["lesson"]
    assert warning["instead"] == []
    assert agent.api.get(f"/v1/lessons/{warning['id']}")["source_run_id"] == history.reached.id


def test_a_run_under_way_takes_no_step_after_it_is_erased(instance, access, agent):
    run = agent.start()
    erase(instance.maintenance, access, run)
    assert agent.api.send("POST", f"/v1/runs/{run.id}/steps", {"tool": "x", "ok": True}).status == 409


def test_the_runtime_role_cannot_erase(services, access, history):
    with pytest.raises(SetupError, match="HARK_MAINTENANCE_DATABASE_URL"):
        erase(services.database, access, history.source)
    assert history.source.read()["erased_at"] is None


@pytest.mark.parametrize("action", ["invalidate", "erase"])
@pytest.mark.parametrize(
    ("conditions", "covered"),
    [
        ({"older_than_days": 30}, ["old"]),
        ({"environment": "retired"}, ["elsewhere"]),
        ({"skill_digest": "v1"}, ["old", "elsewhere"]),
        ({"superseded_skill": True}, ["old"]),
        ({"skill_digest": "v1", "environment": "staging"}, ["old"]),
    ],
    ids=str,
)
def test_the_schedule_applies_a_policy_to_the_runs_that_meet_it(
    instance, access, agent, action, conditions, covered
):
    runs = {
        "old": agent.start(skill_digest="v1"),
        "elsewhere": agent.elsewhere(environment="retired").start(skill_digest="v1"),
        "new": agent.start(skill_digest="v2"),
    }
    ended = {"old": (datetime.now(UTC) - timedelta(days=31)).isoformat()}
    experiences = {name: run.finish(at=ended.get(name)) for name, run in runs.items()}
    policy = Policy(action, **conditions)
    instance.maintenance.execute("add_policy", workspace_id=access.workspace_id, id=policy.id, **vars(policy))

    instance.services.upkeep.run()

    states = {name: agent.api.get(f"/v1/experiences/{found}")["state"] for name, found in experiences.items()}
    assert [name for name, state in states.items() if state == "invalidated"] == covered
    assert [name for name, run in runs.items() if run.read()["erased_at"]] == (
        covered if action == "erase" else []
    )


def test_a_policy_needs_a_condition():
    with pytest.raises(BadInput, match="--older-than"):
        Policy("erase")
