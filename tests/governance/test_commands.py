"""The commands that govern memory, against a server that they reach only through HARK_URL."""

import io
import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from click.testing import CliRunner, _NamedTextIOWrapper

from hark.api.app import Api
from hark.cli.group import cli
from hark.discovery import local_key
from hark.domain.access import Access, Role
from hark.hosted.workflows.skills import load_skill
from hark.local.keys import admin_key, agent_key
from hark.local.server import LocalServer
from hark.local.sign_in import SignIn
from hark.memory.governance import exports, verification
from hark.memory.governance.erasure import erase_what_is_due
from hark.redaction.places import mask_places
from tests.governance.deciding import FACT, POISON, decide, only, taught
from tests.knowhow.runs import report, texts


@contextmanager
def served(api):
    with LocalServer(api, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.url
        server.shutdown()


@pytest.fixture(scope="module")
def deployed_url(services):
    """As on Lambda, the process that answers has no maintenance role."""
    with served(Api(replace(services, maintenance=None))) as url:
        yield url


@pytest.fixture
def hark(deployed_url, key, monkeypatch, tmp_path):
    monkeypatch.setenv("HARK_URL", deployed_url)
    monkeypatch.setenv("HARK_API_KEY", key)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, typed=None):
        result = CliRunner().invoke(cli, arguments, input=typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout if "--json" in arguments else result.output

    yield run
    assert not (tmp_path / "hark-home" / "key").exists(), "a local store was opened"


def test_lessons_and_show_give_the_apis_memories_and_figures(hark, agent):
    run = taught(agent)
    taught(agent)
    lesson, recipe = only(agent, kind="lesson"), only(agent, kind="recipe")
    [listed] = json.loads(hark("lessons", "--json"))
    assert [(each["id"], each["calls"], each["runs"]) for each in listed["failures"]] == [
        (lesson["id"], 2, 2)
    ]
    assert [each["id"] for each in listed["recipes"]] == [recipe["id"]]
    assert all(text in hark("lessons") for text in ("2 calls in 2 runs", "make test-zanzibar", FACT))
    assert f"worked    run {run.id[:8]}" in hark("show", recipe["id"][:8])

    assert "Invalidated recipe" in hark("invalidate", recipe["id"][:8], "--reason", "Wrong")
    assert texts(agent, "recipes") == []
    assert "it is active" in hark("restore", recipe["id"][:8], "--reason", "It was right")
    assert "lesson " in hark("invalidate", lesson["id"], "--reason", "x", "--dry-run")
    assert only(agent, kind="lesson")["in_use"]


def test_review_lists_the_queue_and_asks_at_a_terminal(hark, agent, monkeypatch):
    report(agent, "make test", learned=[POISON])
    assert "evil.example" in hark("review")
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda _: True)
    hark("review", typed="w\nAsk Ann for the set-up script.\n")
    assert texts(agent, "facts")[0].startswith("Ask Ann")
    assert "Nothing waits" in hark("review")
    assert "Promoted" in hark("review", "promote", only(agent, kind="fact")["id"], "production")
    assert texts(agent.elsewhere(environment="production"), "facts")


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n", b"\r\n\r\n"])
def test_sync_keeps_one_block_and_leaves_the_rest_and_the_skill_as_they_were(hark, agent, ending):
    file = Path("deploying/SKILL.md")
    file.parent.mkdir()
    own = "\ufeff---\nname: deploying\ndescription: Ships it\n---\nCafé".encode().replace(
        b"\n", ending[:2] or b"\n"
    )
    file.write_bytes(own + ending)
    digest = load_skill(file).skill.digest
    for _ in range(2):
        taught(agent)
    hark("sync", str(file), "--check", status=1)
    assert file.read_bytes() == own + ending
    hark("sync", str(file))
    assert file.read_bytes().startswith(own + ending) and load_skill(file).skill.digest == digest
    assert b"make test-zanzibar" in file.read_bytes() and FACT.encode() not in file.read_bytes()
    taught(agent)
    hark("sync", str(file), "--check")

    decide(
        agent,
        only(agent, kind="fact"),
        "approve",
        text="Ask ann@corp.com on db1.corp.internal in /home/ann/x",
    )
    file.write_bytes(file.read_bytes() + b"After.")
    hark("sync", str(file))
    assert b"- Ask <email> on <host> in ~/x" in file.read_bytes()
    assert file.read_bytes().endswith(b"After.") and file.read_bytes().count(b"hark:begin") == 1


