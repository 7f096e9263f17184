"""One memory for one thing known: its figures, its invalidation, and the way back."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from hark.memory.relearning import relearn, request_relearning
from tests.governance.deciding import FACT, decide, memories, only, taught
from tests.knowhow.runs import report, sql, texts
from tests.memory.teaching import WRONG, other_rules, see_it_work, teach, warning


def no_table(query, table):
    return sql(query, f"Error 1146 (42S02): Table 'world.{table}' doesn't exist", False)


def test_every_wording_of_a_mistake_is_one_memory_whose_figures_count_the_runs(agent):
    report(
        agent,
        no_table("SELECT * FROM cars", "cars"),
        no_table("DESCRIBE cars", "cars"),
        sql("SELECT * FROM car"),
    )
    report(agent, no_table("SELECT count(*) FROM Cars", "Cars"), sql("SELECT count(*) FROM car"))
    memory = only(agent, kind="lesson")
    assert (memory["calls"], memory["runs"]) == (3, 2)
    assert "cars" in memory["lesson"]["problem"].lower() and "`car`" in memory["lesson"]["advice"]
    assert len(memory["lesson"]["lesson_ids"]) > 1
    details = [agent.api.get(f"/v1/memories/{each}") for each in memory["lesson"]["lesson_ids"]]
    assert {(each["id"], len(each["evidence"])) for each in details} == {(memory["id"], 2)}

    gone = decide(agent, memory, "invalidate")
    assert (gone["id"], gone["state"], gone["calls"], gone["also"]) == (memory["id"], "invalidated", 3, [])
    run = agent.start()
    assert run.opening["lessons"] == []
    assert [run.check("sql", query=query)["lesson"] for query in ("DESCRIBE cars", "SELECT * FROM cars")] == [
        None
    ] * 2


def test_a_wrong_column_beside_a_missing_table_is_a_memory_of_its_own(agent):
    wrong = no_table("SELECT name FROM countries WHERE year_founded > 1950", "countries")
    report(agent, wrong, sql("SELECT name FROM country WHERE indepyear > 1950"))
    [column] = [
        each for each in memories(agent, kind="lesson") if "year_founded" in each["lesson"]["problem"]
    ]
    assert decide(agent, column, "invalidate")["also"] == []
    assert only(agent, kind="lesson", state="active")["calls"] == 1
    assert agent.start().check("sql", query="SELECT code FROM countries")["lesson"]


def test_recipes_and_facts_come_with_their_evidence_and_what_they_did(agent):
    source = taught(agent)
    report(agent, "make test-zanzibar")
    report(agent, ("make test-zanzibar", "make: *** No rule to make target 'test-zanzibar'.  Stop.", False))
    report(agent, "ls")
    recipe = agent.api.get(f"/v1/memories/{only(agent, kind='recipe')['id']}")
    assert (recipe["shown"], recipe["followed"], recipe["succeeded"]) == (3, 2, 1)
    assert [each["stance"] for each in recipe["evidence"]] == ["failed", "worked", "worked"]
    fact = agent.api.get(f"/v1/memories/{only(agent, kind='fact')['id']}")
    assert (fact["text"], fact["author"], fact["evidence"][0]["run_id"]) == (FACT, "key", source.id)


def test_a_lesson_is_followed_by_the_runs_that_do_without_the_mistake(agent):
    teach(agent, times=4)
    agent.start().finish()
    agent.start().finish("failed")
    memory = only(agent, kind="lesson")
    assert (memory["followed"], memory["succeeded"]) == (2, 1)
    assert memory["shown"] > 2


@pytest.mark.parametrize("kind", ["lesson", "recipe", "fact", "note", "experience"])
def test_restore_undoes_an_invalidation_and_the_audit_trail_tells_of_both(agent, kind):
    taught(agent)
    agent.api.post("/v1/notes", {"scope": agent.scope, "text": "Deploys wait for Monday."})
    task = "Fix the rounding of totals"
    before, memory = agent.recall(task), only(agent, kind=kind)
    assert before[f"{kind}s"]
    for _ in range(2):
        decide(agent, memory, "invalidate")
        assert agent.recall(task)[f"{kind}s"] == []
        assert decide(agent, memory, "restore")["state"] == "active"
        assert agent.recall(task) == before
    trail = agent.api.get("/v1/audit")["items"][:4]
    assert [entry["action"] for entry in trail] == [f"{kind}_restored", f"{kind}_invalidated"] * 2
    assert all(
        entry["scope"] == agent.scope and entry["key_name"] == "key" and entry["subject"] for entry in trail
    )


def test_a_dry_run_lists_what_falls_with_an_experience_and_changes_nothing(agent):
    experience = {"id": taught(agent).finished["experience_id"]}
    before = memories(agent)
    also = decide(agent, experience, "invalidate", dry_run=True)["also"]
    assert memories(agent) == before
    assert {each["id"] for each in also} == {each["id"] for each in before}
    assert len(decide(agent, experience, "invalidate")["also"]) == len(also) == 3


def test_a_restored_lesson_takes_in_what_was_learned_meanwhile(agent):
    teach(agent, times=2)
    memory = decide(agent, only(agent, kind="lesson"), "invalidate")
    teach(agent)
    later = only(agent, kind="lesson", state="active")
    assert later["runs"] == 1
    assert decide(agent, memory, "restore")["runs"] == only(agent, kind="lesson")["runs"] == 3
    assert agent.api.get(f"/v1/memories/{later['id']}")["runs"] == 3
    assert warning(agent)


def test_a_lesson_that_was_disproved_meanwhile_does_not_come_back(agent):
    teach(agent, cure=False)
    memory = decide(agent, only(agent, kind="lesson"), "invalidate")
    see_it_work(agent)
    assert not decide(agent, memory, "restore")["in_use"]


def test_restore_works_after_the_rules_have_changed(agent, services, access):
    teach(agent, times=2)
    memory = decide(agent, only(agent, kind="lesson"), "invalidate")
    with other_rules(lambda vote: [replace(vote, key=f"{vote.key}.new")]):
        request_relearning(services.database, access.workspace_id)
        relearn(services.memory, access.workspace_id)
    assert memories(agent, kind="lesson", state="active") == []
    restored = decide(agent, memory, "restore")
    assert (restored["state"], restored["runs"]) == ("active", 2)


def test_a_period_counts_only_its_own_runs(agent):
    long_ago = (datetime.now(UTC) - timedelta(days=40)).isoformat()
    run = agent.start(at=long_ago)
    run.step("sql", {"query": WRONG}, ok=False, output='relation "countries" does not exist', at=long_ago)
    run.finish(at=long_ago)
    assert memories(agent, days=30) == []
    teach(agent)
    assert [only(agent, kind="lesson", **period)["runs"] for period in ({}, {"days": 30})] == [2, 1]


def test_pages_cover_every_memory_once(agent):
    taught(agent)
    agent.api.post("/v1/notes", {"scope": agent.scope, "text": "A note"})
    seen, cursor = [], ""
    while cursor is not None:
        page = agent.api.get("/v1/memories", limit=1, cursor=cursor)
        seen, cursor = seen + page["items"], page["next_cursor"]
    assert seen == memories(agent) and len(seen) == 4


def test_runs_are_found_by_id_and_by_error(agent):
    run = teach(agent)
    agent.start("Another").finish()
    for search in (run.id, run.id[:8], '"COUNTRIES" does not'):
        assert [each["id"] for each in agent.api.get("/v1/runs", search=search)["items"]] == [run.id]


def test_a_blank_reason_and_an_unknown_id_are_refused_in_plain_words(agent):
    path = f"/v1/memories/{uuid4()}/invalidate"
    assert agent.api.send("POST", path, {"reason": " "}).json["message"] == "reason: Give a reason."
    assert agent.api.send("POST", path, {"reason": "x"}).status == 404


def test_notes_say_whether_briefs_have_room_for_them(agent):
    for text in ("Short and old.", "a" * 900, "b" * 900):
        agent.api.post("/v1/notes", {"scope": agent.scope, "text": text})
    newest, middle, oldest = memories(agent, kind="note")
    assert [note["fits"] for note in (newest, middle, oldest)] == [True, False, True]
    assert [newest["text"] in texts(agent, "notes")[0], oldest["text"] in texts(agent, "notes")[1]] == [
        True
    ] * 2
    assert decide(agent, middle, "pin")["fits"]
    assert middle["text"] in texts(agent, "notes")[0]
