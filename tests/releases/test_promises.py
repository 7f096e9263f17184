"""What was released keeps working, and what a release stored keeps opening."""

from pathlib import Path
from uuid import uuid4

import pytest

from hark.domain.access import Access
from hark.memory.governance.exports import restore
from hark.memory.governance.verification import verify
from hark.memory.relearning import relearn
from hark.store.migrate import migrate
from tests.releases.record import KEY
from tests.releases.shapes import printed_shapes
from tests.releases.surface import surface
from tests.support.clients import Agent, Client
from tests.support.stores import new_store

FOLDER = Path(__file__).parent
FORMATS = pytest.mark.parametrize("folder", sorted(FOLDER.glob("format*")), ids=lambda folder: folder.name)


def released(name):
    return set((FOLDER / name).read_text().splitlines())


def test_all_that_was_released_is_still_there_and_needs_nothing_more():
    then, now = released("surface.txt"), surface()
    assert sorted(line for line in then - now if " requires " not in line) == []
    assert sorted(line for line in now - then if line.partition(" requires ")[0] in then) == []


@pytest.mark.slow
def test_json_output_and_mcp_results_keep_their_fields():
    then, now = _types_by_place(released("shapes.txt")), _types_by_place(printed_shapes())
    broken = []
    for place, types in then.items():
        if place in now:
            seen, known = now[place] - {"NoneType"}, types - {"NoneType"}
            is_kept = not known or seen <= known
        else:
            # What is inside an empty list or a null cannot be seen this time.
            owner, is_field, _ = place.rpartition(".")
            is_kept = place.endswith("[]") or (is_field and "dict" not in now.get(owner, ()))
        broken += [] if is_kept else [place]
    assert sorted(broken) == []


def _types_by_place(lines):
    types = {}
    for line in lines:
        place, _, kind = line.rpartition(": ")
        types.setdefault(place, set()).add(kind)
    return types


def assert_whole(instance, key, folder):
    workspace_id = instance.services.keys.authenticate(key).workspace_id
    found = verify(instance.maintenance, workspace_id, (folder / "digest.txt").read_text().strip())
    assert (found.problems, found.runs, found.steps) == ([], 5, 15)

    agent = Agent(Client(instance.api, key))
    runs = [agent.api.get(f"/v1/runs/{run['id']}") for run in agent.api.get("/v1/runs")["items"]]
    assert runs[0]["report"]["error_codes"] == ["42501"]
    assert len(agent.api.get("/v1/experiences", state="invalidated")["items"]) == 1

    # As upkeep does after an upgrade. No step changes, and every id that a client may hold still answers.
    held = [lesson["id"] for lesson in agent.api.get("/v1/lessons")["items"]]
    assert relearn(instance.services.memory, workspace_id) == 5
    assert verify(instance.maintenance, workspace_id, found.digest).problems == []
    assert held and all(agent.api.get(f"/v1/lessons/{lesson_id}") for lesson_id in held)

    # Stored vectors still match the ones that today's code computes.
    assert agent.recall("Run the tests")["experiences"][0]["similarity"] > 0.98
    instance.services.database.run(
        lambda session: session.connection.execute(
            "UPDATE hark.lessons SET next_probe_at = now() + INTERVAL '1 day' WHERE workspace_id = %s",
            [workspace_id],
        )
    )
    run = agent.start()
    assert "Ask the data team" in run.opening["brief"]
    assert run.check("read", path="list.txt")["verdict"] == "avoid"
    [query] = run.check("sql", query="SELECT id FROM countries")["lesson"]["instead"]
    [command] = run.check("bash", command="pytest other")["lesson"]["instead"]
    assert query["arguments"] == {"query": "SELECT id FROM country_list"}
    assert command["arguments"] == {"command": "bin/test other"}
    run.works("Write", file_path="other.py", content="import yaml")
    for command in ("python other.py", "sqlite3 a.db 'SELECT id FROM users'", "kubectl get secrets -o yaml"):
        assert run.check("bash", command=command)["verdict"] == "avoid"


@FORMATS
def test_a_released_export_opens(instance, folder):
    access = Access(instance.services.keys.workspace(f"test-{uuid4()}"))
    restore(instance.maintenance, access.workspace_id, (folder / "export.jsonl").read_text().splitlines)
    assert_whole(instance, instance.services.keys.create(access)["key"], folder)


@FORMATS
@pytest.mark.postgres_only
def test_a_released_database_opens(admin_url, make_instance, folder):
    with new_store(admin_url, migrated=False) as store:
        store.sql((folder / "store.sql").read_text())
        migrate(store.maintenance_url, store.runtime_role, regrant=True)
        instance = make_instance(store=store)
        assert_whole(instance, KEY, folder)
