"""Provenance, invalidation, erasure, export, relearning and the holdout cover recipes and facts."""

import io
from uuid import UUID, uuid4

from hark.domain.access import Access
from hark.learning.knowhow import recipes
from hark.memory.governance.erasure import erase_run
from hark.memory.governance.exports import export, restore
from hark.memory.relearning import relearn, request_relearning
from tests.knowhow.runs import missing, report, texts
from tests.support.clients import Agent, Client

FACT = "The suite is called zanzibar here."


def taught(agent):
    return report(agent, missing("pytest"), "make test-zanzibar", learned=[FACT])


def known(agent):
    return texts(agent, "recipes") + texts(agent, "facts")


def test_a_run_records_what_it_was_told_and_where_that_came_from(agent):
    source = taught(agent)
    uses = {use["memory_kind"]: use for use in agent.start().read()["uses"]}
    assert [uses[kind]["source_run_id"] for kind in ("recipe", "fact")] == [source.id] * 2
    assert FACT in uses["fact"]["text"]


def test_invalidating_a_runs_experience_takes_back_its_know_how(agent):
    source = taught(agent)
    agent.api.post(f"/v1/experiences/{source.finished['experience_id']}/invalidate", {"reason": "A bad run"})
    assert known(agent) == []
    assert agent.api.send("POST", f"/v1/runs/{source.id}/facts", {"text": "More."}).status == 409


def test_what_a_person_invalidated_stays_so_through_new_runs_and_new_rules(
    agent, access, services, monkeypatch
):
    taught(agent)
    recalled = agent.recall("x")
    for entry in (*recalled["recipes"], *recalled["facts"]):
        agent.api.post(f"/v1/memories/{entry['id']}/invalidate", {"reason": "Wrong"})
    taught(agent)
    report(agent, missing("ruff"), "make lint")
    assert known(agent) == ["Lint: `make lint`"]

    monkeypatch.setattr(recipes, "short_hash", lambda *parts: "new rule " + " ".join(parts))
    request_relearning(services.database, access.workspace_id)
    relearn(services.memory, access.workspace_id)
    assert known(agent) == ["Lint: `make lint`"]


def test_erasing_a_run_leaves_no_word_of_its_know_how(make_instance, own_store):
    instance = make_instance(own_store)
    agent = Agent(Client.in_new_workspace(instance))
    source = taught(agent)
    assert "zanzibar" in agent.start().opening["brief"]

    access, memory = instance.services.keys.authenticate(agent.api.key), instance.services.memory
    instance.maintenance.transaction(
        lambda tx: erase_run(tx, access, UUID(source.id), None, memory.probe_after)
    )

    assert "zanzibar" not in own_store.everything()


def test_an_export_carries_know_how(agent, access, instance):
    taught(agent)
    file, other = io.StringIO(), Access(instance.services.keys.workspace(f"test-{uuid4()}"))
    export(instance.maintenance, access.workspace_id, file)
    restore(instance.maintenance, other.workspace_id, file.getvalue().splitlines)

    moved = Agent(Client(instance.api, instance.services.keys.create(other)["key"]))
    assert known(moved) == known(agent) != []


def test_a_run_that_is_held_out_gets_no_know_how(agent):
    report(agent, "make test", learned=["The file ci/matrix.yml is generated."])
    agent.api.post("/v1/holdout", {"scope": agent.scope, "share": 1})
    run = agent.start()
    assert run.opening["facts"] == []
    assert run.works("bash", command="cat ci/matrix.yml")["reminder"] is None
    assert {use["effect"] for use in run.read()["uses"]} == {"held_out"}


def test_impact_counts_the_calls_that_following_a_recipe_saved(agent):
    report(agent, missing("pytest"), missing("tox"), "cat Makefile", "make test")
    report(agent, "make test")
    report(agent, "cat Makefile", "make test")
    report(agent, "ls")
    saved = agent.api.get("/v1/impact", **agent.scope)["know_how"]
    assert saved == {"runs": 2, "recipes": 1, "facts": 0, "calls_saved": 3 + 2}
