"""No reply passes what Lambda sends, in the encoding that its runtime gives it."""

import json
from urllib.parse import urlencode

import pytest

from hark.api.events import url_event
from hark.domain import limits
from hark.memory.analytics.sizes import abridged

LAMBDA_BYTES = 6 * 2**20


def pages(api, path, items, parameter, following, **query):
    while True:
        headers = [("Authorization", f"Bearer {api.key}")]
        answer = api.api.handle(url_event("GET", f"{path}?{urlencode(query)}", headers, b""))
        assert answer["statusCode"] == 200 and len(json.dumps(answer)) < LAMBDA_BYTES
        page = json.loads(answer["body"])
        yield page[items]
        if page[following] is None:
            return
        query[parameter] = page[following]


def test_steps_that_triple_when_escaped_come_in_pages_that_fit(api, agent):
    run = agent.start()
    step = {"tool": "write", "arguments": {"parts": ["é" * 15_000] * 25}, "ok": True}
    for _ in range(4):
        body = json.dumps(step, ensure_ascii=False).encode()
        assert api.send("POST", f"/v1/runs/{run.id}/steps", body).status == 200
    found = list(pages(api, f"/v1/runs/{run.id}", "steps", "after", "next_after"))
    assert [step["number"] for page in found for step in page] == [1, 2, 3, 4]
    assert found[-1][-1]["arguments"] == step["arguments"]


def test_lessons_with_large_edits_come_in_pages_that_fit(api, agent, store, access):
    run = agent.start()
    run.fails("sql", 'ERROR: relation "countries" does not exist', query="SELECT * FROM countries")
    run.finish()
    store.sql(
        "INSERT INTO hark.lessons SELECT (jsonb_populate_record(l, jsonb_build_object("
        "'id', gen_random_uuid(), 'key', md5(n::text), 'state', 'active', "
        "'claim', jsonb_set((l).claim, '{call,arguments,text}', to_jsonb(repeat('\"é', 9000)))))).* "
        "FROM (SELECT one AS l FROM hark.lessons one WHERE workspace_id = %s LIMIT 1) AS first, "
        "generate_series(1, 100) AS n",
        access.workspace_id,
    )
    found = list(pages(api, "/v1/lessons", "items", "cursor", "next_cursor", limit=200))
    large = [lesson["id"] for page in found for lesson in page if "text" in lesson["call"]["arguments"]]
    assert len(found) > 1 and len(large) == len(set(large)) == 100


@pytest.mark.parametrize(("characters", "is_whole"), [(1_000, True), (100_000, False)])
def test_a_quoted_call_is_abridged_only_when_it_is_huge(characters, is_whole):
    call = {"tool": "write", "arguments": {"text": "é" * characters}}
    assert (abridged(call) == call) == is_whole
    assert abridged(call)["tool"] == "write" and len(json.dumps(abridged(call))) < 60_000


def test_any_other_reply_that_is_too_large_says_so(api, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_BYTES", 100)
    assert api.send("GET", "/v1/workspace").json["error"] == "reply_too_large"
