"""Where and for whom memory applies: machines, users and aliases."""

from uuid import UUID, uuid4

import pytest

from hark.domain.runs import Scope
from hark.formats.repositories import machine_name
from hark.memory.governance.policies import Policy, runs_covered
from tests.faults.invariants import broken_rules
from tests.memory.teaching import DENIED, MISSING, WRONG, claiming, other_rules, see_it_work, teach, warning
from tests.support.clients import SCOPE
from tests.support.commands import hark

TASK = "Count last month's invoices"
ALIASES = {"aliases": [SCOPE]}


@pytest.fixture
def local_lack():
    with other_rules(claiming("dead_end", local=True)):
        yield


def briefed_dead_ends(agent, **asker):
    return [entry for entry in agent.recall(TASK, **asker)["lessons"] if entry["kind"] == "dead_end"]


def test_what_one_machine_lacks_is_said_to_it_until_a_second_agrees(agent, local_lack):
    teach(agent, times=4, machine="ci")
    assert warning(agent, machine="ci") and briefed_dead_ends(agent, machine="ci")
    assert not warning(agent, machine="laptop") and not briefed_dead_ends(agent, machine="laptop")

    teach(agent, machine="desktop")
    assert warning(agent, machine="laptop")


def test_a_success_counts_for_its_own_machine(agent, local_lack):
    teach(agent, times=4, machine="ci")
    see_it_work(agent, machine="laptop")
    teach(agent, times=2, machine="desktop")
    assert [bool(warning(agent, machine=name)) for name in ("ci", "desktop", "laptop")] == [True, True, False]

    see_it_work(agent, machine="ci")
    assert not warning(agent, machine="ci")


def test_a_denial_holds_for_its_users_alone(agent):
    for user in ("ann", "bo"):
        teach(agent, DENIED, cure=False, times=2, user=user)
    see_it_work(agent, user="admin")

    warned = {user: bool(warning(agent, user=user)) for user in ("ann", "bo", "admin", "cy", None)}
    assert warned == {"ann": True, "bo": True, "admin": False, "cy": False, None: False}
    assert briefed_dead_ends(agent, user="ann") and not briefed_dead_ends(agent, user="cy")


def test_what_a_run_did_for_a_user_is_in_no_other_users_brief(agent, store, access):
    private = teach(agent, times=4, user="ann")

    assert agent.recall(TASK, user="ann")["experiences"][0]["source_run_id"] == private.id
    assert agent.recall(TASK, user="bo", explain=True)["misses"] == []
    assert agent.recall(TASK, user="bo")["brief"] == agent.recall(TASK)["brief"] == ""
    # Advice on their own call tells them nothing of another's work.
    assert agent.start(user="bo").fails("sql", MISSING, query=WRONG)["recovery"]

    shared = teach(agent)
    recalled = {user: agent.recall(TASK, user=user)["experiences"] for user in ("ann", "bo")}
    assert {entry["source_run_id"] for entry in recalled["ann"]} == {private.id, shared.id}
    assert [entry["source_run_id"] for entry in recalled["bo"]] == [shared.id]
    agent.api.post(f"/v1/experiences/{private.read()['experience_id']}/invalidate", {"reason": "Wrong"})
    assert broken_rules(store, access.workspace_id) == []


def test_a_start_keeps_its_origin_and_a_retry_may_add_one(agent, store, access):
    origin = {"machine": "ci", "user": "ann", "parent_run_id": str(uuid4()), "conversation": "c1"}
    run = agent.start(**origin)
    assert origin.items() <= run.read().items()
    body = {"scope": SCOPE, "task": TASK, "id": run.id, **origin}
    assert agent.api.post("/v1/runs", body | {"conversation": "c2"}) == run.opening
    assert agent.api.send("POST", "/v1/runs", body | {"user": "bo"}).status == 409

    plain = agent.start()
    assert agent.start(id=plain.id, machine="ci", **ALIASES).opening == plain.opening
    store.sql("UPDATE hark.runs SET end_user = 'bo' WHERE id = %s", run.id)
    assert "was altered" in broken_rules(store, access.workspace_id)[0]


@pytest.fixture
def shared(agent):
    return agent.elsewhere(skill="coding-agent")


def test_an_alias_brings_its_lessons_experiences_and_notes(agent, shared):
    teach(agent, times=4)
    agent.api.post("/v1/notes", {"scope": SCOPE, "text": "Ask the data team"})

    assert shared.recall(TASK)["brief"] == ""
    assert shared.recall(TASK, **ALIASES) == agent.recall(TASK)
    assert warning(shared, **ALIASES)["instead"] and not warning(shared)


def test_a_scopes_own_findings_overrule_its_alias_and_leave_it_as_it_was(agent, shared):
    teach(agent, times=4)

    see_it_work(shared, **ALIASES)

    assert not warning(shared, **ALIASES) and not briefed_dead_ends(shared, **ALIASES)
    assert warning(agent)


def test_an_alias_holdout_and_policies_reach_only_the_runs_that_name_it(agent, services, access):
    team = agent.elsewhere(environment="team")
    agent.api.post("/v1/holdout", {"scope": SCOPE, "share": 0.5})
    named, other = team.start(**ALIASES), team.start()
    for run in (named, other):
        run.finish()

    assert {team.start(**ALIASES).opening["held_out"] for _ in range(30)} == {True, False}
    assert not any(team.start().opening["held_out"] for _ in range(10))
    policy = Policy("erase", environment=Scope(**SCOPE).environment)
    assert [row["id"] for row in runs_covered(services.database, access.workspace_id, policy)] == [
        UUID(named.id)
    ]


def test_an_import_completes_the_run_that_its_alias_holds(agent, shared):
    run = agent.start()
    run.step("sql", {}, ok=True, id="one")
    run.finish()
    steps = [{"tool": "sql", "ok": True, "id": name} for name in ("one", "two")]

    line = {"id": run.id, "scope": shared.scope, "task": TASK, "steps": steps, "partial": True, **ALIASES}
    assert agent.api.post("/v1/imports", {"runs": [line]})["results"][0]["status"] == "grown"
    assert (run.read()["scope"], len(run.read()["steps"])) == (SCOPE, 2)


def test_markdown_for_agents_leaves_out_what_is_a_users_or_another_machines(
    agent, key, server_url, local_lack
):
    places = {"ann": {"user": "ann"}, "far": {"machine": "another"}, "near": {"machine": machine_name()}}
    for name, origin in places.items():
        teach(agent.elsewhere(environment=f"place-{name}"), cure=False, times=2, **origin)

    markdown = hark("lessons", "--markdown", HARK_URL=server_url, HARK_API_KEY=key).stdout

    assert "countries" in markdown and "place-ann" not in markdown and "place-far" not in markdown
    assert "place-far" in hark("lessons", HARK_URL=server_url, HARK_API_KEY=key).stdout
