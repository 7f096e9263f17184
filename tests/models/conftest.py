import os
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from hark.hosted.models import budgets
from hark.hosted.planners.model import surface
from hark.memory.recall import index
from tests.models.loopback import Providers
from tests.models.rig import Rig

_OURS = ("AWS_", "OPENAI_", "GEMINI_", "GOOGLE_", "HARK_MODEL", "HARK_FAST", "HARK_STRONG", "HARK_EMBEDDER")


@pytest.fixture(autouse=True)
def _no_clock_decides(monkeypatch):
    """A busy test machine is not an embedder that hangs, and midnight does not renew a test's budget."""
    monkeypatch.setattr(index, "_EMBED_SECONDS", 120)
    monkeypatch.setattr(surface, "_RANKING_SECONDS", 120)
    began = datetime.now(UTC)
    monkeypatch.setattr(budgets, "datetime", SimpleNamespace(now=lambda _: began))


@pytest.fixture
def providers(monkeypatch):
    """The three providers on loopback, and an environment that can reach no others."""
    server = Providers()
    for name in [name for name in os.environ if name.startswith(_OURS)]:
        monkeypatch.delenv(name)
    unread = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in (server.environment | unread | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()
    assert server.violations == []


@pytest.fixture
def rig(providers, make_instance, access, store):
    """Models' health and request counts belong to no workspace, so each test clears them."""
    store.sql("DELETE FROM hark.model_health")
    store.sql("DELETE FROM hark.rate_windows WHERE name LIKE 'model:%'")
    return Rig(providers, make_instance, access)
