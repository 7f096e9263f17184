"""No secret reaches the database, the log, the embedder or an answer, by any field of any route."""

import logging
from uuid import uuid4

import pytest

from tests.faults.invariants import text_of
from tests.importers.samples import agent_span, otlp, tool_span
from tests.redaction.corpus import TOKENS
from tests.support.clients import SCOPE

CORE = "a1B2c3D4e5F6"


@pytest.mark.parametrize("secret", [TOKENS[1], f"postgres://bob:{CORE}@db/x", f"DB_PASSWORD={CORE}"])
def test_every_field(api, agent, access, services, store, caplog, monkeypatch, secret):
    embedder, seen = services.memory.index.embedder, []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda text, timeout: seen.append(text) or embed(text, timeout))
    caplog.set_level(logging.INFO)
    text = f"Try {secret} for {uuid4()}"
    call = {"tool": text, "arguments": {"command": text, text: [text], "password": CORE}}
    step = call | {
        "ok": False,
        "output": {"log": f"permission denied: {text}"},
        "id": text,
        "error_code": text,
    }
    run = agent.start(text, revision=text, skill_digest=text)
    imported = {
        "id": str(uuid4()),
        "scope": SCOPE,
        "task": text,
        "summary": text,
        "revision": text,
        "steps": [step],
    }
    held_trace = [tool_span(2, text, text, arguments=text, trace=uuid4().hex)]

    def send(path, body, status=200):
        answer = api.send("POST", path, body)
        assert answer.status == status, (path, answer.body)
        seen.append(answer.body.decode())
        return answer.json

    send(f"/v1/runs/{run.id}/check", call)
    send(f"/v1/runs/{run.id}/steps", step)
    send(f"/v1/runs/{run.id}/steps", step | {"ok": True}, 409)
    experience_id = send(f"/v1/runs/{run.id}/finish", {"outcome": "failed", "summary": text})["experience_id"]
    send("/v1/recall", {"scope": SCOPE, "task": text, "explain": True})
    send(f"/v1/experiences/{experience_id}/invalidate", {"reason": text})
    send("/v1/notes", {"scope": SCOPE, "text": text, "author": text})
    assert send("/v1/imports", {"runs": [imported]})["steps"] == 1
    send("/v1/traces", otlp([agent_span(), tool_span(2, text, text, arguments=text), *held_trace]))
    send("/v1/keys", {"name": text}, 400)
    send("/v1/runs", {"scope": SCOPE | {"environment": text}, "task": "A task"}, 400)
    send("/v1/runs", {"scope": SCOPE, "task": "A task", text: text}, 422)
    send("/v1/investigations", {"workflow": text, "task": text}, 404)
    send(f"/v1/runs/{TOKENS[1]}/finish", {"outcome": "failed"}, 404)
    send(f"/v1/runs/{TOKENS[1]}/finish?{secret}", {"outcome": "failed"}, 422)

    stored = text_of(store, access.workspace_id)
    assert "[REDACTED]" in stored
    logged = str([vars(record) for record in caplog.records])
    for place in (stored, logged, *seen):
        assert CORE not in place
        assert api.key not in place


def test_a_crash_is_logged_without_the_secret_in_its_message(api, services, caplog, monkeypatch):
    def crash(*_, **__):
        raise RuntimeError(f"could not use postgres://bob:{CORE}@db/x")

    monkeypatch.setattr(services.memory, "recall", crash)

    answer = api.send("POST", "/v1/recall", {"scope": SCOPE, "task": "A task"})

    assert (answer.status, answer.json["error"]) == (500, "internal")
    assert "RuntimeError" in caplog.text
    assert CORE not in caplog.text + answer.body.decode()
