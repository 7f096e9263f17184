"""The commands that read and govern a workspace, on the test store."""

import json

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from tests.governance.history import make_history
from tests.support.clients import SCOPE


@pytest.fixture
def hark(store, key):
    def run(*arguments, fails=False, **settings):
        environ = store.environ | {"HARK_API_KEY": key} | settings
        result = CliRunner().invoke(cli, list(map(str, arguments)), env=environ, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.stderr if fails and result.stderr else result.stdout

    return run


def test_help_lists_every_command(hark):
    listed = hark("--help")
    assert all(f"  {name} " in listed for name in cli.list_commands(None))


def test_runs_are_listed_shown_and_invalidated_by_the_start_of_an_id(hark, agent):
    run = agent.start("Look at [bold]this[/bold] :smile:")
    run.fails("sql", "permission denied for table salaries", query="SELECT * FROM salaries")
    run.finish("failed")

    assert run.id[:8] in hark("runs")
    shown = hark("show", run.id[:8])
    assert "[bold]this[/bold] :smile:" in shown and "denied: permission denied for table salaries" in shown
    lesson_id = agent.api.get("/v1/lessons")["items"][0]["id"]
    assert f"run {run.id[:8]}, step 1" in hark("show", lesson_id)

    assert "Invalidated experience" in hark("invalidate", run.id[:8], "--reason", "A test run")
    assert json.loads(hark("show", lesson_id, "--json"))["state"] == "withdrawn"
    assert "UUID" in hark("show", "nonsense", fails=True)


def test_commands_reach_a_server_through_hark_url(hark, agent, server_url):
    run, remote = agent.start(), {"HARK_URL": server_url, "HARK_DATABASE_URL": None}
    assert [found["id"] for found in json.loads(hark("runs", "--json", **remote))] == [run.id]
    assert "not known" in hark("runs", fails=True, **remote | {"HARK_API_KEY": "wrong"})
    assert "Verified 1 run" in hark("verify", **remote)


@pytest.mark.parametrize(
    ("command", "settings", "said"),
    [
        ("verify", {"HARK_DATABASE_URL": None}, "HARK_DATABASE_URL is not"),
        ("runs", {"HARK_PROBE_AFTER_SECONDS": "1e12"}, "less than or equal to 1000000000"),
        ("runs", {"HARK_DEMO_DAYS": "9999999"}, "less than or equal to 36500"),
        (
            "migrate --runtime-role app",
            {"HARK_DATABASE_URL": None, "HARK_MAINTENANCE_DATABASE_URL": None},
            "goes with HARK_DATABASE_URL",
        ),
    ],
)
def test_a_setting_that_cannot_do_what_it_says_is_refused(hark, command, settings, said):
    assert said in hark(*command.split(), fails=True, **settings)


def test_a_key_is_printed_alone_and_can_be_revoked(hark, api):
    [printed] = hark("keys", "create", "--role", "read", "--name", "dashboard").split()
    assert api.with_key(printed).get("/v1/workspace")["role"] == "read"

    [listed] = [key for key in json.loads(hark("keys", "list", "--json")) if key["name"] == "dashboard"]
    hark("keys", "revoke", listed["id"])
    assert api.with_key(printed).send("GET", "/v1/workspace").status == 401


def test_notes_and_holdouts_find_the_only_scope(hark, agent):
    assert "--skill" in hark("note", "Use the replica", fails=True)
    assert "too few runs" in hark("impact")
    agent.start().finish()

    hark("note", "Use the replica", "--author", "ops")
    assert "Use the replica" in agent.recall("anything")["brief"]
    hark("holdout", 0.5)
    assert "too few runs" in hark("impact")
    assert json.loads(hark("impact", "--json"))[0]["scope"] == SCOPE


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.gz"])
def test_export_import_verify_and_erase(hark, agent, store, tmp_path, name):
    history, copy = make_history(agent), ("--workspace", f"copy-{tmp_path}")
    kept = hark("verify").split()[-1]

    hark("export", tmp_path / name)
    assert json.loads(hark("import", tmp_path / name, "--json", *copy)) == {
        "runs": 2,
        "steps": 5,
        "failures": 3,
    }
    assert "matches" in hark("verify", "--digest", kept, *copy)
    assert "Nothing new. Hark already had 2 runs." in hark("import", tmp_path / name, *copy)
    hint = hark("import", tmp_path / name, "--workspace", f"third {tmp_path}")
    assert f"`hark lessons --workspace 'third {tmp_path}'`" in hint

    hark("erase", history.source.id, *copy)
    assert history.mark not in hark("export", *copy)
    assert history.mark in hark("export")
    assert "(1 erased)" in hark("verify", "--digest", kept, *copy)

    store.sql("DELETE FROM hark.steps WHERE run_id = %s", history.reached.id)
    assert "step 1 was removed" in hark("verify", fails=True)


def test_a_policy_is_added_applied_and_removed(hark, agent):
    agent.start().finish()
    assert "would cover 1 run" in hark("policy", "add", "erase", "--older-than", 0, "--dry-run")
    assert "No policies" in hark("policy", "list")

    hark("policy", "add", "invalidate", "--environment", SCOPE["environment"])
    assert hark("policy", "apply").splitlines() == ["Invalidated 1 run.", "Erased 0 runs."]
    hark("policy", "remove", hark("policy", "list").split()[0])
    assert "No policies" in hark("policy", "list")
