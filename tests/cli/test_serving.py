"""`hark serve` for a team: other addresses, several workers, a proxy, and a stop that loses nothing."""

import json
import signal
import socket
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.support.clients import SCOPE
from tests.support.commands import hark, serving
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def environ(store):
    return store.environ


def workers_of(server):
    found = []
    for child in psutil.Process(server.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "spawn_main" in " ".join(child.cmdline()) else []
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_server_that_others_can_reach_offers_nothing_without_a_key(environ, key):
    with serving("--host", "0.0.0.0", **environ) as (server, url):
        assert httpx.get(f"{url}/v1/workspace", headers={"Authorization": f"Bearer {key}"}).status_code == 200
        assert httpx.get(f"{url}/v1/site").json()["demo"] is None
        assert httpx.post(f"{url}/v1/demos").is_client_error
        assert httpx.post(f"{url}/local/sign-in").is_client_error
        server.terminate()
        assert "sign-in" not in server.stdout.read()


def test_such_a_server_signs_in_when_asked_to(environ):
    with serving("--sign-in", HARK_TRUSTED_PROXIES="127.0.0.1", **environ) as (server, url):
        code = {"Authorization": f"Bearer {server.stdout.readline().strip().rpartition('=')[2]}"}
        assert httpx.post(f"{url}/local/sign-in", headers=code, timeout=60).json()["key"]
        assert httpx.get(f"{url}/v1/site", timeout=60).json()["demo"] is None


@pytest.mark.parametrize(("proxies", "second"), [("127.0.0.0/8, 10.0.0.1", 200), ("10.0.0.1", 429)])
def test_only_a_trusted_proxy_says_who_the_client_is(own_store, proxies, second):
    settings = {"HARK_TRUSTED_PROXIES": proxies, "HARK_DEMOS": "on", "HARK_DEMO_DEMOS_PER_CLIENT_HOUR": "1"}
    with serving(**own_store.environ, **settings) as (_, url):
        statuses = [
            httpx.post(f"{url}/v1/demos", headers={"X-Forwarded-For": client}, timeout=60).status_code
            # The last one claims another address, before the one that the proxy saw.
            for client in ("192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1")
        ]
    assert statuses == [200, second, 429]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_stop_says_so_at_ready_and_answers_the_request_in_hand(environ, api, key, workers):
    body = json.dumps({"scope": SCOPE, "text": "Sent during a stop"}).encode()
    patient = {"HARK_DRAIN_SECONDS": "4", "HARK_SHUTDOWN_SECONDS": "200"}
    with serving("--workers", workers, **environ, **patient) as (server, url):
        address = ("127.0.0.1", urlsplit(url).port)
        assert httpx.get(f"{url}/ready", timeout=60).json()["status"] == "ok"
        slow = HTTPConnection(*address, timeout=60)
        slow.request(
            "POST", "/v1/notes", None, {"Authorization": f"Bearer {key}", "Content-Length": len(body)}
        )

        server.terminate()
        eventually(lambda: httpx.get(f"{url}/ready", timeout=60).json().get("error") == "stopping")
        assert httpx.get(f"{url}/health", timeout=60).status_code == 200
        eventually(lambda: refuses(address))
        slow.send(body)

        assert slow.getresponse().status == 200
        server.wait(60)
    assert [note["text"] for note in api.get("/v1/notes")["items"]] == ["Sent during a stop"]


def refuses(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0


def test_workers_share_one_sign_in_link_are_replaced_and_do_not_outlive_their_parent(environ):
    with serving("--workers", "2", **environ) as (server, url):
        code = {"Authorization": f"Bearer {server.stdout.readline().strip().rpartition('=')[2]}"}
        first, second = workers_of(server)
        statuses = []
        for resting in (first, second):
            resting.suspend()
            statuses.append(httpx.post(f"{url}/local/sign-in", headers=code, timeout=60).status_code)
            resting.resume()
        assert statuses == [200, 401]

        first.kill()
        [third] = eventually(lambda: set(workers_of(server)) - {first, second})
        second.suspend()
        assert httpx.get(f"{url}/ready", timeout=200).status_code == 200
        second.resume()

        server.kill()
        eventually(lambda: is_gone(second) and is_gone(third))


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_closed_terminal_stops_the_server(environ, workers, request):
    # Under nohup the server would inherit an ignored signal, and rightly stay.
    request.addfinalizer(partial(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL)))
    with serving("--workers", workers, **environ) as (server, url):
        assert httpx.get(f"{url}/ready", timeout=60).status_code == 200
        server.send_signal(signal.SIGHUP)
        server.wait(60)
        assert refuses(("127.0.0.1", urlsplit(url).port))


def test_a_bad_address_or_proxy_is_refused_by_name():
    assert "Choose another with --host" in hark("serve", "--host", "192.0.2.1", check=False).stderr
    assert (
        "HARK_TRUSTED_PROXIES is 'nginx'" in hark("serve", HARK_TRUSTED_PROXIES="nginx", check=False).stderr
    )
