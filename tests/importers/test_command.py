"""`hark import`, as a person runs it."""

import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from tests.importers import sessions
from tests.importers.samples import chat, run_line, transcript, write_lines
from tests.support.commands import HARK


def hark_import(*arguments):
    return CliRunner().invoke(cli, ["import", *map(str, arguments)], catch_exceptions=False)


def test_a_folder_of_mixed_formats(remote, tmp_path):
    write_lines(tmp_path / "logs" / "project" / "session.jsonl", transcript())
    (tmp_path / "logs" / "runs.gz").write_bytes(gzip.compress(json.dumps(run_line()).encode()))

    first, again = hark_import(tmp_path / "logs"), hark_import(tmp_path / "logs")

    assert first.stdout.startswith("Imported 2 runs, 4 steps and 2 failures.")
    assert "hark lessons" in first.stdout
    assert (again.exit_code, again.stdout) == (0, "Nothing new. Hark already had 2 runs.\n")


@pytest.mark.parametrize("records", [chat(), transcript()])
def test_scope_options_put_a_copy_where_they_say(remote, tmp_path, stored, records):
    path = write_lines(tmp_path / "log", records)
    options = ["--skill", "clerk", "--workflow", "refunds", "--environment", "eu", "--json"]
    hark_import(path)

    assert json.loads(hark_import(path, *options).stdout) == {"runs": 1, "steps": 2, "failures": 1}
    assert json.loads(hark_import(path, *options).stdout) == {"runs": 0, "steps": 0, "failures": 0}
    assert {"skill": "clerk", "workflow": "refunds", "environment": "eu"} in [r["scope"] for r in stored()]


@pytest.mark.parametrize(("options", "output"), [((), ""), (("--contents",), "3 passed")])
def test_successful_output_is_sent_only_on_request(remote, tmp_path, stored, options, output):
    hark_import(write_lines(tmp_path / "log", transcript()), *options)

    assert stored()[0]["steps"][1]["output"] == output


def test_a_bad_line_is_a_warning(remote, tmp_path):
    path = tmp_path / "[red]runs.jsonl"
    path.write_text(json.dumps(run_line()) + '\n{"id": "cu')

    result = hark_import(path, "--json")

    assert (result.exit_code, json.loads(result.stdout)["runs"]) == (0, 1)
    assert result.stderr.startswith(f"{path}:2: bad or cut-off JSON")


def test_an_unknown_format_fails_after_the_rest_is_imported(remote, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")

    result = hark_import(tmp_path / "table.csv", write_lines(tmp_path / "runs", [run_line()]))

    assert result.exit_code == 1
    assert "table.csv: unknown format" in result.stderr
    assert result.stdout.startswith("Imported 1 run,")


def test_bad_arguments_are_refused_before_anything_is_opened(tmp_path):
    assert "does not exist" in hark_import(tmp_path / "absent").stderr
    assert "--environment" in hark_import(tmp_path, "--environment", " ").stderr


def test_a_terminal_gets_a_progress_bar(remote, tmp_path):
    screen, terminal = os.openpty()
    command = [*HARK, "import", write_lines(tmp_path / "runs", [run_line()]), "--json"]

    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)

    assert b"100%" in os.read(screen, 10_000)
    assert json.loads(result.stdout)["runs"] == 1


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_with_no_argument_the_installed_clients_histories_are_offered(remote, home, stored, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    write_lines(home / ".claude/projects/shop/1.jsonl", transcript())
    write_lines(home / "elsewhere/sessions/2026/06/01/rollout.jsonl", sessions.codex())
    write_lines(home / "elsewhere/history.jsonl", [{"text": "Fix the cart"}])
    sessions.gemini_chat(home / ".gemini", sessions.gemini())
    sessions.opencode_database(home / ".local/share/opencode/opencode.db", sessions.opencode())

    unanswered = hark_import()
    assert (unanswered.exit_code, stored()) == (1, [])
    assert "hark import --yes" in unanswered.stderr
    assert re.findall(r"(?m)^(.*): 0.1 MB", unanswered.stderr) == [
        "Claude Code",
        "Codex",
        "Gemini CLI",
        "OpenCode",
    ]

    assert "Imported 1 run," in CliRunner().invoke(cli, ["import"], input="n\ny\nn\nn\n").stdout
    rest = hark_import("--yes")
    assert rest.stdout.startswith("Imported 3 runs, 6 steps and 3 failures. Hark already had 1 run.")
    assert len(rest.stderr.splitlines()) == 4
    assert len({tuple(run["scope"].values()) for run in stored()}) == 1


def test_with_no_argument_and_no_history(home):
    assert "Found no sessions" in hark_import().stderr


def test_without_a_server_from_standard_input(store, key, stored):
    result = subprocess.run(
        [sys.executable, "-m", "hark", "import", "-", "--json"],
        input=gzip.compress(json.dumps(chat()).encode()),
        env={**os.environ, **store.environ, "HARK_API_KEY": key},
        capture_output=True,
        check=True,
    )

    assert json.loads(result.stdout) == {"runs": 1, "steps": 2, "failures": 1}
    assert [run["task"] for run in stored()] == ["Refund order 7"]
