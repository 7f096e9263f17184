import pytest

from hark.api.events import InProcessTransport
from hark.client.upload import Counts, Upload
from hark.formats.importers.files import read_path
from tests.importers.samples import write_lines


@pytest.fixture
def send(instance, key, tmp_path):
    """Imports records into the test's workspace, and gives the new runs, steps and failures."""

    def send(records, transport=None, contents=False):
        counts = Counts()
        upload = Upload(
            transport or InProcessTransport(instance.api, key), counts, pytest.fail, keep_scope=True
        )
        for run in read_path(write_lines(tmp_path / "sent", records), pytest.fail, contents=contents):
            upload.add(run)
        upload.flush()
        return counts.runs, counts.steps, counts.failures

    return send


@pytest.fixture
def stored(api):
    """The workspace's runs in full, oldest first."""
    return lambda: [api.get(f"/v1/runs/{run['id']}") for run in reversed(api.get("/v1/runs")["items"])]


@pytest.fixture
def remote(monkeypatch, server_url, key):
    monkeypatch.setenv("HARK_URL", server_url)
    monkeypatch.setenv("HARK_API_KEY", key)
