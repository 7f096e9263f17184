import json
import os
import sys

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.client.connecting import hook_commands
from tests.sdk.claude import WRONG, Claude, from_settings, in_process

THEIRS = {
    "permissions": {"allow": ["Bash(ls:*)"]},
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard"}]}],
        "Stop": [{"hooks": [{"type": "command", "command": "tee log | hark hook claude-code; say done"}]}],
        "Notification": [],
    },
    "env": {"GREETING": "héllo"},
}


def connect(*options):
    return CliRunner().invoke(cli, ["connect", "claude-code", *options])


@pytest.fixture
def settings(project):
    return project / ".claude" / "settings.json"


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_connecting_keeps_everything_and_removing_restores_it(settings, gateway, key):
    original = json.dumps(THEIRS, indent="\t", ensure_ascii=False) + "\n"
    write(settings, original)
    settings.chmod(0o640)

    assert connect().exit_code == connect("--block").exit_code == connect("--block").exit_code == 0
    merged = json.loads(settings.read_text())
    assert merged | {"hooks": None} == THEIRS | {"hooks": None}
    for event in ("PreToolUse", "Stop"):
        theirs, ours = merged["hooks"][event]
        assert [theirs] == THEIRS["hooks"][event]
        assert "--block" in ours["hooks"][0]["command"]
    assert key not in settings.read_text()

    assert connect("--remove").exit_code == 0
    assert (settings.read_text(), settings.stat().st_mode & 0o777) == (original, 0o640)


@pytest.mark.parametrize(("options", "name"), [((), "settings.json"), (("--local",), "settings.local.json")])
def test_removing_leaves_no_trace_in_a_project_that_had_no_settings(project, monkeypatch, options, name):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert "steps will wait in the spool" in connect(*options).stdout
    assert [file.name for file in (project / ".claude").iterdir()] == [name]
    connect("--remove")
    assert not (project / ".claude").exists()
    assert "none of Hark's hooks" in connect("--remove").stdout


@pytest.mark.parametrize(
    "text", ["{oops", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"env": {}, "env": {"A": "b"}}']
)
def test_settings_that_cannot_be_merged_are_left_alone(settings, text):
    write(settings, text)
    refused = connect()
    assert (refused.exit_code, settings.read_text()) == (1, text)
    assert "left as it is" in refused.stderr


def test_linked_settings_stay_linked(settings, tmp_path):
    write(tmp_path / "dotfiles.json", '{"model": "x"}')
    settings.parent.mkdir()
    settings.symlink_to(tmp_path / "dotfiles.json")
    connect()
    assert settings.is_symlink()
    assert json.loads(settings.read_text()).keys() == {"model", "hooks"}


def test_the_settings_of_every_project_are_not_changed_by_accident(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    assert "every project" in connect().stderr
    assert not (project / ".claude").exists()


def test_the_hooks_work_off_the_path_and_an_environment_stays_text(settings, project, gateway, api):
    name = 'acme\'s "shop"; touch broken $(touch broken) | x'
    connect("--block", "--environment", name)
    claude = Claude(project, from_settings(settings, env=os.environ | {"PATH": "/usr/bin:/bin"}))

    claude.teach(3)
    assert "bin/test" in claude.prompt()["additionalContext"]
    assert claude.before(WRONG)["permissionDecision"] == "deny"
    assert [scope["scope"]["environment"] for scope in api.get("/v1/scopes")["items"]] == [name]
    assert not (project / "broken").exists()
    connect("--remove")
    assert not settings.exists()


def test_without_a_script_the_hook_runs_the_module(settings, project, gateway, api, monkeypatch):
    monkeypatch.setattr(hook_commands, "_own_program", lambda: None)
    (project / "hark.py").write_text("raise SystemExit('a file of the project')")
    connect()
    Claude(project, from_settings(settings)).prompt()
    assert len(api.get("/v1/runs")["items"]) == 1
    connect("--remove")
    assert not settings.exists()


def test_committed_settings_name_no_home_and_do_nothing_for_a_teammate_without_hark(
    settings, project, monkeypatch
):
    program = project / ".venv" / "bin" / "hark"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    monkeypatch.setattr(sys, "argv", [str(program)])
    connect()
    program.unlink()

    assert str(project) not in settings.read_text()
    assert Claude(project, from_settings(settings, env={"PATH": str(project)})).prompt() is None


def test_connecting_says_when_the_key_does_not_work(project, gateway, monkeypatch):
    monkeypatch.setenv("HARK_API_KEY", "dummy")
    assert "not reached" in connect().stdout


def test_connecting_again_ends_an_outage_in_the_status_too(project, gateway):
    gateway.fault = "bad gateway"
    Claude(project, in_process()).teach()
    assert "Trouble" in CliRunner().invoke(cli, ["status"]).stdout

    gateway.fault = None
    connect()
    assert "Trouble" not in CliRunner().invoke(cli, ["status"]).stdout
