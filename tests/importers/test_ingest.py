"""Importing into a real store."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import reduce
from uuid import uuid4

import pytest

from hark.api.events import InProcessTransport
from hark.client import upload
from hark.domain import limits
from hark.domain.errors import Unavailable
from hark.formats import client_ids
from hark.memory.runs.steps import next_link
from tests.importers.samples import (
    EVERY_FORMAT,
    MISSING_TABLE,
    RIGHT_TABLE,
    chat,
    chat_call,
    claude_call,
    claude_line,
    query,
    run_line,
    transcript,
)
from tests.support.clients import SCOPE, Agent

SHOP = {"skill": "agent", "workflow": "imported", "environment": "shop"}
NOTHING = (0, 0, 0)
SECRET = "ghp_" + "a1B2" * 9


def advice(api):
    return Agent(api, SHOP).start().check("sql", **MISSING_TABLE["arguments"])


class Spy(InProcessTransport):
    """Keeps each body, and is cut off after `answers` of them."""

    def __init__(self, instance, key, answers=1000):
        super().__init__(instance.api, key)
        self.bodies, self.answers = [], answers

    def request(self, method, path, body=None, query=None):
        self.bodies.append(json.dumps(body))
        if len(self.bodies) > self.answers:
            raise Unavailable("Cut off.")
        return super().request(method, path, body, query)


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_importing_twice_adds_nothing(send, name):
    runs = 2 if name == "run lines" else 1

    assert send(EVERY_FORMAT[name]) == (runs, 2 * runs, runs)
    assert send(EVERY_FORMAT[name]) == NOTHING
    assert send(EVERY_FORMAT[name], contents=True) == NOTHING


def test_an_imported_run_warns_and_briefs_the_next(send, api):
    send([run_line()])

    assert advice(api)["lesson"]["instead"] == [{"tool": "sql", "arguments": RIGHT_TABLE["arguments"]}]
    assert len(Agent(api, SHOP).recall("Who ordered a café table?")["experiences"]) == 1


def test_a_grown_run_gains_its_new_steps_and_is_learned_from_again(send, api, stored, store):
    send([run_line(steps=[MISSING_TABLE], outcome=None)])

    assert send([run_line()]) == (0, 1, 0)
    assert send([run_line(steps=[MISSING_TABLE], outcome=None)]) == NOTHING

    [run] = stored()
    assert (run["status"], [step["ok"] for step in run["steps"]]) == ("succeeded", [False, True])
    assert advice(api)["lesson"]["instead"]
    [(workspace, start, chain)] = store.sql(
        "SELECT workspace_id, start_digest, chain FROM hark.runs WHERE id = %s AND started_at = %s",
        run["id"],
        run["started_at"],
    )
    digests = store.sql(
        "SELECT digest FROM hark.steps WHERE workspace_id = %s AND run_id = %s ORDER BY number",
        workspace,
        run["id"],
    )
    assert reduce(next_link, (digest for (digest,) in digests), start) == chain


@pytest.mark.parametrize("records", [transcript(), chat()])
def test_a_transcript_imported_after_each_line_is_one_run(send, stored, records):
    totals = [send(records[:length]) for length in range(1, len(records) + 1)]

    assert tuple(map(sum, zip(*totals, strict=True))) == (1, 2, 1)
    assert [len(run["steps"]) for run in stored()] == [2]


@pytest.mark.parametrize(
    "other",
    [
        {"steps": [MISSING_TABLE, query("SELECT 2")]},
        {"task": "Another task"},
        {"outcome": "failed"},
        {"skill": "another"},
    ],
)
def test_a_reused_id_loses_neither_run(send, stored, other):
    both = [run_line(), {**run_line(), **other}]

    assert send(both) == (2, 4, 2)
    assert send(both) == send(both[::-1]) == NOTHING
    assert len(stored()) == 2


def test_a_run_that_moved_to_another_id_still_grows(send):
    send([run_line(), run_line(steps=[RIGHT_TABLE])])

    assert send([run_line(steps=[RIGHT_TABLE, MISSING_TABLE])]) == (0, 1, 1)


def test_the_same_mistake_in_two_conversations_is_two_runs(send):
    asked = {"role": "user", "content": "Refund"}

    assert send([[asked, *chat_call(name, "refund", {}, "Error: no")] for name in "ab"]) == (2, 2, 2)


def test_an_invalidated_run_is_not_revived(send, api, stored):
    send([run_line()])
    [run] = stored()
    api.post(f"/v1/experiences/{run['experience_id']}/invalidate", {"reason": "wrong database"})

    assert send([run_line(steps=[MISSING_TABLE, RIGHT_TABLE, MISSING_TABLE])]) == NOTHING
    assert advice(api)["verdict"] == "go"


def test_an_erased_run_is_not_revived(send, store, access):
    send([run_line()])
    store.sql("DELETE FROM hark.step_contents WHERE workspace_id = %s", access.workspace_id)
    store.sql(
        "UPDATE hark.runs SET erased_at = now(), task = '' WHERE workspace_id = %s", access.workspace_id
    )

    assert send([run_line(steps=[MISSING_TABLE, RIGHT_TABLE, MISSING_TABLE])]) == NOTHING


@pytest.mark.parametrize("finished", [True, False])
def test_a_transcript_completes_the_run_that_hooks_recorded(send, api, stored, finished):
    run = Agent(api, SCOPE).start(
        "Run the tests", id=client_ids.run_id("claude-code", "session-1", "prompt-1")
    )
    run.step("Bash", {"command": "pytest tests/a.py"}, ok=False, output="not found", id="toolu_1")
    if finished:
        run.finish()

    assert send(transcript()) == (0, 1, 0)
    assert send(transcript()) == NOTHING
    assert [(one["status"], len(one["steps"])) for one in stored()] == [
        ("succeeded" if finished else "running", 2)
    ]


def test_a_subagents_file_joins_the_run_of_its_prompt(send, stored):
    delegated = {"isSidechain": True, "promptId": "prompt-1"}
    send(transcript())

    subagent = [claude_line("user", "Look", **delegated), *claude_call("s", "Glob", {}, "a", 9, **delegated)]
    assert send(subagent) == (0, 1, 0)
    assert [(run["task"], len(run["steps"])) for run in stored()] == [("Run the tests", 3)]


def test_the_sources_times_are_kept_unless_they_lie_ahead(send, stored):
    send([*transcript(), run_line(started_at="2999-01-01T00:00:00Z")])

    past, future = stored()
    assert [time[:19] for time in (past["started_at"], past["steps"][0]["at"], past["finished_at"])] == [
        "2025-03-01T10:00:00",
        "2025-03-01T10:00:02",
        "2025-03-01T10:00:04",
    ]
    assert datetime.fromisoformat(future["steps"][0]["at"]) <= datetime.now(UTC)


def test_inference_is_on_record(send, stored):
    send(chat())

    assert [(step["ok"], step["inferred"]) for step in stored()[0]["steps"]] == [(False, True), (True, True)]


@pytest.mark.parametrize("contents", [False, True])
def test_what_leaves_the_machine(send, instance, key, contents):
    edit = {"file_path": "plan.md", "old_string": "the old launch plan", "new_string": "the new one"}
    records = [
        claude_line("user", f"Use {SECRET}"),
        *claude_call("a", "Read", {"file_path": "plan.md"}, "what the file says", 1),
        *claude_call("b", "Edit", edit, "Not found.\nString: the old launch plan", 3, failed=True),
        *claude_call("c", "Bash", {"command": f"gh auth {SECRET}"}, f"bad token {SECRET}", 5, failed=True),
        run_line(),
    ]
    spy = Spy(instance, key)

    send(records, spy, contents)

    [body] = spy.bodies
    assert SECRET not in body
    assert all(text in body for text in ("plan.md", "Not found.", "1 row"))
    assert {text in body for text in ("what the file says", "launch plan", "the new one")} == {contents}


def long_steps(count, last="SELECT 1"):
    return [*({**query(f"SELECT {n}"), "output": "é" * 15_000} for n in range(count)), query(last)]


def test_a_long_run_goes_in_parts_and_an_interrupted_import_is_completed(send, instance, key, stored):
    records = [run_line(steps=long_steps(25))]
    spy = Spy(instance, key, answers=1)
    with pytest.raises(Unavailable):
        send(records, spy)
    [cut_short] = stored()

    assert send(records) == (0, 26 - len(cut_short["steps"]), 0)
    assert cut_short["status"] == "running"
    assert max(map(len, spy.bodies)) <= limits.BODY_BYTES
    assert [(run["status"], run["metrics"]["tool_calls"]) for run in stored()] == [("succeeded", 26)]


def test_long_runs_that_differ_only_in_their_last_part_are_both_kept(send):
    records = [run_line(steps=long_steps(12, last)) for last in ("SELECT 'a'", "SELECT 'b'")]

    assert send(records) == (2, 26, 0)
    assert send(records) == NOTHING


def test_more_steps_than_a_run_may_hold_go_into_a_sequel(send, monkeypatch, stored):
    monkeypatch.setattr(limits, "STEPS_PER_RUN", 3)

    assert send([run_line(steps=[RIGHT_TABLE] * 5)]) == (2, 5, 0)
    assert [len(run["steps"]) for run in stored()] == [3, 2]


def test_whatever_a_file_holds_is_fitted_to_the_interface(send, tmp_path, stored):
    deep = reduce(lambda inner, _: {"a": inner}, range(100), 1)
    steps = [
        {"tool": "t" * 300, "arguments": deep, "ok": True, "output": "x" * 2_000_000, "duration_ms": -1},
        {"tool": "t", "arguments": {"rows": ["y" * 100] * 12_000}, "ok": False, "output": "a\0b\x1b[0m"},
        {"tool": "t", "arguments": {"n": float("nan")}, "ok": True, "at": "0001-01-01"},
    ]

    assert send([run_line(steps=steps, task="why " * 9_000, environment="e" * 300)]) == (1, 3, 1)
    assert stored()[0]["steps"][1]["output"] == "ab"


def test_a_lost_answer_is_asked_for_again(send, instance, key, stored, monkeypatch):
    waits = []
    monkeypatch.setattr(upload, "sleep", waits.append)

    class LosesFirstAnswer(InProcessTransport):
        def request(self, *arguments):
            answer = super().request(*arguments)
            if not waits:
                raise Unavailable("The database is away.", retry_after=2)
            return answer

    send([run_line()], LosesFirstAnswer(instance.api, key))

    assert (waits, [len(run["steps"]) for run in stored()]) == ([2], [2])


def body(**fields):
    return {
        "id": str(uuid4()),
        "scope": SHOP,
        "task": "Count",
        "steps": [MISSING_TABLE, RIGHT_TABLE],
        **fields,
    }


def test_imports_at_once_store_each_step_once(api):
    request = {"runs": [body() for _ in range(4)]}

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.post("/v1/imports", request), range(4)))

    assert [sum(answer[count] for answer in answers) for count in ("runs", "steps")] == [4, 8]


def test_a_refused_run_costs_the_others_nothing(api):
    twins = [{**RIGHT_TABLE, "id": "same"}] * 2

    answer = api.post("/v1/imports", {"runs": [body(steps=twins), body(offset=3), body()]})

    assert [result["status"] for result in answer["results"]] == ["refused", "refused", "created"]
    assert "Give each its own id" in answer["results"][0]["message"]
    assert "Send parts in order" in answer["results"][1]["message"]


def test_an_imported_step_is_stored_as_a_reported_one_is(api, store, access):
    steps = [{**MISSING_TABLE, "id": "a", "duration_ms": 0.1, "dollars": 1e-7}, {**RIGHT_TABLE, "id": "b"}]
    reported, imported = Agent(api).start(), body(steps=steps)
    for step in steps:
        reported.step(**step)
    api.post("/v1/imports", {"runs": [imported]})

    rows = (
        "SELECT number, key, tool, ok, duration_ms, dollars, digest, content, failure IS NULL, failure, "
        "success_keys FROM hark.steps JOIN hark.step_contents USING (workspace_id, run_id, number) "
        "JOIN hark.step_readings USING (workspace_id, run_id, number) "
        "WHERE workspace_id = %s AND run_id = %s ORDER BY number"
    )
    expected = store.sql(rows, access.workspace_id, reported.id)
    assert len(expected) == 2
    assert store.sql(rows, access.workspace_id, imported["id"]) == expected


def test_the_server_redacts_too(api, stored):
    api.post("/v1/imports", {"runs": [body(task=SECRET, summary=SECRET, steps=[query(SECRET, SECRET)])]})

    assert SECRET not in json.dumps(stored())
