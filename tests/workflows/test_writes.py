"""A declared tool that writes, through the real run loop, against a server that counts its writes."""

import threading
from datetime import timedelta

import pytest

from hark.hosted.runs import leases
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.hosted.tools.toolbox import Toolbox
from tests.support.clients import Client

RESTART = """
[tools.restart]
description = "Restart a service."
http = "POST /restart/{service}"
private = true
headers.X-Key = "${KEY}"
parameters.service = "A service"
[[procedure.steps]]
id = "restart"
tool = "restart"
arguments.service = "web"
alternatives = [{ tool = "restart", arguments.service = "web-2" }]
"""


@pytest.fixture(autouse=True)
def _restarts(author, web):
    author.secrets.update(API=web.url, KEY="marmalade")
    author.write(RESTART, environment='target = "API"')


def test_a_write_is_refused_simulated_or_made(investigate, web):
    refused, simulated = investigate(), investigate(writes="simulate")
    assert (refused.status, refused.skipped[0]["why"]) == ("failed", "write_refused")
    assert "--allow-write" in refused.diagnosis
    assert [(each["why"], each["arguments"]) for each in simulated.skipped] == [
        ("simulated", {"service": "web"})
    ]
    assert not web.requests

    web.otherwise = lambda seen: (200, {}, f"done with {seen.headers['X-Key']}".encode())
    made = investigate(writes="allow")
    assert (made.status, [each.path for each in web.requests]) == ("succeeded", ["/restart/web"])
    assert "marmalade" not in str(made.view)


def test_the_flags_of_the_command_line_decide(author, hark, web, store, monkeypatch):
    for name, value in {**store.environ, **author.secrets}.items():
        monkeypatch.setenv(name, value)
    command = ("investigate", author.folder, "Restart it.")

    assert "--allow-write" in hark(*command, status=1).output
    assert "restart" in hark(*command, "--dry-run").output
    assert not web.requests
    hark(*command, "--allow-write")
    assert len(web.requests) == 1


def test_over_the_api_a_write_takes_a_key_with_that_right(author, make_instance, access, web):
    instance = make_instance(HARK_WORKFLOWS=str(author.folder), **author.secrets)
    plain, entitled = (
        Client(instance.api, instance.services.keys.create(access, allow_write=right)["key"])
        for right in (False, True)
    )
    body = {"workflow": "trial", "environment": "live", "task": "Restart it.", "wait": True}

    assert plain.send("POST", "/v1/investigations", {**body, "allow_write": True}).status == 403
    assert entitled.post("/v1/investigations", body)["status"] == "failed"
    assert not web.requests
    assert entitled.post("/v1/investigations", {**body, "allow_write": True})["status"] == "succeeded"
    assert len(web.requests) == 1


def test_a_write_that_timed_out_is_not_followed_by_an_alternative(author, investigate, web):
    release = threading.Event()
    web.otherwise = lambda _: release.wait() and (200, {}, b"")
    author.write(RESTART.replace("private", "seconds = 0.2\nprivate"), environment='target = "API"')

    run = investigate(writes="allow")
    release.set()

    assert (run.calls, run.status) == (["restart web"], "failed")
    assert "may have happened" in run.diagnosis


def test_a_write_is_not_repeated_after_a_crash(investigate, services, access, web, monkeypatch):
    class Crash(BaseException):
        pass

    execute = Toolbox.execute

    def execute_and_crash(toolbox, call, timeout):
        execute(toolbox, call, timeout)
        raise Crash

    investigations = investigate.investigations
    run_id = investigations.start(access, Job("trial", "live", writes="allow"), "Restart it.")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Toolbox, "execute", execute_and_crash)
        investigations.work(access.workspace_id, run_id)
    lapsed = leases.claim(services.database, access.workspace_id, run_id, timedelta(seconds=30), seize=True)
    leases.release(services.database, lapsed)
    investigations.work(access.workspace_id, run_id)

    report = run_view(services.database, access.workspace_id, run_id)["report"]
    assert (len(web.requests), report["status"], report["error_codes"]) == (1, "failed", ["outcome_unknown"])
