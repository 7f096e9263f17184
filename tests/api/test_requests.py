"""Bad input, limits, retries and secrets."""

import hashlib
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from hark.domain import limits
from tests.support.clients import SCOPE

START = {"scope": SCOPE, "task": "Count the invoices"}
STEP = {"tool": "sql", "arguments": {"query": "SELECT 1"}, "ok": True, "output": "1"}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"", 422, "body"),
        (b"{", 400, "line 1"),
        (b"[]", 422, "object"),
        (b"\xff\xfe\xfd", 400, "UTF-8"),
        (b"[" * 100_000, 400, "64"),
        (b'{"task": NaN}', 400, "NaN"),
        (b'{"task": 1e999}', 400, "number"),
        (b" " * 1_000_001, 413, "1,000,000"),
        ({"task": "x"}, 422, "scope is required"),
        (START | {"task": ""}, 422, "task"),
        (START | {"task": " \x00"}, 400, "task"),
        (START | {"task": 7}, 422, "task"),
        (START | {"task": "x" * 20_001}, 422, "task"),
        (START | {"id": "7"}, 422, "id should be a UUID"),
        (START | {"tsak": "x"}, 422, "tsak is not a field"),
        (START | {"scope": SCOPE | {"skill": "x" * 201}}, 422, "scope.skill"),
        (START | {"scope": SCOPE | {"workflow": "a\x00"}}, 400, "scope.workflow"),
        (START | {"scope": SCOPE | {"workflow": "\ud800"}}, 422, "scope.workflow"),
        (START | {"scope": SCOPE | {"environment": "postgres://app:hunter2@db/x"}}, 400, "scope.environment"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_start_names_its_cause_and_writes_nothing(api, body, status, named):
    answer = api.send("POST", "/v1/runs", body)

    assert (answer.status, set(answer.json)) == (status, {"error", "message"})
    assert named in answer.json["message"]
    assert "hunter2" not in answer.json["message"]
    assert api.get("/v1/runs")["items"] == api.get("/v1/scopes")["items"] == []


@pytest.mark.parametrize(
    "change",
    [{"ok": "false"}, {"tool": ""}, {"arguments": "ls"}, {"exit_code": 10**30}, {"duration_ms": -1}],
    ids=str,
)
def test_a_bad_step_names_its_field(agent, change):
    run = agent.start()
    answer = agent.api.send("POST", f"/v1/runs/{run.id}/steps", STEP | change)
    assert answer.status == 422
    assert answer.json["message"].startswith(next(iter(change)))
    assert run.read()["steps"] == []


def test_json_may_be_64_deep_and_no_deeper(agent):
    path = f"/v1/runs/{agent.start().id}/steps"
    statuses = [
        agent.api.send("POST", path, STEP | {"arguments": nested(depth)}).status for depth in (63, 64)
    ]
    assert statuses == [200, 400]


def test_a_body_is_json_whatever_its_label(api):
    assert (
        api.send("POST", "/v1/runs", START, {"Content-Type": "application/x-www-form-urlencoded"}).status
        == 200
    )


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/nothing", 404),
        ("GET", "/v1/runs/7", 404),
        ("DELETE", "/v1/runs", 405),
        ("GET", "/v1/recall", 405),
    ],
)
def test_a_wrong_address_gets_the_same_shape_of_error(api, method, path, status):
    answer = api.send(method, path)
    assert (answer.status, set(answer.json)) == (status, {"error", "message"})


def test_output_is_cleaned_and_not_refused(agent):
    run = agent.start("A task with \x00 and \ud800")
    run.step("sh", {"a\x00": "b\udc00"}, ok=False, output="\x1b[31mred\x1b[0m\x00 \ud800 ☃")
    run.step("api", {}, ok=True, output={"rows": [1]})
    run.finish(summary="\x00done\ud800")

    read = run.read()
    assert [step["output"] for step in read["steps"]] == ["red \ufffd ☃", '{"rows": [1]}']
    assert (read["steps"][0]["arguments"], read["summary"]) == ({"a": "b\ufffd"}, "done\ufffd")


def test_a_long_output_keeps_head_tail_and_digest(agent):
    run, output = agent.start(), "head " + "x " * 300_000 + "tail"
    run.step("sh", {}, ok=True, output=output)

    kept = run.read()["steps"][0]["output"]

    assert kept.startswith("head") and kept.endswith("tail") and len(kept) <= limits.OUTPUT_CHARACTERS
    assert hashlib.sha256(output.encode()).hexdigest() in kept


def test_a_run_takes_a_bounded_number_of_steps_and_pages_them(agent, monkeypatch):
    monkeypatch.setattr(limits, "STEPS_PER_RUN", 5)
    run = agent.start()
    for number in range(5):
        run.works("count", number=number)

    assert agent.api.send("POST", f"/v1/runs/{run.id}/steps", STEP).status == 413
    first = run.read(limit=3)
    second = run.read(after=first["next_after"])
    assert [step["arguments"]["number"] for step in first["steps"] + second["steps"]] == [0, 1, 2, 3, 4]
    assert second["next_after"] is None


