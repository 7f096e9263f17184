"""`hark doctor`, `hark reembed` and `hark calibrate`, on a store of their own."""

import json
import socket

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.memory.recall.calibration import choose_threshold
from tests.models.loopback.common import KEY, Say
from tests.models.rig import GEMINI, NOVA, OPENAI, call
from tests.support.clients import Agent, Client

EMBEDDING = "gemini-embedding-2"
HOSTED = {"HARK_EMBEDDER": f"gemini:{EMBEDDING}"}
TASKS = ["Count the unpaid invoices", "Rotate the expired certificate", "Find who locks the inventory"]


@pytest.fixture
def hark(providers, own_store):
    providers.minds[EMBEDDING] = lambda _: None

    def run(*arguments, **settings):
        return CliRunner().invoke(cli, arguments, env=own_store.environ | settings, catch_exceptions=False)

    return run


@pytest.fixture
def agent_with(make_instance, own_store):
    key = Client.in_new_workspace(make_instance(own_store)).key
    return lambda **settings: Agent(Client(make_instance(own_store, **settings).api, key))


def examined(result):
    return {
        check["name"]: (check["status"], check["detail"]) for check in json.loads(result.stdout)["checks"]
    }


def test_the_doctor_tries_every_part(hark, providers):
    ready = call("report_ready", ready=True)
    models = [NOVA, GEMINI, OPENAI, "openai:ollama-tiny"]
    providers.minds |= {model.partition(":")[2]: lambda _: ready for model in models}
    result = hark("doctor", "--json", HARK_MODELS=",".join(models))
    assert result.exit_code == 0
    assert {name: status for name, (status, _) in examined(result).items()} == {
        **dict.fromkeys(["database", "schema", "embedder", "threshold", "vectors", *models[:3]], "ok"),
        "openai:ollama-tiny": "warning",
    }


def test_the_doctor_names_a_fix_for_each_failure_even_with_the_database_away(hark, providers):
    providers.minds |= {
        NOVA.partition(":")[2]: lambda _: "unauthorized",
        "mute": lambda _: Say(text="Ready!"),
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = hark(
            "doctor",
            "--json",
            HARK_DATABASE_URL=f"postgresql://hark:hunter22@127.0.0.1:{closed.getsockname()[1]}/hark",
            HARK_EMBEDDER="gemini:retired",
            HARK_MODELS=f"{NOVA},{GEMINI},openai:mute",
        )
    fixes = {
        "database": "Check HARK_DATABASE_URL",
        "embedder": "Check the model's name",
        NOVA: "get-foundation-model-availability",
        GEMINI: "shut down",
        "openai:mute": "openai-json:mute",
    }
    checks = examined(result)
    assert {
        name: (status, fixes[name] in detail) for name, (status, detail) in checks.items()
    } == dict.fromkeys(fixes, ("failed", True))
    assert result.exit_code == 1
    assert "hunter22" not in result.output
    assert KEY not in result.output


@pytest.mark.slow
def test_the_doctor_sees_a_schema_from_a_later_version_and_mistaken_settings(hark, own_store):
    own_store.sql("INSERT INTO hark.migrations (version) VALUES (9999)")
    result = hark("doctor", HARK_MODELS="gpt-5", HARK_EMBEDDER="best")
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["ok", "database"],
        ["failed", "schema"],
        ["failed", "embedder"],
        ["failed", "models"],
    ]
    assert "Upgrade Hark" in result.stdout


