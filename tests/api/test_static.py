"""The page's files: addresses, headers, caching and compression."""

import gzip
import re
import shutil

import pytest

from hark.api import static
from hark.settings import bundled
from tests.support.clients import Client


@pytest.fixture
def visitor(instance):
    return Client(instance.api, None)


def assets_of(page):
    return re.findall(r'(?:src|href)="([^"]+)"', page.body.decode())


@pytest.mark.parametrize("path", ["/", "/demo", "/demo/lessons", "/console/", "/console/runs/any?step=2"])
def test_every_view_gets_the_page_under_a_strict_policy(visitor, path):
    page = visitor.send("GET", path)

    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    policy = dict(part.split(" ", 1) for part in page.headers["Content-Security-Policy"].split("; "))
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert page.headers["Cache-Control"] == "no-cache"


def test_assets_have_their_types_and_are_kept_for_good(visitor):
    types = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
    paths = assets_of(visitor.send("GET", "/"))

    assert {path.rpartition(".")[2] for path in paths} == set(types)
    for path in paths:
        asset = visitor.send("GET", path)
        assert asset.headers["Content-Type"].startswith(types[path.rpartition(".")[2]])
        assert "immutable" in asset.headers["Cache-Control"]


def test_a_changed_file_moves_every_address(visitor, tmp_path, monkeypatch):
    before = visitor.send("GET", "/")
    changed = shutil.copytree(bundled("frontend"), tmp_path / "frontend")
    (changed / "js/views/runs.js").write_text("// another version")
    monkeypatch.setattr(static, "bundled", lambda name: changed)

    after = visitor.send("GET", "/", headers={"If-None-Match": before.headers["ETag"]})

    assert after.status == 200
    assert not set(assets_of(before)) & set(assets_of(after))
    assert visitor.send("GET", assets_of(before)[0]).status == 404


def test_an_unchanged_page_is_not_sent_again(visitor):
    tag = visitor.send("GET", "/").headers["ETag"]
    again = visitor.send("GET", "/console", headers={"If-None-Match": f'"other", {tag}'})
    assert (again.status, again.body) == (304, b"")


@pytest.mark.parametrize(
    ("accepted", "compressed"),
    [("gzip, br", True), ("br, GZIP;q=0.5", True), ("gzip;q=0", False), ("br", False), ("", False)],
)
def test_compression_is_for_those_who_accept_it(visitor, accepted, compressed):
    answer = visitor.send("GET", "/", headers={"Accept-Encoding": accepted})
    assert ("Content-Encoding" in answer.headers) == compressed
    assert (gzip.decompress(answer.body) if compressed else answer.body) == visitor.send("GET", "/").body


@pytest.mark.parametrize(
    "path", ["/../pyproject.toml", "/assets/../../LICENSE", "//", "/consoles", "/js/main.js"]
)
def test_nothing_else_is_served(visitor, path):
    assert visitor.send("GET", path).json["error"] == "not_found"
    for_a_browser = visitor.send("GET", path, headers={"Accept": "text/html"})
    assert (for_a_browser.status, for_a_browser.body) == (404, visitor.send("GET", "/").body)


def test_the_page_is_only_read(visitor):
    refused = visitor.send("POST", "/console")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")
