"""A workflow as a tool."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hark.hosted.runs import investigations as worker
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.hosted.workflows import WorkflowCatalog
from hark.hosted.workflows.modules import load_function
from hark.settings import bundled
from tests.hosted.test_workers import Killed
from tests.support.waiting import eventually
from tests.workflows.authoring import SKILL

LEAF = """
[tools.ask]
description = "Ask."
http = "{method} /ask"
query = {{ task = "{{task}}" }}
private = true
parameters.task = {{ type = "text" }}
side_by_side = true
[[procedure.steps]]
id = "asked"
tool = "ask"
arguments = {{ task = "{{task.text}}" }}
[[procedure.findings]]
kind = "answered"
when = "asked.ok"
summary = "It answered {{task.text}}."
"""


def handing_on(workflow, *tasks):
    steps = (
        f'[[procedure.steps]]\nid = "s{n}"\ntool = "hand"\n'
        f'arguments = {{ task = "{task}" }}\noptional = true\n'
        for n, task in enumerate(tasks)
    )
    return f'[tools.hand]\ndescription = "Hand on."\nworkflow = "{workflow}"\n' + "".join(steps)


@pytest.fixture
def family(tmp_path, services, access, web):
    """Workflows whose leaf asks a loopback server, which only the parent has as its target."""
    folder, dispatched = tmp_path / "family", []
    catalog = WorkflowCatalog([folder], {"PARENT_URL": web.url}.get)
    hosts = replace(services.investigations, catalog=catalog, dispatch=lambda _, run: dispatched.append(run))

    def write(name, tables):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "SKILL.md").write_text(SKILL)
        head = f'format = 1\nname = "{name}"\ndescription = "A test."\n[environments.live]\n'
        (folder / name / "workflow.toml").write_text(f'{head}target = "{name.upper()}_URL"\n{tables}')

    def read(run_id):
        return run_view(services.database, access.workspace_id, run_id)

    def start(**job):
        return hosts.start(access, Job("parent", "live", **job), "Look")

    def work(run_id, **options):
        hosts.work(access.workspace_id, run_id, **options)
        return read(run_id)

    write("leaf", LEAF.format(method="GET"))
    write("parent", handing_on("leaf", "a", "b"))
    return SimpleNamespace(
        write=write,
        read=read,
        start=start,
        work=work,
        hosts=hosts,
        folder=folder,
        dispatched=dispatched,
        asked=lambda: [request.path.rpartition("=")[2] for request in web.requests],
    )


def meeting(parties):
    """A route that answers only once that many requests are open together."""
    barrier = threading.Barrier(parties, timeout=120)
    return lambda _: (200, {}, str(barrier.wait()).encode())


def lapse(store, access):
    store.sql(
        "UPDATE hark.runs SET leased_until = leased_until - INTERVAL '1 hour', "
        "active_at = active_at - INTERVAL '1 hour' WHERE workspace_id = %s",
        access.workspace_id,
    )


def test_independent_steps_run_side_by_side_as_runs_of_their_own(family, web):
    web.routes["/ask"] = meeting(2)
    parent = family.work(family.start())
    answers = [json.loads(step["output"]) for step in parent["steps"]]
    assert [answer["summary"] for answer in answers] == ["It answered a.", "It answered b."]
    assert {answer["run_id"] for answer in answers} == {str(child["id"]) for child in parent["children"]}
    for child in map(family.read, (child["id"] for child in parent["children"])):
        assert (child["parent_run_id"], child["scope"]["workflow"]) == (parent["id"], "leaf")
        assert child["experience_id"] and child["job"]["seconds"] < 120


def test_a_step_that_reads_another_waits_for_it_and_holds_up_no_other(family, web):
    family.write("parent", handing_on("leaf", "a", "{s0.data.workflow}", "c"))
    meet = meeting(2)
    web.routes["/ask"] = lambda request: (200, {}, b"ok") if "leaf" in request.path else meet(request)
    assert family.work(family.start())["metrics"]["failures"] == 0
    assert family.asked()[2:] == ["leaf"]


def test_other_tools_run_side_by_side_where_they_say_so(family, web):
    second = '[[procedure.steps]]\nid = "other"\ntool = "ask"\narguments = { task = "b" }\n'
    family.write("parent", LEAF.format(method="GET") + second)
    web.routes["/ask"] = meeting(2)
    assert [step["ok"] for step in family.work(family.start())["steps"]] == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("survived", range(1, 12))
def test_a_kill_at_any_point_repeats_no_call_of_a_child(family, store, access, monkeypatch, survived):
    family.write("parent", "[limits]\nat_once = 1\n" + handing_on("leaf", "a", "b"))
    real, begun = worker.advance, []

    def mortal(*arguments):
        finished = real(*arguments)
        begun.append(finished)
        if len(begun) == survived:
            raise Killed
        return finished

    run_id = family.start()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(worker, "advance", mortal)
        family.work(run_id)
    lapse(store, access)
    family.hosts.resume_orphans(limit=1_000)
    children = {child["id"] for child in family.read(run_id)["children"]}
    assert run_id in family.dispatched and not children & set(family.dispatched)

    parent = family.work(run_id)
    assert (parent["status"], len(parent["children"]), family.asked()) == ("succeeded", 2, ["a", "b"])


def test_workers_with_little_time_hand_the_whole_tree_on(family, monkeypatch):
    monkeypatch.setattr(worker.Shift, "is_over", True)
    run_id = family.start()
    while (parent := family.work(run_id))["status"] == "running":
        assert set(family.dispatched) == {run_id}
    assert (parent["metrics"]["failures"], sorted(family.asked())) == (0, ["a", "b"])
    assert len(family.dispatched) > 4


def test_children_are_cancelled_with_their_parent(family, web, access):
    released = threading.Event()
    web.routes["/ask"] = lambda _: (200, {}, str(released.wait(120)).encode())
    run_id = family.start()
    working = threading.Thread(target=family.work, args=[run_id])
    working.start()
    eventually(lambda: len(web.requests) == 2)
    family.hosts.cancel(access, run_id)
    working.join()
    released.set()
    children = [family.read(child["id"]) for child in family.read(run_id)["children"]]
    assert [(run["status"], run["report"]["error_codes"]) for run in children] == [
        ("cancelled", ["cancelled"])
    ] * 2


def test_a_child_that_outlives_its_parent_is_cancelled_and_not_run(family, store, access, monkeypatch):
    monkeypatch.setattr(worker.Shift, "is_over", True)
    run_id = family.start()
    family.work(run_id)
    child = family.work(run_id)["children"][0]["id"]
    family.hosts.memory.finish(access, run_id, "cancelled", epoch=family.read(run_id)["epoch"])
    lapse(store, access)
    family.hosts.resume_orphans(limit=1_000)
    assert child in family.dispatched
    assert (family.work(child)["status"], family.asked()) == ("cancelled", [])


@pytest.mark.parametrize(("writes", "made"), [("refuse", 0), ("simulate", 0), ("allow", 2)])
def test_a_child_has_its_parent_s_right_to_write(family, writes, made):
    family.write("leaf", LEAF.format(method="POST"))
    family.work(family.start(writes=writes))
    assert len(family.asked()) == made


def test_depth_is_bounded(family):
    family.write("parent", handing_on("parent", "again"))
    children = family.work(family.start())["children"]
    assert len(children) == 2
    assert [call["why"] for call in family.read(children[1]["id"])["report"]["skipped"]] == ["too_deep"]


def test_fan_out_is_bounded(family):
    family.write("parent", handing_on("leaf", *"abcdefghij"))
    parent = family.work(family.start())
    assert sorted(family.asked()) == list("abcdefgh")
    assert [call["why"] for call in parent["report"]["skipped"]] == ["too_many_children"] * 2


def test_a_workflow_that_is_not_installed_is_named_and_makes_no_dead_end(family, hark):
    family.write("parent", handing_on("absent", "a"))
    for _ in range(3):
        assert "There is no workflow 'absent'" in family.work(family.start())["steps"][0]["output"]
    said = hark("workflow", "check", family.folder / "parent", "--offline", status=1).output
    assert "tools.hand" in said and "There is no workflow 'absent'" in said


@pytest.mark.slow
def test_database_triage_ranks_a_lock_above_a_query_and_cites_both(investigate, postgres):
    stage = load_function(bundled("workflows") / "database-triage", "", "stage.py:busy_shop")
    with contextmanager(stage)(postgres.superuser_url) as url:
        cold, warm = (
            investigate("The database is slow.", workflow="database-triage", target=url) for _ in range(2)
        )
    assert [(each["kind"], each["subject"]["workflow"], each["steps"]) for each in warm.findings] == [
        ("idle_in_transaction", "lock-contention", [1]),
        ("missing_index", "query-regression", [2]),
    ]
    assert cold.diagnosis.startswith("1. From lock-contention") and "CREATE INDEX" in cold.diagnosis
    assert all(str(child["id"]) in cold.diagnosis for child in cold.view["children"])


def test_a_child_starts_only_where_the_key_of_its_parent_could(family):
    refused = family.work(family.start(environments=["elsewhere"]))
    assert refused["children"] == []
    assert "does not open the environment live" in refused["steps"][0]["output"]
    assert len(family.work(family.start(environments=["live"]))["children"]) == 2


def test_a_key_sees_only_the_children_in_its_environments(api, agent):
    parent = agent.start().read()
    for place in (parent["scope"]["environment"], "elsewhere"):
        agent.elsewhere(environment=place).start(f"Help in {place}", parent_run_id=parent["id"])
    terms = {"name": "narrow", "role": "read", "environments": [parent["scope"]["environment"]]}
    narrow = api.with_key(api.post("/v1/keys", terms)["key"])
    assert [len(each.get(f"/v1/runs/{parent['id']}")["children"]) for each in (api, narrow)] == [2, 1]
