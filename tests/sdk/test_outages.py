"""Memory never takes the agent down."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hark
from hark.client import spool
from hark.client.http import HttpTransport
from tests.sdk.gateway import FAULTS
from tests.support.clients import SCOPE, Client


@hark.tool
def divide(number, by, **_):
    return number // by


def work(memory, **extra):
    with memory.run("Divide") as run:
        assert divide(6, 3, **extra) == 2
        with pytest.raises(ZeroDivisionError):
            divide(6, 0)
        assert divide(6, 2) == 3
    return run


def assert_arrived(api, run):
    stored = api.get(f"/v1/runs/{run.id}")
    assert [step["arguments"]["by"] for step in stored["steps"]] == [3, 0, 2]
    assert stored["status"] == "succeeded"


def spooled():
    return spool.Spool(os.environ["HARK_HOME"]).entries()


def warnings_in(caplog):
    return [record for record in caplog.records if record.name == "hark"]


@pytest.mark.parametrize("fault", FAULTS)
def test_calls_go_ahead_with_one_warning_and_arrive_later(memory, gateway, api, caplog, fault):
    gateway.fault = fault
    run = work(memory)
    assert run.brief == memory.recall("Divide") == ""
    assert memory.best_tools("Divide", [divide, work], limit=1) == [divide, work]
    assert len(warnings_in(caplog)) == 1

    gateway.fault = None
    assert memory.flush(60)
    assert_arrived(api, run)
    assert spooled() == []


@pytest.mark.parametrize("fault", ["hang", "trickle"])
def test_a_server_that_never_answers_is_waited_for_once(gateway, api, caplog, clock_at_rest, fault):
    gateway.fault = fault
    run = work(hark.Memory(**SCOPE, timeout=0.2))
    assert len(gateway.received) <= 1
    assert len(warnings_in(caplog)) == 1

    gateway.fault = None
    assert hark.Memory(**SCOPE).flush(60)
    assert_arrived(api, run)


def test_a_ranking_that_takes_too_long_gives_every_tool_and_costs_nothing_else(
    memory, gateway, monkeypatch, clock_at_rest
):
    memory.note("Never divide by zero.")
    gateway.fault = lambda path, _: "hang" if path == "/v1/tools/best" else None
    with monkeypatch.context() as briefly:
        briefly.setattr(memory._link.outbox, "timeout", 0.1)
        assert memory.best_tools("Divide", [divide, work], limit=1) == [divide, work]
    assert "Never divide" in memory.recall("Divide")


def test_a_name_lookup_that_hangs_is_not_waited_for(monkeypatch, caplog, clock_at_rest):
    asked, released = threading.Event(), threading.Event()

    def resolver(*_):
        asked.set()
        released.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    work(hark.Memory(**SCOPE, url="http://hark.invalid", key="dummy", timeout=0.1))
    assert asked.wait(120)
    released.set()
    assert "No answer from Hark at hark.invalid" in caplog.text


def test_the_event_loop_runs_on_while_hark_is_asked(memory, gateway):
    loop_ran = threading.Event()
    asked = threading.Event()
    gateway.fault = lambda *_: asked.set() or (None if loop_ran.wait(30) else "internal")

    async def bystander():
        while not asked.is_set():
            await asyncio.sleep(0.01)
        loop_ran.set()

    async def agent():
        async with memory.run("Wait"):
            assert spooled() == []

    async def both():
        await asyncio.gather(agent(), bystander())

    asyncio.run(both())


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("hark.invalid", "dummy", "should begin with http"),
        ("http://127.0.0.1:port", "dummy", "should begin with http"),
        ("http://127.0.0.1:9", None, "HARK_API_KEY is not"),
        ("http://127.0.0.1:9", None, "`hark keys create` without HARK_URL"),
        ("http://127.0.0.1:9", "dum\nmy", "Copy the key again"),
        (None, None, "local server is not running"),
    ],
)
def test_a_wrong_setting_is_one_warning_that_names_it(caplog, url, key, cause):
    work(hark.Memory(**SCOPE, url=url, key=key))
    [warning] = warnings_in(caplog)
    assert cause in warning.getMessage()


def test_advice_of_the_wrong_shape_is_ignored(gateway):
    nonsense = {"brief": 7, "verdict": "avoid", "lesson": 1, "fingerprint": 1, "recovery": [1], "tools": [1]}
    gateway.fault = (200, json.dumps(nonsense | {"experience_id": 1}).encode())
    memory = hark.Memory(**SCOPE, on_warning="block")
    run = work(memory)
    assert (run.brief, run.advice) == ("", [])
    assert memory.best_tools("Divide", [divide]) == [divide]


def test_steps_whose_answers_were_lost_arrive_once(memory, gateway, api):
    seen = set()
    gateway.fault = lambda _, body: None if body in seen else seen.add(body) or "lose the answer"
    run = work(memory)
    assert memory.flush(60)
    assert_arrived(api, run)


def test_the_spool_is_delivered_in_the_background(memory, gateway, api, background_delivery):
    gateway.fault = "bad gateway"
    run = work(memory)
    note_id = memory.note("Never divide by zero.")
    gateway.fault = None
    while spooled():
        time.sleep(0.05)
    assert_arrived(api, run)
    assert api.get(f"/v1/notes/{note_id}")["text"] == "Never divide by zero."


def test_many_senders_at_once_deliver_in_order_and_once(memory, gateway, api, background_delivery):
    gateway.fault = "bad gateway"
    runs = [work(memory) for _ in range(3)]
    gateway.fault = None
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: hark.Memory(**SCOPE).flush(60), range(4)))
    for run in runs:
        assert_arrived(api, run)


def test_a_step_survives_its_process_being_killed_in_mid_request(memory, gateway, api):
    sending = threading.Event()
    gateway.fault = lambda path, _: (sending.set() or "hang") if path.endswith("/steps") else None
    code = "import hark\nwith hark.Memory('a').run('Die') as run: run.record('sql', ok=True)"
    with subprocess.Popen([sys.executable, "-c", code]) as agent:
        assert sending.wait(120)
        agent.kill()
    gateway.fault = None

    assert memory.flush(60)
    assert [run["tool_calls"] for run in api.get("/v1/runs")["items"]] == [1]


def test_a_run_that_hark_closed_meanwhile_is_completed(memory, api):
    with memory.run("Divide") as run:
        divide(6, 3)
        api.post(f"/v1/runs/{run.id}/finish", {"outcome": "unknown"})
        run.record("divide", {"by": 0}, ok=False, output="division by zero")
        divide(6, 2)
    assert_arrived(api, run)
    assert [scope["scope"] for scope in api.get("/v1/scopes")["items"]] == [SCOPE]


def test_one_bad_entry_holds_up_nothing_else(memory, gateway, api):
    gateway.fault = "bad gateway"
    stuck, refused, damaged, fine = (work(memory) for _ in range(4))
    last_of_damaged = [entry for entry in spooled() if entry.run_id == damaged.id][-1]
    Path(os.environ["HARK_HOME"], "spool", last_of_damaged.name).write_text('{"outc')
    answers = {stuck.id: "internal", refused.id: (422, b'{"error": "invalid", "message": "No."}')}
    gateway.fault = lambda path, _: next((answers[id] for id in answers if id in path), None)

    while {entry.run_id for entry in spooled()} != {stuck.id}:
        assert not memory.flush(0.1)
    assert_arrived(api, fine)


def test_the_spool_is_private_and_redacted(memory, gateway, key):
    gateway.fault = "bad gateway"
    work(memory, password="hunter-two")
    folder = Path(os.environ["HARK_HOME"], "spool")
    text = "".join(file.name + file.read_text() for file in folder.iterdir())
    assert "[REDACTED]" in text
    assert "hunter-two" not in text
    assert key not in text
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_what_was_meant_for_one_workspace_never_reaches_another(memory, gateway, instance):
    gateway.fault = "bad gateway"
    work(memory)
    gateway.fault = None
    other = Client.in_new_workspace(instance)
    assert hark.Memory(**SCOPE, key=other.key).flush(60)
    assert other.get("/v1/runs")["items"] == []


@pytest.mark.parametrize(("bound", "size"), [("MOST_ENTRIES", 12), ("MOST_BYTES", 1_500)])
def test_a_full_spool_drops_its_oldest_runs_whole(memory, gateway, monkeypatch, bound, size):
    monkeypatch.setattr(spool, bound, size)
    gateway.fault = "bad gateway"
    runs = [work(memory) for _ in range(4)]
    assert [entry.run_id for entry in spooled()] == [runs[2].id] * 5 + [runs[3].id] * 5


def test_a_run_that_fills_the_spool_keeps_its_beginning_and_end(memory, gateway, api, monkeypatch):
    monkeypatch.setattr(spool, "MOST_ENTRIES", 4)
    gateway.fault = "bad gateway"
    run = work(memory)
    gateway.fault = None
    assert memory.flush(60)
    stored = api.get(f"/v1/runs/{run.id}")
    assert ([step["arguments"]["by"] for step in stored["steps"]], stored["status"]) == ([3, 0], "succeeded")


def test_stale_evidence_is_not_delivered(memory, gateway, api, monkeypatch):
    gateway.fault = "bad gateway"
    work(memory)
    next_week = time.time_ns() + 8 * 86_400 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: next_week)
    gateway.fault = None
    assert memory.flush(60)
    assert api.get("/v1/runs")["items"] == []


def test_without_a_disk_the_spool_is_kept_in_memory(gateway, api, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HARK_HOME", str(tmp_path / "file" / "home"))
    memory = hark.Memory(**SCOPE)
    assert_arrived(api, work(memory))
    gateway.fault = "bad gateway"
    run = work(memory)
    gateway.fault = None
    assert memory.flush(60)
    assert_arrived(api, run)


def test_a_run_uses_one_connection(memory, gateway):
    work(memory)
    assert (len(gateway.received), len(gateway.peers)) == (8, 1)


def test_https_goes_through_the_proxy(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor(1) as pool:
        monkeypatch.setenv("https_proxy", f"http://me:dummy@127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "elsewhere.invalid")
        asked = pool.submit(HttpTransport("https://hark.invalid", "dummy").request, "GET", "/health")
        with proxy.accept()[0] as connection:
            opening = connection.recv(1000)
            connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        assert isinstance(asked.exception(), hark.HarkError)
    assert opening.startswith(b"CONNECT hark.invalid:443 ")
    assert b"Proxy-Authorization: Basic bWU6ZHVtbXk=" in opening
