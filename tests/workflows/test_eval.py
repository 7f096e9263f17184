import json
import re
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from hark.hosted.tools.tables import Table
from hark.hosted.workflows.format import Expectation
from hark.hosted.workflows.manifest import parse_manifest
from hark.local.evaluation import Evaluation, mismatches, verdict
from tests.workflows.authoring import ENVIRONMENT, HEAD

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def figures(example):
    return [(example[run]["tool_calls"], example[run]["failures"]) for run in ("cold", "warm")]


@pytest.mark.slow
def test_the_example_of_add_workflow_runs(hark, tmp_path, store, monkeypatch):
    folder = tmp_path / "repository/what-changed"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(*blocks("ADD_WORKFLOW.md", "markdown"))
    (folder / "workflow.toml").write_text("\n".join(blocks("ADD_WORKFLOW.md", "toml")))
    monkeypatch.chdir(folder.parent)
    Path("README.md").write_text("Hello")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init", "-qb", "master"], ["add", "README.md"], ["commit", "-qm", "Say hello"]):
        subprocess.run([*git, *words], check=True)
    for name, value in store.environ.items():
        monkeypatch.setenv(name, value)

    (commands,) = blocks("ADD_WORKFLOW.md", "sh")
    checked, investigated, evaluated = (hark(*shlex.split(line)[1:]).stdout for line in commands.splitlines())

    assert "note" not in checked and "Say hello" in investigated
    assert "cold  pass  calls 2, failed 1" in evaluated and "warm  pass  calls 1, failed 0" in evaluated


def test_the_reference_s_declarations_are_valid_and_it_names_every_key():
    manifest = parse_manifest(ROOT, "\n".join([HEAD, ENVIRONMENT, *blocks("docs/workflows.md", "toml")]))
    assert len(manifest.tools) == 6
    text, tables = (ROOT / "docs/workflows.md").read_text(), Table.__subclasses__()
    for table in tables:
        tables += table.__subclasses__()
        assert [key for key in table.model_fields if not re.search(rf"`{key}\b", text)] == []


def test_a_new_workflow_runs_as_it_is(hark, author, investigate):
    (author.folder / "SKILL.md").unlink()
    hark("workflow", "new", author.folder)
    cold, warm = investigate(), investigate()
    assert [(run.tool_calls, run.failures) for run in (cold, warm)] == [(2, 1), (1, 0)]
    assert warm.diagnosis == "payments reported: the gateway's certificate has expired"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lock-contention", "ci-triage", "query-regression"])
def test_memory_helps_each_bundled_workflow(hark, name, tmp_path):
    examples = json.loads(hark("workflow", "eval", name, "--json").stdout)["examples"]
    assert {each["memory"] for each in examples} == {"helped"}
    assert all(figures(each) == [(4, 1), (3, 0)] and each["warm"]["findings"] for each in examples)
    assert not (tmp_path / "hark-home").exists()


@pytest.mark.slow
def test_eval_fails_on_a_missed_finding_and_goes_on_past_a_broken_example(hark, tmp_path):
    folder = tmp_path / "logs"
    hark("workflow", "new", folder)
    (folder / "stage.py").write_text("def stage(url):\n    raise OSError('no')\n    yield")
    manifest = folder / "workflow.toml"
    more = '[[examples]]\ntask = "a"\nstage = "stage.py:stage"\n[[examples]]\ntask = "b"\n'
    manifest.write_text(manifest.read_text().replace('"payments"', '"mail"') + more)

    output = hark("workflow", "eval", folder, status=1).stdout

    assert "missing error component='mail'" in output and "examples[2].stage: It raised OSError" in output
    assert output.endswith("1 of 3 passed cold and warm. Memory helped in 1.\n")


def test_eval_judges_memory_only_after_a_different_task(hark, author, services):
    (author.folder / "SKILL.md").unlink()
    hark("workflow", "new", author.folder)
    investigations = replace(services.investigations, catalog=author.catalog)
    hosting = SimpleNamespace(investigations=investigations, keys=services.keys, database=services.database)
    text = (author.folder / "workflow.toml").read_text()

    def compare(text):
        return Evaluation(hosting, author.folder, parse_manifest(author.folder, text), "").compare(1)

    taught, alone = compare(text), compare(re.sub("taught_by.*", "", text))
    assert (taught["memory"], figures(taught)) == ("helped", [(2, 1), (1, 0)])
    assert taught["taught_by"].startswith("Customers cannot pay")
    assert (alone["memory"], alone["taught_by"]) == ("not judged", None)


def test_an_expectation_is_part_of_a_finding_and_an_empty_list_expects_none():
    findings = [{"kind": "slow", "subject": {"table": "a", "ms": 9}}]
    assert (
        mismatches([Expectation(kind="slow", subject={"table": "a"})], findings)
        == mismatches(None, findings)
        == []
    )
    assert mismatches([Expectation(kind="fast")], findings) == ["missing fast"]
    assert mismatches([], findings) == ["unexpected slow table='a' ms=9"]


def test_fewer_calls_do_not_help_when_the_answer_is_lost():
    def run(passed, calls):
        return {"passed": passed, "failures": 0, "tool_calls": calls}

    pairs = [
        ((True, 4), (True, 3)),
        ((True, 4), (False, 1)),
        ((False, 4), (False, 1)),
        ((True, 4), (True, 4)),
    ]
    assert [verdict(run(*cold), run(*warm)) for cold, warm in pairs] == [
        "helped",
        "hurt",
        "no difference",
        "no difference",
    ]