def test_a_new_embedder_never_sees_old_vectors_until_they_are_moved(hark, providers, agent_with):
    before, after = agent_with(), agent_with(**HOSTED)
    experiences = [before.start(task).finish() for task in [*TASKS, "A mistake"]]
    before.api.post(f"/v1/experiences/{experiences.pop()}/invalidate", {"reason": "wrong"})
    assert after.recall(TASKS[0])["experiences"] == []
    checks = examined(hark("doctor", "--json", **HOSTED))
    assert "3 in local:all-MiniLM" in checks["vectors"][1]
    assert checks["threshold"] == ("warning", "0.73, uncalibrated. Run `hark calibrate`.")

    providers.shown.clear()
    providers.minds[EMBEDDING] = lambda _: "daily_quota" if len(providers.shown[EMBEDDING]) == 3 else None
    stopped = hark("reembed", **HOSTED)
    assert (stopped.exit_code, "2 of 3 were moved" in stopped.stderr) == (1, True)
    resumed = json.loads(hark("reembed", "--json", **HOSTED).stdout)

    assert (resumed["moved"], resumed["reachable"], resumed["remaining"]) == (1, 3, 0)
    assert [after.recall(task)["experiences"][0]["id"] for task in TASKS] == experiences
    assert after.recall("A mistake")["experiences"] == before.recall(TASKS[0])["experiences"] == []
    assert "3 in gemini:" in hark("reembed", "--dry-run").stdout


def test_the_commands_keep_to_the_embedders_budget(hark, providers):
    capped = HOSTED | {"HARK_EMBEDDER_REQUESTS_PER_DAY": "2"}
    assert "Raise HARK_EMBEDDER_REQUESTS_PER_DAY" in hark("calibrate", **capped).stderr
    assert examined(hark("doctor", "--json", **capped))["embedder"][0] == "failed"
    assert len(providers.shown[EMBEDDING]) == 2


def test_runs_keep_to_the_embedders_budget_and_go_on_without_it(hark, providers, agent_with):
    agent = agent_with(**HOSTED, HARK_EMBEDDER_REQUESTS_PER_DAY="2")
    assert all(agent.start(task).finish() for task in TASKS)
    assert len(providers.shown[EMBEDDING]) == 2
    assert json.loads(hark("reembed", "--json", **HOSTED).stdout)["moved"] == 1


def test_a_calibrated_threshold_changes_what_is_recalled(hark, agent_with, tmp_path):
    examples = tmp_path / "examples.json"
    examples.write_text(json.dumps({"groups": [["a b c d", "a b e f"], ["g h i j", "g h k l"], ["m n"]]}))
    agent = agent_with(**HOSTED)
    agent.start("count the unpaid invoices").finish()

    def recalled():
        return len(agent.recall("count the overdue bills")["experiences"])

    assert "would be" in hark("calibrate", str(examples), "--dry-run", **HOSTED).stdout
    assert recalled() == 0
    result = json.loads(hark("calibrate", str(examples), "--json", **HOSTED).stdout)
    assert (result["precision"], result["recall"], result["previous"], recalled()) == (1, 1, 0.73, 1)
    assert examined(hark("doctor", "--json", **HOSTED))["threshold"][0] == "ok"
    assert examined(hark("doctor", "--json"))["threshold"][1].startswith("0.50")
    hark("calibrate", "--reset", **HOSTED)
    assert recalled() == 0


@pytest.mark.slow
def test_the_bundled_examples_calibrate_the_local_model(hark):
    result = json.loads(hark("calibrate", "--json").stdout)
    assert (result["related_pairs"], result["unrelated_pairs"]) == (90, 1680)
    assert 0.35 <= result["threshold"] <= 0.5
    assert result["precision"] > 0.75


@pytest.mark.slow
def test_examples_that_cannot_calibrate_store_nothing(hark, own_store, tmp_path):
    mistakes = {
        "{": "cannot be read as JSON",
        "[]": "too few groups",
        '{"groups": [["a"], [7]]}': "Group 2",
        '{"groups": [["a"], ["b"]]}': "both related and unrelated",
        '{"groups": [["a", "b"], ["a", "b"]]}': "No threshold tells",
    }
    for text, message in mistakes.items():
        (tmp_path / "examples.json").write_text(text)
        result = hark("calibrate", str(tmp_path / "examples.json"), **HOSTED)
        assert (result.exit_code, message in result.stderr) == (1, True)
    assert own_store.sql("SELECT * FROM hark.embedding_spaces") == []


def test_the_threshold_falls_in_the_middle_of_a_gap():
    chosen = choose_threshold(
        [(0.9, True), (0.8, True), (0.1, True), (0.4, False), (0.3, False), (0.2, False)]
    ).chosen
    assert (chosen.threshold, chosen.precision, chosen.recall) == (0.61, 1, 2 / 3)
