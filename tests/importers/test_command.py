"""`hark import`, as a person runs it."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from tests.importers.samples import chat, run_line, transcript, write_lines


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


def test_a_terminal_gets_a_progress_bar(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    result = hark_import(write_lines(tmp_path / "runs", [run_line()]), "--json")

    assert "100%" in result.stderr
    assert json.loads(result.stdout)["runs"] == 1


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
