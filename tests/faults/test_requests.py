"""Odd requests that a generator is unlikely to make."""

import json
import socket
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from hark.access.rates import RateLimiter
from hark.domain.errors import OverLimit
from tests.support.clients import SCOPE

AWKWARD = [
    "\x00",
    "a\x00b",
    "\ud800",
    "\x1b[31m",
    " ",
    "%s %(x)s {0} \\",
    "\U0001f600" * 200,
    "\ufffe",
    "\u2028",
]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize("text", AWKWARD, ids=lambda text: ascii(text[:6]))
def test_awkward_text_in_every_field_is_kept_or_refused(api, agent, text):
    run = agent.start()
    step = {"tool": "t", "ok": False, "output": "no such table: t"}
    imported = {"id": str(uuid4()), "scope": SCOPE, "task": "A task", "steps": []}
    requests = [
        *(
            ("/v1/runs", {"scope": SCOPE, "task": "A task", name: text})
            for name in ("task", "revision", "skill_digest", text)
        ),
        ("/v1/runs", {"scope": SCOPE | {"skill": text}, "task": "A task"}),
        *(
            (f"/v1/runs/{run.id}/steps", step | {name: text})
            for name in ("tool", "output", "id", "error_code")
        ),
        (f"/v1/runs/{run.id}/check", {"tool": text, "arguments": {text: text}}),
        (f"/v1/runs/{run.id}/steps", step | {"arguments": {text: [text]}, "output": {text: text}}),
        (f"/v1/runs/{run.id}/finish", {"outcome": "failed", "summary": text}),
        *(("/v1/notes", {"scope": SCOPE, "text": "A note", name: text}) for name in ("text", "author")),
        ("/v1/keys", {"name": text}),
        ("/v1/holdout", {"scope": SCOPE | {"skill": text}, "share": 0}),
        ("/v1/tools/best", {"scope": SCOPE, "task": text, "tools": [{"name": text, "description": text}]}),
        ("/v1/investigations", {"workflow": text, "environment": text, "task": text}),
        *(("/v1/imports", {"runs": [imported | {name: text}]}) for name in ("task", "summary", "revision")),
    ]
    for path, body in requests:
        answer = api.send("POST", path, body)
        assert answer.status < 500, (path, body)
    invalidate = f"/v1/experiences/{run.read()['experience_id']}/invalidate"
    assert api.send("POST", invalidate, {"reason": text}).status < 500
    for listing in ("runs", "experiences", "lessons", "notes", "scopes", "audit", "keys", "overview"):
        api.get(f"/v1/{listing}")


@pytest.mark.parametrize(
    "value", [nested(61), 10**4000, 1e308, -0.0, 1e-320, [[]] * 1000], ids=lambda v: str(v)[:8]
)
def test_any_json_argument_is_read_back_as_it_was_sent(agent, value):
    for _ in range(2):
        run = agent.start()
        run.fails("frob", "permission denied", value=value)
        run.works("frob", value=value, again=True)
        run.finish()
        assert run.read()["steps"][0]["arguments"] == {"value": value}
    agent.api.get("/v1/lessons")
    agent.api.get("/v1/experiences")


@pytest.mark.parametrize("name", ["eu,us", "eu, us", ",eu", "eu,", "eu+us", "eu&us=1", "é"])
def test_a_filter_matches_the_whole_name(agent, name):
    agent.elsewhere(environment="eu").start()
    agent.elsewhere(environment="us").start()
    run = agent.elsewhere(environment=name).start(f"Count {name} first")

    assert [each["id"] for each in agent.api.get("/v1/runs", environment=name)["items"]] == [run.id]
    assert [each["id"] for each in agent.api.get("/v1/runs", search=f"Count {name} ")["items"]] == [run.id]


def over_http(server_url, request):
    with socket.create_connection(("127.0.0.1", urlsplit(server_url).port), timeout=60) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


@pytest.mark.parametrize(
    "framing",
    [
        b"Content-Length: -1\r\n\r\n{}",
        b"Content-Length: two\r\n\r\n{}",
        b"Content-Length: 50\r\n\r\n{}",
        b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ",
        b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n-1\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}x\r\n0\r\n\r\n",
        b"Transfer-Encoding: gzip, chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    ],
)
def test_a_body_that_is_framed_wrongly_is_refused_and_does_nothing(server_url, api, key, framing):
    status, answer = over_http(
        server_url, f"POST /v1/keys HTTP/1.1\r\nAuthorization: Bearer {key}\r\n".encode() + framing
    )
    assert (status, answer["error"]) == (400, "bad_input")
    assert len(api.get("/v1/keys")["items"]) == 1


def test_a_chunked_body_is_read(server_url, key):
    head = f"POST /v1/keys HTTP/1.1\r\nAuthorization: Bearer {key}\r\nTransfer-Encoding: chunked\r\n\r\n"
    status, answer = over_http(server_url, head.encode() + b'9;x=y\r\n{"name": \r\n4\r\n"a"}\r\n0\r\n\r\n')
    assert (status, answer["name"]) == (200, "a")


def test_a_request_that_http_refuses_is_answered_as_json_without_its_text(server_url):
    status, answer = over_http(server_url, b"GET /a?key=zebrafinch b HTTP/1.1\r\n\r\n")
    assert status == 400
    assert "zebrafinch" not in answer["message"]


def test_a_query_that_is_not_percent_encoded_is_read_as_utf_8(server_url, agent, key):
    run = agent.elsewhere(environment="zürich").start()
    request = f"GET /v1/runs?environment=zürich HTTP/1.1\r\nAuthorization: Bearer {key}\r\n\r\n"
    assert [each["id"] for each in over_http(server_url, request.encode())[1]["items"]] == [run.id]


def test_an_offer_of_http_2_as_javas_client_makes_it_keeps_the_body(server_url, key):
    head = f"POST /v1/keys HTTP/1.1\r\nAuthorization: Bearer {key}\r\nContent-Length: 13\r\n"
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n\r\n"
    status, answer = over_http(server_url, (head + offer).encode() + b'{"name": "a"}')
    assert (status, answer["name"]) == (200, "a")


def test_headers_that_never_end_are_refused(server_url):
    assert over_http(server_url, b"GET /health HTTP/1.1\r\nX: " + b"a" * (2**16 - 24))[0] == 400


def admitted(limiters, limit, each):
    name, count = f"test {uuid4()}", 0
    for limiter in limiters * each:
        try:
            limiter.admit(name, limit, timedelta(hours=1), "Too many.")
            count += 1
        except OverLimit:
            pass
    return count


def test_many_processes_that_each_serve_one_request_do_not_use_a_limit_up(services):
    assert admitted([RateLimiter(services.database) for _ in range(300)], limit=60_000, each=1) == 300


def test_processes_together_never_pass_a_limit(services):
    assert admitted([RateLimiter(services.database) for _ in range(3)], limit=500, each=200) == 500
