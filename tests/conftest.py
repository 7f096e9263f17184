"""Fixtures on a real database.

One store serves the whole session, and each test has a workspace of its own in it. The store is the
embedded Postgres, or a new database on the server that HARK_TEST_DATABASE_URL names.
"""

import os
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from hark.domain.access import Access, Role
from hark.local.instance import LocalInstance
from hark.local.postgres import EmbeddedPostgres
from hark.local.server import LocalServer
from hark.settings import Settings
from hark.store.statements import Engine
from tests.support.clients import Agent, Client
from tests.support.stores import new_store

EXTERNAL_URL = os.environ.get("HARK_TEST_DATABASE_URL")

# Nothing in a test may find the developer's own Hark, cloud account or telemetry.
for name in list(os.environ):
    own = name.startswith(
        ("HARK_", "OTEL_", "OPENAI_", "GEMINI_", "GOOGLE_API", "AWS_PROFILE", "AWS_SESSION")
    )
    if own and not name.startswith(("HARK_TEST_", "HARK_RECORDED_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    SAM_CLI_TELEMETRY="0",
    # A busy test machine is not a database that hangs.
    HARK_DATABASE_TIMEOUT_SECONDS="60",
)

settings.register_profile(
    "hark", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("hark")


@pytest.fixture(autouse=True)
def _same_examples_in_any_order(monkeypatch):
    """Hypothesis mixes in the constants of the modules that earlier tests happened to import."""
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HARK_HOME", str(tmp_path / "hark-home"))


@pytest.fixture(scope="session")
def postgres():
    """The embedded server. Its `superuser_url` makes databases and roles for a test's own use."""
    with tempfile.TemporaryDirectory(prefix="hark-tests-") as folder:
        Path(folder).chmod(0o711)
        with EmbeddedPostgres(Path(folder) / "home") as server:
            yield server


@pytest.fixture(scope="session")
def admin_url(request):
    return EXTERNAL_URL or request.getfixturevalue("postgres").superuser_url


@pytest.fixture(scope="session")
def store(admin_url):
    """The session's migrated store: `runtime_url`, `maintenance_url`, `engine` and `environ`."""
    with new_store(admin_url) as made:
        yield made


@pytest.fixture
def own_store(admin_url):
    """An empty migrated store, for a test that counts or changes what all workspaces share."""
    with new_store(admin_url) as made:
        yield made


@pytest.fixture(autouse=True)
def _skip_postgres_only(request):
    marked = EXTERNAL_URL and request.node.get_closest_marker("postgres_only")
    if marked and request.getfixturevalue("store").engine is not Engine.POSTGRES:
        pytest.skip("depends on Postgres itself")


@pytest.fixture
def make_instance(store, tmp_path):
    """`make_instance(store=..., HARK_SETTING="value")` gives a LocalInstance with other settings."""
    with ExitStack() as stack:

        def make(store=store, **settings):
            return stack.enter_context(LocalInstance(Settings({**os.environ, **store.environ, **settings})))

        yield make


@pytest.fixture(scope="session")
def instance(store, tmp_path_factory):
    """Hark with its default settings and the real local embedder: `instance.services`, `instance.api`."""
    home = tmp_path_factory.mktemp("instance") / "home"
    with LocalInstance(Settings({**os.environ, **store.environ, "HARK_HOME": str(home)})) as opened:
        opened.services.memory.index.embedder.prepare(print)
        yield opened


@pytest.fixture(scope="session")
def services(instance):
    return instance.services


@pytest.fixture
def access(services):
    """A fresh workspace."""
    return Access(services.keys.workspace(f"test-{uuid4()}"))


@pytest.fixture
def key(services, access):
    return services.keys.create(access, role=Role.ADMIN, allow_write=True)["key"]


@pytest.fixture
def api(instance, key):
    """The API in this process, with an admin key of the fresh workspace."""
    return Client(instance.api, key)


@pytest.fixture
def agent(api):
    return Agent(api)


@pytest.fixture(scope="session")
def server_url(instance):
    """The same API over real HTTP."""
    with LocalServer(instance.api, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.url
        server.shutdown()