def test_listings_page_without_gaps_or_repeats(agent):
    ids = [agent.start(f"Task 100% {number}").id for number in range(7)]
    agent.start("Task 1000")
    seen, cursor = [], {}
    while True:
        page = agent.api.get("/v1/runs", limit=3, search="100%", **cursor)
        seen += [run["id"] for run in page["items"]]
        if page["next_cursor"] is None:
            break
        cursor = {"cursor": page["next_cursor"]}
    assert seen == ids[::-1]
    assert agent.api.send("GET", "/v1/runs?cursor=nonsense").status == 400


def test_a_scope_with_commas_can_be_filtered_by(agent):
    run = agent.elsewhere(environment="eu, west").start()
    assert [found["id"] for found in agent.api.get("/v1/runs", environment="eu, west")["items"]] == [run.id]


class TestRetries:
    def test_a_start_gets_its_first_answer(self, agent):
        body = START | {"id": str(uuid4())}
        first = agent.api.post("/v1/runs", body)
        agent.start(START["task"]).finish()

        assert agent.api.post("/v1/runs", body) == first
        assert agent.api.send("POST", "/v1/runs", body | {"task": "Another"}).status == 409

    def test_a_step_sent_many_times_at_once_is_one_step(self, agent):
        run = agent.start()
        path, step = (
            f"/v1/runs/{run.id}/steps",
            STEP | {"id": "call 1", "ok": False, "output": "no such table: t"},
        )
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda _: agent.api.post(path, step), range(8)))
        run.finish()

        assert answers == [agent.api.post(path, step)] * 8
        assert run.read()["metrics"]["tool_calls"] == 1
        assert agent.api.send("POST", path, step | {"output": "2"}).status == 409

    def test_parallel_steps_are_all_numbered(self, agent):
        run = agent.start()
        with ThreadPoolExecutor(8) as pool:
            numbers = list(pool.map(lambda number: run.works("count", number=number)["number"], range(40)))
        assert sorted(numbers) == list(range(1, 41))

    def test_a_finished_run_repeats_its_finish_and_takes_nothing_else(self, agent):
        run = agent.start()
        assert run.finish(summary="done") == run.finish(summary="done")
        for action, body in [("finish", {"outcome": "failed"}), ("steps", STEP), ("check", {"tool": "sql"})]:
            assert agent.api.send("POST", f"/v1/runs/{run.id}/{action}", body).status == 409


@pytest.mark.parametrize(
    ("method", "target", "said"),
    [
        (
            "GET",
            "/v1/runs?enviroment=prod",
            "'enviroment' is not a query parameter of this route, which takes skill",
        ),
        ("GET", "/v1/audit?skill=a", "takes cursor, limit."),
        ("POST", "/v1/recall?limit=1", "takes none."),
    ],
)
def test_a_query_parameter_that_would_be_ignored_is_refused(api, method, target, said):
    answer = api.send(method, target, START if method == "POST" else None)
    assert (answer.status, said in answer.json["message"]) == (422, True)
    assert api.send("GET", "/health?probe=1").status == 200


def test_a_wrong_method_is_told_every_right_one(api):
    assert api.send("DELETE", "/v1/runs").headers["Allow"] == "GET, POST"


def test_a_request_without_a_key_is_told_how_to_send_one(api):
    assert "`Bearer KEY`. `hark keys create`" in api.with_key(None).send("GET", "/v1/runs").json["message"]


def test_secrets_reach_neither_the_database_nor_the_log(agent, store, key, caplog):
    caplog.set_level(logging.INFO)
    secrets = [f"s3cr3t{uuid4().hex[:12]}" for _ in range(6)] + [key]
    run = agent.start(f"Look at postgresql://app:{secrets[0]}@db.internal/orders")
    arguments = {"password": secrets[1], "command": f"curl -H 'Authorization: Bearer {secrets[2]}' http://x"}
    run.check("sh", **arguments)
    run.step("sh", arguments, ok=False, output=f"denied for API_KEY={secrets[3]}", id=f"token={secrets[4]}")
    experience_id = run.finish(summary=f"Used PGPASSWORD={secrets[5]} and {key}")
    agent.api.post(f"/v1/experiences/{experience_id}/invalidate", {"reason": f"Leaked {key}"})
    agent.api.send("GET", f"/v1/runs/{key}?key={key}")

    kept = store.everything() + json.dumps([vars(record) for record in caplog.records], default=str)

    assert "db.internal/orders" in kept
    assert [secret for secret in secrets if secret in kept] == []


def test_the_openapi_document_has_the_interface_and_needs_no_key(api):
    anyone = api.with_key(None)
    paths = anyone.get("/openapi.json")["paths"]

    assert anyone.get("/health")["status"] == "ok"
    assert anyone.send("HEAD", "/health").status == 200
    assert {"/v1/runs/{id}/check", "/v1/recall", "/v1/investigations", "/v1/lessons/{id}/invalidate"} < set(
        paths
    )
    assert paths["/v1/runs"]["post"]["security"] == [{"key": []}]
