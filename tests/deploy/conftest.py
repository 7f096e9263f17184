import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hark.local.postgres import EmbeddedPostgres
from tests.deploy import minds

TICKER = Path(__file__).with_name("ticker")


@pytest.fixture(scope="session")
def folder():
    with tempfile.TemporaryDirectory(prefix="hark-deploy-tests-") as made:
        Path(made).chmod(0o711)
        yield Path(made)


@pytest.fixture(scope="session")
def server(folder):
    """A Postgres that these tests may restart."""
    with EmbeddedPostgres(folder / "store") as postgres:
        yield postgres


@pytest.fixture(scope="session")
def session_cloud(folder, server):
    from tests.deploy.cloud import open_cloud

    with open_cloud(folder) as opened:
        opened.providers.minds = minds.all_working()
        yield opened


@pytest.fixture(scope="session")
def session_deployer(session_cloud, server, folder):
    from tests.deploy.deployer import Deployer

    return Deployer(session_cloud, server, folder)


@pytest.fixture
def cloud(session_cloud):
    """Each test starts cold, and fails if a function made a call that its role does not allow."""
    session_cloud.functions.reset()
    yield session_cloud
    session_cloud.functions.reset()
    session_cloud.roles.failing.clear()
    session_cloud.providers.minds = minds.all_working()
    denied, session_cloud.roles.denied = session_cloud.roles.denied, []
    assert not denied
    assert not session_cloud.providers.violations


@pytest.fixture
def deployer(session_deployer, cloud):
    return session_deployer


class _Counter(ThreadingHTTPServer):
    """Hears each call of the ticker workflow. `on_tick(number, pid)` runs before it is answered."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Tick)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path-4fj29d"
        self.failures = []

    def handle_error(self, *_):
        # The caller may have been killed.
        if not isinstance(sys.exception(), ConnectionError):
            self.failures.append(sys.exception())


class _Tick(BaseHTTPRequestHandler):
    def do_GET(self):
        pid, number = map(int, self.path.split("/")[-2:])
        self.server.ticks.append(number)
        self.server.on_tick(number, pid)
        self.send_response_only(204)
        self.end_headers()


@pytest.fixture(scope="session")
def session_counter():
    with _Counter() as opened:
        threading.Thread(target=opened.serve_forever, daemon=True).start()
        yield opened
        opened.shutdown()


@pytest.fixture
def counter(session_counter):
    session_counter.ticks, session_counter.on_tick = [], lambda *_: None
    yield session_counter
    failures, session_counter.failures = session_counter.failures, []
    assert not failures


@pytest.fixture(scope="session")
def session_stack(session_deployer, session_counter):
    done = session_deployer.make_deploy(
        *("--stack", "main", "--workflows", TICKER, "--secret", "TICKER_URL"),
        *("--set", "HARK_DEMO_RUNS_PER_DEMO=3", "--alarm-email", "alarms@example.com"),
        HARK_DATABASE_URL=session_deployer.new_database(),
        TICKER_URL=session_counter.url,
    )
    return session_deployer.deployed("main", done)


@pytest.fixture
def stack(session_stack, cloud):
    """Made by `make deploy` from one database URL, with Bedrock, demos and a workflow of the user's."""
    yield session_stack
    cloud.functions.reset()
    session_stack.sql("DELETE FROM hark.runs WHERE status = 'running'")
