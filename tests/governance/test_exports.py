import io
from uuid import uuid4

import pytest

from hark.domain.access import Access
from hark.domain.errors import BadInput, Conflict
from hark.memory.governance.exports import export, exported_workspace, restore
from hark.memory.governance.verification import verify
from hark.store.transfer import TABLES
from tests.support.clients import Agent, Client


def exported(instance, access):
    file = io.StringIO()
    export(instance.maintenance, access.workspace_id, file)
    return file.getvalue().splitlines()


def new_workspace(instance):
    return Access(instance.services.keys.workspace(f"test-{uuid4()}"))


def test_a_workspace_moves_whole_to_another_database(
    instance, access, agent, history, make_instance, own_store
):
    lesson = agent.api.get("/v1/lessons", kind="recovery")["items"][0]
    agent.api.post(f"/v1/lessons/{lesson['id']}/invalidate", {"reason": "Out of date"})
    lines, kept = exported(instance, access), verify(instance.maintenance, access.workspace_id).digest
    there = make_instance(store=own_store)
    arrived = new_workspace(there)

    counts = [restore(there.maintenance, arrived.workspace_id, lambda: lines) for _ in range(2)]

    assert counts == [
        {"runs": 2, "steps": 5, "failures": 3, "known_runs": 0},
        {"runs": 0, "steps": 0, "failures": 0, "known_runs": 2},
    ]
    assert exported(there, arrived)[1:] == lines[1:]
    assert verify(there.maintenance, arrived.workspace_id, kept).problems == []
    moved = Agent(Client(there.api, there.services.keys.create(arrived)["key"]))
    assert moved.recall("List the countries") == agent.recall("List the countries")
    assert moved.api.get(f"/v1/runs/{history.reached.id}") == history.reached.read()

    run = moved.start()
    warned = run.check("sql", **history.failing)["lesson"]["id"]
    run.fails("sql", 'ERROR: relation "countries" does not exist', **history.failing)
    run.finish()
    assert moved.api.get(f"/v1/lessons/{warned}")["supporting_runs"] == 3


def test_the_format_leaves_out_nothing_by_accident(store):
    stored = store.sql(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'hark'"
    )
    per_workspace = {table for table, column in stored if column == "workspace_id"}
    listed = {(table.name, column) for table in TABLES for column in [*table.columns, "workspace_id"]}

    left_out = per_workspace - {table.name for table in TABLES}
    unlisted = {(table, column) for table, column in stored if table in per_workspace - left_out} - listed

    assert left_out == {"api_keys", "shelves", "demo_runs", "model_spending", "model_reservations"}
    assert unlisted == {("runs", "leased_until")}


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda lines: lines[:-1], "cut off"),
        (lambda lines: lines[:5] + lines[6:], "checksum"),
        (lambda lines: [line.replace("countries", "counties") for line in lines], "checksum"),
        (lambda lines: [*lines[:4], lines[4][:30]], "line 5"),
        (lambda lines: ['{"hark_export": 3, "workspace": "x"}', *lines[1:]], "Upgrade Hark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_export_is_refused_before_anything_is_loaded(instance, access, history, damage, named):
    lines = damage(exported(instance, access))
    with pytest.raises(BadInput, match=named):
        exported_workspace(lambda: lines)


def test_an_export_is_not_merged_into_other_runs(instance, access, history):
    other = new_workspace(instance)
    Agent(Client(instance.api, instance.services.keys.create(other)["key"])).start()
    lines = exported(instance, access)
    with pytest.raises(Conflict, match="--workspace"):
        restore(instance.maintenance, other.workspace_id, lambda: lines)