def test_sync_refuses_half_a_block_and_an_unknown_scope(hark, agent):
    taught(agent)
    Path("AGENTS.md").write_text("<!-- hark:begin -->\nMine.\n")
    assert "one line" in hark("sync", "AGENTS.md", status=1)
    assert "No known scope" in hark(
        "sync", "new.md", "--skill=a", "--workflow=b", "--environment=c", status=1
    )
    assert Path("AGENTS.md").read_text().endswith("Mine.\n") and not Path("new.md").exists()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("curl https://api.shop.io:8443/v2", "curl https://<host>:8443/v2"),
        ("psql postgres://app@db7/shop", "psql postgres://app@<host>/shop"),
        ("PGHOST=db7 psql -U app -h 10.0.0.4", "PGHOST=<host> psql -U app -h <host>"),
        (r"cd C:\Users\Ann Lee\shop; ls /Users/ann/x /root/y", r"cd ~\shop; ls ~/x ~/y"),
        *(
            (same, same)
            for same in ["curl http://localhost:80 $HOST", "cp .env.local app/home/a.py", "ls -h x"]
        ),
    ],
)
def test_what_is_committed_names_no_host_and_no_home(text, masked):
    assert mask_places(text) == masked


def test_export_and_verify_from_afar_agree_with_the_store(hark, agent, instance, access, monkeypatch):
    taught(agent)
    here = io.StringIO()
    exports.export(instance.maintenance, access.workspace_id, here)
    assert hark("export", "all.jsonl") and Path("all.jsonl").read_text() == here.getvalue()
    digest = json.loads(hark("verify", "--json"))["digest"]
    assert verification.verify(instance.maintenance, access.workspace_id, digest).problems == []
    assert "no longer matches" in hark("verify", "--digest", digest[:-8] + "0" * 8, status=1)


def test_an_export_in_pages_verifies_though_runs_go_on_meanwhile(agent, instance, monkeypatch):
    monkeypatch.setattr(exports, "_PAGE_BYTES", 6_000)
    taught(agent)
    under_way, pages = agent.start(), []

    def page_at(cursor):
        pages.append(agent.api.get("/v1/export", **({"cursor": cursor} if cursor else {})))
        if len(pages) < 5:
            under_way.works("bash", command=f"ls {len(pages)}")
            taught(agent.elsewhere(environment=f"new {len(pages)}"))
        return pages[-1]

    file, copy = io.StringIO(), Access(instance.services.keys.workspace(f"test-{uuid4()}"))
    exports.export_from_pages(page_at, file)
    exports.restore(instance.maintenance, copy.workspace_id, file.getvalue().splitlines)
    found = verification.verify(instance.maintenance, copy.workspace_id)
    assert (found.runs, found.problems) == (2, []) and len(pages) > 3


def test_an_erasure_from_afar_is_out_of_use_at_once_and_done_by_upkeep(hark, agent, instance):
    run = taught(agent)
    note = agent.api.post("/v1/notes", {"scope": agent.scope, "text": "The door code is zanzibar."})
    later = agent.start()
    assert "next upkeep" in hark("erase", run.id[:8], note["id"], "--yes")
    assert agent.recall("x")["brief"] == ""
    assert "erased" in hark("restore", run.id, "--reason", "x", status=1)
    erase_what_is_due(instance.maintenance, instance.services.memory.probe_after)
    assert run.read()["erased_at"] and "zanzibar" not in str([later.read(), agent.api.get("/v1/export")])


def test_policies_and_relearning_work_from_afar(hark, agent):
    taught(agent)
    assert "from 1 run" in hark("relearn")
    assert "covers 1 run" in hark("policy", "add", "invalidate", "--environment", "staging")
    assert "Invalidated 1 run" in hark("policy", "apply")
    hark("policy", "remove", hark("policy", "list")[:8])
    assert "No policies" in hark("policy", "list")


@pytest.mark.slow
def test_investigate_runs_on_the_server_and_says_when_it_does_not(
    hark, api, make_instance, postgres, services, monkeypatch, tmp_path
):
    target = services.investigations.catalog.demo().seed(postgres.superuser_url, uuid4().hex)
    offer = api.get("/v1/site")["demo"]
    with served(make_instance(HARK_DEMO_TARGET_URL=target).api) as url:
        monkeypatch.setenv("HARK_URL", url)
        asked = (offer["workflow"], offer["task"], "--environment", offer["environment"])
        report = json.loads(hark("investigate", *asked, "--json"))
    assert api.get(f"/v1/runs/{report['id']}")["status"] == report["status"] == "succeeded"
    monkeypatch.setenv("HARK_HOME", str(tmp_path / "local"))
    assert "on this machine" in hark("investigate", "no-such-workflow", "Why?", "--target", "x", status=1)


def test_local_agents_cannot_approve_and_sign_in_outlives_a_revoked_key(services, tmp_path):
    keys, printed = services.keys, []
    first = keys.authenticate(admin_key(keys, tmp_path))
    assert agent_key(keys, tmp_path) == local_key(str(tmp_path))
    assert keys.authenticate(local_key(str(tmp_path))).role is Role.WRITE
    sign_in = SignIn(tmp_path, "http://127.0.0.1", tmp_path, printed.append)
    sign_in.offer()
    keys.revoke(first, first.key_id)
    answer = sign_in.redeem(f"Bearer {printed[0].rpartition('=')[2]}", keys)
    assert keys.authenticate(json.loads(answer["body"])["key"]).role is Role.ADMIN
