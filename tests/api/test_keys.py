"""Keys, their roles and their rate limits."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest

from hark.access.rates import RateLimiter
from hark.domain.errors import OverLimit
from tests.support.clients import SCOPE, Agent

START = {"scope": SCOPE, "task": "Count the invoices"}


def with_new_key(api, **fields):
    created = api.post("/v1/keys", fields)
    return api.with_key(created["key"]), created


@pytest.mark.parametrize(
    ("role", "statuses"), [("read", [200, 403, 403]), ("write", [200, 200, 403]), ("admin", [200, 200, 200])]
)
def test_a_role_bounds_a_key(api, role, statuses):
    holder, _ = with_new_key(api, role=role)
    requests = [("/v1/recall", START), ("/v1/runs", START), ("/v1/keys", {})]
    assert [holder.send("POST", path, body).status for path, body in requests] == statuses


def test_a_revoked_key_is_refused_at_once_where_it_was_just_used(api):
    holder, created = with_new_key(api)
    run = Agent(holder).start()
    run.works("sql")

    api.post(f"/v1/keys/{created['id']}/revoke")

    for path, body in [
        ("/v1/recall", START),
        ("/v1/runs", START),
        (f"/v1/runs/{run.id}/check", {"tool": "sql"}),
        (f"/v1/runs/{run.id}/steps", {"tool": "sql", "ok": True}),
        (f"/v1/runs/{run.id}/finish", {"outcome": "failed"}),
    ]:
        assert holder.send("POST", path, body).status == 401
    assert api.get(f"/v1/runs/{run.id}")["metrics"]["tool_calls"] == 1


def test_a_key_is_never_shown_or_stored_again(api, store):
    _, created = with_new_key(api)
    assert created["key"] not in str(api.get("/v1/keys")) + store.everything()


def test_a_key_has_a_rate_limit_of_its_own(api):
    holder, _ = with_new_key(api, requests_per_minute=5)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: holder.send("GET", "/v1/runs"), range(12)))

    assert sorted(answer.status for answer in answers) == [200] * 5 + [429] * 7
    assert all(0 < int(a.headers["Retry-After"]) <= 60 for a in answers if a.status == 429)
    assert api.send("GET", "/v1/runs").status == 200


def test_a_request_older_than_its_window_is_told_to_wait_no_longer_than_the_window(api, store):
    holder, key = with_new_key(api, requests_per_minute=1)
    holder.get("/v1/runs")
    store.sql(
        "UPDATE hark.rate_windows SET ends_at = now() + INTERVAL '1 hour' WHERE name = %s", f"key {key['id']}"
    )
    assert holder.send("GET", "/v1/runs").headers["Retry-After"] == "60"


def test_processes_that_take_shares_of_a_limit_never_pass_it(services):
    name, processes, admitted = str(uuid4()), [RateLimiter(services.database) for _ in range(3)], 0
    for attempt in range(1_200):
        try:
            processes[attempt % 3].admit(name, 1_005, timedelta(hours=1), "Over.")
            admitted += 1
        except OverLimit:
            pass
    assert admitted == 1_005
