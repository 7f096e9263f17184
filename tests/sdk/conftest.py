import os
import sysconfig
import threading
import time
from types import SimpleNamespace

import pytest

import hark
from tests.sdk.gateway import Gateway
from tests.support.clients import SCOPE


@pytest.fixture(autouse=True)
def _patient_and_local(monkeypatch):
    # A busy test machine is not a slow server. Tests of the time limit set their own.
    monkeypatch.setenv("HARK_TIMEOUT_SECONDS", "60")
    monkeypatch.setattr("hark.client.hooks.flow._SESSION_END_SECONDS", 60)
    monkeypatch.setattr("hark.hosted.planners.tool_choice._RANKING_SECONDS", 200)
    monkeypatch.setenv("HARK_AUTOSTART", "off")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])


@pytest.fixture
def background_delivery():
    """For a test that empties the spool before it ends."""


@pytest.fixture(autouse=True)
def _delivery_on_request(request, monkeypatch):
    # The SDK's retrying thread would race with a test that arranges the spool, and outlive one that leaves
    # something in it: it would then call on a later test's port, or start a server.
    if "background_delivery" not in request.fixturenames:
        monkeypatch.setattr("hark.client.sdk.link._retry", lambda *_: None)


@pytest.fixture
def clock_at_rest(monkeypatch):
    """Only a request that hangs uses up a time limit, and the rest after it never ends."""
    now = time.time()
    clock = SimpleNamespace(monotonic=lambda: 0.0, time=lambda: now, time_ns=time.time_ns)
    monkeypatch.setattr("hark.client.outbox.time", clock)


@pytest.fixture
def gateway(instance, key, monkeypatch):
    """Hark at HARK_URL, in a fresh workspace. Set `gateway.fault` to break it."""
    with Gateway(instance.api) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HARK_URL", server.url)
        monkeypatch.setenv("HARK_API_KEY", key)
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def memory(gateway):
    return hark.Memory(**SCOPE)


@pytest.fixture
def steps_of(api):
    return lambda run: api.get(f"/v1/runs/{getattr(run, 'id', run)}")["steps"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository, which is the working folder."""
    folder = tmp_path / "my shop"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder
