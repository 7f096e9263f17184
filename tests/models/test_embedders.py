import hashlib
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from hark.domain.errors import SetupError, Unavailable
from hark.hosted.models.embedders import open_embedder
from hark.hosted.models.embedders.download import HubFile
from hark.hosted.models.embedders.english import ENGLISH
from hark.hosted.models.embedders.local import LocalEmbedder
from hark.hosted.models.embedders.vectors import unit_vector

GEMINI, TITAN = "gemini:gemini-embedding-2", "bedrock:amazon.titan-embed-text-v2:0"
TASK = "Why is the orders lookup by customer email slow?"
CONTENT = b"weights" * 1000
FILE = HubFile("some/model", "a" * 40, "onnx/model.onnx", hashlib.sha256(CONTENT).hexdigest())


def similarity(embedder, first, second):
    return sum(a * b for a, b in zip(embedder.embed(first, 30), embedder.embed(second, 30), strict=True))


@pytest.fixture(scope="module")
def local():
    embedder = open_embedder("local", {}.get)
    embedder.prepare(print)
    return embedder


@pytest.fixture
def hub(monkeypatch):
    """A model hub on loopback that serves `content` under every name."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests += 1
            server.open.wait(60)
            with suppress(OSError):
                self.send_response(server.status)
                self.send_header("X-Repo-Commit", FILE.commit)
                self.send_header("ETag", hashlib.sha256(server.content).hexdigest())
                self.send_header("Content-Length", str(len(server.content)))
                self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.content, server.status, server.requests, server.open = CONTENT, 200, 0, threading.Event()
    server.open.set()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.shutdown()
    server.server_close()


def test_the_local_model_recalls_a_rewording_and_not_another_task(local):
    assert similarity(local, TASK, "Finding a customer's orders got sluggish after the deploy") > 0.5
    assert similarity(local, TASK, "Rotate the TLS certificate") < 0.2


def test_the_local_space_never_changes(local):
    """Vectors are stored. The tolerance allows for processors' int8 kernels, and no change of method."""
    assert local.space == "local:all-MiniLM-L6-v2-int8:256"
    assert local.embed(TASK, 30)[:6] == pytest.approx(
        [-0.017, -0.001, 0.091, -0.023, 0.020, -0.113], abs=0.015
    )


def test_any_text_from_any_thread_gives_the_same_unit_vector(local):
    texts = ["", " ", "\ud800\x00", "the orders of customer 张伟", "word " * 4000, TASK]
    with ThreadPoolExecutor(6) as pool:
        vectors = list(pool.map(lambda text: local.embed(text, 30), texts))
    assert vectors == [local.embed(text, 30) for text in texts]
    assert all(len(vector) == 256 and math.hypot(*vector) == pytest.approx(1) for vector in vectors)


def test_a_cached_model_needs_no_network(local, hub):
    fresh = LocalEmbedder(local._folder, ENGLISH)
    fresh.prepare(pytest.fail)
    assert fresh.embed(TASK, 30) == local.embed(TASK, 30)
    assert hub.requests == 0


def test_an_unreachable_hub_is_explained_and_asked_once(hub, tmp_path):
    hub.status = 503
    embedder = LocalEmbedder(tmp_path, ENGLISH)
    for _ in range(3):
        with pytest.raises(Unavailable, match=r"Could not download .* HF_ENDPOINT"):
            embedder.embed(TASK, 60)
    assert hub.requests == 1


def test_a_slow_download_holds_up_one_request_only(hub, tmp_path):
    hub.open.clear()
    embedder = LocalEmbedder(tmp_path, ENGLISH)
    for timeout in (0.05, 3600):
        with pytest.raises(Unavailable, match="still downloading"):
            embedder.embed(TASK, timeout)
    hub.status = 503
    hub.open.set()
    embedder._download.join()


def test_a_wrong_download_is_not_used_and_a_damaged_file_is_replaced(hub, tmp_path):
    hub.content = b"something else"
    with pytest.raises(Unavailable, match="SHA-256"):
        FILE.download(tmp_path)
    assert FILE.cached(tmp_path) is None
    hub.content = CONTENT
    FILE.download(tmp_path)
    (tmp_path / FILE.name).write_bytes(CONTENT[:10])
    assert FILE.cached(tmp_path) is None
    FILE.download(tmp_path)
    assert FILE.cached(tmp_path).read_bytes() == CONTENT


@pytest.mark.slow
def test_two_processes_may_download_at_once(hub, tmp_path):
    script = (
        f"from hark.hosted.models.embedders.download import *; {FILE!r}.download(Path({str(tmp_path)!r}))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert FILE.cached(tmp_path).read_bytes() == CONTENT


@pytest.mark.parametrize("name", [GEMINI, TITAN])
def test_a_hosted_embedder_gives_one_unit_vector_for_each_text(providers, name):
    providers.minds[name.partition(":")[2]] = lambda _: None
    embedder = open_embedder(name, os.environ.get)
    assert similarity(embedder, "slow orders query", "slow orders query") == pytest.approx(1)
    assert abs(similarity(embedder, "slow orders query", "expired certificate")) < 0.3
    assert all(len(embedder.embed(text, 30)) == 256 for text in ("", "é" * 60_000))
    assert not embedder.calibrated


def test_gemini_is_told_its_task_by_prefix(providers):
    providers.minds["gemini-embedding-2"] = lambda _: None
    embedder = open_embedder(GEMINI, os.environ.get)
    embedder.embed("slow query", 30)
    assert providers.shown["gemini-embedding-2"][0].heard == ["task: sentence similarity | query: slow query"]
    assert embedder.default_threshold == 0.73


@pytest.mark.parametrize("name", [GEMINI, TITAN])
def test_a_hosted_embedder_that_is_down_is_asked_once(providers, monkeypatch, name):
    monkeypatch.setattr("hark.hosted.models.embedders.hosted.time", SimpleNamespace(monotonic=lambda: 1.0))
    providers.minds[name.partition(":")[2]] = lambda _: "outage"
    embedder = open_embedder(name, os.environ.get)
    for _ in range(2):
        with pytest.raises(Unavailable, match="outage"):
            embedder.embed(TASK, 30)
    assert len(providers.shown[name.partition(":")[2]]) == 1


@pytest.mark.parametrize("values", [[0.0] * 256, [math.nan] * 256, [math.inf] * 256, [1.0] * 1024])
def test_an_unusable_vector_is_refused(values):
    with pytest.raises(Unavailable):
        unit_vector(values, "some-space")


@pytest.mark.parametrize("name", ["openai:x", "gemini", "bedrock:", "Local"])
def test_an_unknown_embedder_lists_the_choices(name):
    with pytest.raises(SetupError, match="Set it to local"):
        open_embedder(name, {}.get)
