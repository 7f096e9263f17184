import json

import psycopg
import pytest
from click.testing import CliRunner

from benchmarks.replay_floor import drops
from hark.cli.group import cli
from hark.cli.scoring import agrees
from hark.domain.recordings import RecordedStep
from hark.domain.runs import Result
from tests.learning.telling import sh, sql


@pytest.fixture
def hark(store, key):
    def run(*arguments):
        return CliRunner(env={**store.environ, "HARK_API_KEY": key, "COLUMNS": "200"}).invoke(cli, arguments)

    return run


def run_line(number, *steps):
    made = [
        {"tool": "bash", "arguments": {"command": text}, "ok": not error, "output": error}
        for text, error in steps
    ]
    return json.dumps({"id": str(number), "environment": "shop", "task": f"task {number}", "steps": made})


@pytest.fixture
def recording(tmp_path):
    missing = "pytest: command not found"
    lines = [
        run_line(1, ("pytest t/a.py", missing), ("bin/test t/a.py", "")),
        run_line(2, ("pytest t/b.py", missing), ("bin/test t/b.py", "")),
        "{cut off",
        run_line(3, ("pytest t/c.py", missing), ("ls", "")),
        run_line(4, ("pytest t/d.py", "")),
    ]
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join(lines))
    return str(path)


def test_replay_scores_each_run_on_the_earlier_ones_and_leaves_nothing(own_store, recording):
    result = CliRunner(env=own_store.environ).invoke(cli, ["replay", "--json", recording])
    report = json.loads(result.stdout)
    counts = {
        "runs": 4,
        "steps": 7,
        "failures": 3,
        "warnings": 3,
        "foreseen": 2,
        "recoveries": 2,
        "agreeing": 1,
    }
    assert report.items() >= (counts | {"precision": 0.6667, "agreement": 0.5}).items()
    assert report["files"][0].items() >= (counts | {"file": recording}).items()
    assert [problem.split(": ")[0] for problem in report["problems"]] == [f"{recording}:3"]
    with psycopg.connect(own_store.maintenance_url) as connection:
        assert connection.execute("SELECT count(*) FROM hark.workspaces").fetchone() == (0,)


def test_replay_prints_a_table(hark, recording):
    rows = [line.split() for line in hark("replay", recording).stdout.splitlines()]
    assert ["named_part", "3", "66.7%", "0", "-", "-"] in rows
    assert ["edit", "0", "-", "2", "50.0%", "100.0%"] in rows
    assert rows[1] == ["runs.jsonl", "4", "3", "3", "66.7%", "66.7%", "66.7%", "50.0%", "100.0%"]


def test_replay_names_a_file_that_it_cannot_read(hark, tmp_path):
    (tmp_path / "notes.txt").write_text("Dear diary")
    result = hark("replay", str(tmp_path / "notes.txt"))
    assert result.exit_code == 1
    assert "notes.txt" in result.stderr


def test_advice_agrees_only_by_what_it_brings_in():
    failed, advised = sql("SELECT name FROM persons"), sql("SELECT name FROM person")
    used, idle = (
        RecordedStep(sql("SELECT age FROM person"), Result(True)),
        RecordedStep(sh("ls"), Result(True)),
    )
    assert agrees(failed, advised, [idle] * 7 + [used])
    assert not agrees(failed, advised, [idle] * 8 + [used])
    assert not agrees(failed, advised, [RecordedStep(used.call, Result(False))])
    assert not agrees(failed, advised, [RecordedStep(sql("SELECT name FROM staff"), Result(True))])


def test_the_floor_notices_a_drop_and_a_missing_file():
    score = {"warnings": 30, "precision": 0.9}
    report = {**score, "files": [{"file": "x/a", **score}], "problems": []}
    assert not list(drops(report, {"each_file": {"precision": 0.88}, "named": {"a": {"precision": 0.9}}}))
    assert len(list(drops(report, {"each_file": {}, "named": {"a": {"precision": 0.91}, "b": {}}}))) == 2


@pytest.fixture
def taught(agent):
    for command, error in [
        ("pytest t/a.py", "pytest: command not found"),
        ("python -m pytest t/b.py", "No module named pytest"),
    ]:
        run = agent.start()
        run.fails("bash", error, command=command)
        run.fails("bash", error, command=command)
        run.works("bash", command=f"bin/test {command.split()[-1]}")
        run.finish()
    for where in (agent, agent.elsewhere(environment="production")):
        run = where.start()
        run.fails("fetch", "`a <b>[red]x[/red]</b>`` is forbidden", page="admin")
        run.finish()


def test_lessons_has_one_entry_a_failure_most_costly_first(hark, taught):
    staging, production = json.loads(hark("lessons", "--json").stdout)
    assert (staging["scope"]["environment"], len(production["failures"])) == ("staging", 1)
    first, second = staging["failures"]
    assert (first["runs"], first["calls"], second["calls"]) == (2, 4, 1)
    assert sorted(first["avoid"]) == ["bash calls that run pytest", "bash calls that run python -m pytest"]
    assert first["instead"] == [{"tool": "bash", "arguments": {"command": "bin/test t/b.py"}}]


def test_lessons_reads_well_and_keeps_text_as_text(hark, taught):
    shown = hark("lessons", "--environment", "staging").stdout
    assert "4 calls in 2 runs" in shown
    assert "bash: bin/test t/b.py" in shown
    assert "[red]x[/red]" in shown
    assert "production" not in shown
    assert "and 1 more" in hark("lessons", "--limit", "1").stdout
    assert (
        "- ``` `a <b>[red]x[/red]</b>`` is forbidden ``` cost 1 call in 1 run."
        in hark("lessons", "--markdown").stdout
    )


def test_lessons_says_when_there_are_none(hark):
    assert "hark import" in hark("lessons").stdout
    assert hark("lessons", "--markdown").stdout == ""
    assert json.loads(hark("lessons", "--json").stdout) == []
