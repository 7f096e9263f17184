"""What a deployment refuses or carries over, and the commands that operate one."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import certifi
import pytest
from click.testing import CliRunner

from hark.aws.stack import DATABASE_URL, MAINTENANCE_URL, Aws, Stack
from hark.cli.group import cli
from hark.domain.access import Access
from hark.domain.errors import HarkError
from hark.hosted.runs.jobs import Job
from hark.hosted.workflows.scaffold import scaffold
from hark.settings import Settings
from hark.store.urls import url_options, with_authority
from infra import choices, databases, package, sam
from infra.choices import Options
from infra.toolchain import PYTHON_VERSION
from tests.support.clients import Client

OWNER, RUNTIME = (f"postgresql://{role}:pw@db.example.com/hark" for role in ("owner", "runtime"))
MODELS = "arn:aws:bedrock:::foundation-model/"
STORED = {MAINTENANCE_URL: OWNER, DATABASE_URL: RUNTIME}


class Account(Aws):
    """Has a stack with these parameters, and every inference profile."""

    def __init__(self, parameters, region):
        super().__init__(region)
        self._parameters = [{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()]

    def call(self, service, operation, **asked):
        if service == "cloudformation":
            status = "CREATE_COMPLETE" if self._parameters else "REVIEW_IN_PROGRESS"
            return {"Stacks": [{"StackStatus": status, "Parameters": self._parameters}]}
        return {"models": [{"modelArn": MODELS + asked["inferenceProfileIdentifier"]}]}


def choose(before=None, workflows=(), region="us-east-1", **options):
    stack = Stack("hark", Account(before or {}, region))
    return choices.choose(stack, f"arn:aws:{{}}:{region}:123456789012", Options(**options), workflows)


def test_the_package_is_built_for_the_templates_python():
    assert choices.template()["Globals"]["Function"]["Runtime"] == f"python{PYTHON_VERSION}"


def test_the_profile_follows_the_region_and_the_role_follows_the_profile():
    assert choose(region="eu-west-1")["BedrockModelArns"] == MODELS + "eu.amazon.nova-micro-v1:0"


def test_any_value_of_a_setting_arrives_as_it_was_given_and_stays_until_dropped():
    prices = '{"openai:m": {"input": 1, "output": 2}} &=+%\\'
    first = choose(
        providers="gemini", setting=[f"HARK_MODEL_PRICES={prices}", "HARK_MODELS="], secret=["A", "B"]
    )
    assert choices.settings_in(choose(first)) == {"HARK_MODEL_PRICES": prices, "HARK_MODELS": ""}
    second = choose(first, drop=["HARK_MODEL_PRICES", "A"])
    assert (choices.settings_in(second), choices.secrets_in(second)) == ({"HARK_MODELS": ""}, ["B"])
    assert choices.embedder_of(second) == "gemini:gemini-embedding-2"


def test_somebody_elses_stack_is_never_deployed_over():
    with pytest.raises(HarkError, match="is not Hark's"):
        choose({"VpcId": "vpc-1"})
    with pytest.raises(HarkError, match="does not hold Hark's bucket"):
        sam.require_free_bucket_stack(Stack("hark", Account({"VpcId": "vpc-1"}, "us-east-1")))


def test_a_workflow_leaves_a_stack_only_when_dropped():
    before = choose(workflows=["mine", "yours"])
    with pytest.raises(HarkError, match="--drop yours"):
        choose(before, ["mine"])
    assert choose(before, ["mine"], drop=["yours"])["OwnWorkflows"] == "mine"


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"setting": ["OPENAI_API_KEY=hunter2"]}, "--secret OPENAI_API_KEY"),
        ({"setting": ["SHOP=postgresql://me:hunter2@db.example.com/shop"]}, "--secret SHOP"),
        ({"setting": ["hunter2"]}, "NAME=VALUE"),
        ({"setting": ["HARK_DEMO_DAYS=many"]}, "number"),
        ({"setting": ["HARK_EMBEDDER=local"]}, "--providers"),
        ({"setting": ["HARK_DEMOS=off"]}, "--no-demos"),
        ({"secret": ["TOKEN=hunter2"]}, "a name alone"),
        ({"secret": [MAINTENANCE_URL]}, "the stack's own"),
        ({"parameter": ["Timeout=5"]}, "TimeoutSeconds"),
        ({"parameter": ["TimeoutSeconds=5"]}, "from 30 to 900"),
        ({"parameter": ["UpkeepSchedule=hourly"]}, "one of"),
        ({"parameter": ["BedrockModelArns=*"]}, "of the form"),
        ({"drop": ["NOTHING"]}, "to drop"),
    ],
)
def test_a_mistaken_option_names_its_fix_and_no_secret(options, fix):
    with pytest.raises(HarkError, match=fix) as refusal:
        choose(**options)
    assert "hunter2" not in refusal.value.message


@pytest.mark.parametrize(
    ("given", "stored", "owner", "runtime"),
    [
        ({DATABASE_URL: OWNER}, {}, OWNER, None),
        (STORED, {}, OWNER, RUNTIME),
        ({}, STORED, OWNER, RUNTIME),
        ({DATABASE_URL: OWNER.replace("pw", "new")}, STORED, OWNER.replace("pw", "new"), RUNTIME),
        ({DATABASE_URL: RUNTIME.replace("pw", "new")}, STORED, OWNER, RUNTIME.replace("pw", "new")),
        ({name: f"{url}2" for name, url in STORED.items()}, STORED, f"{OWNER}2", f"{RUNTIME}2"),
    ],
)
def test_the_owners_url_never_becomes_the_functions(given, stored, owner, runtime):
    assert databases.find_urls(Settings(given), stored) == databases.Urls(owner, runtime)


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("", "Set HARK_DATABASE_URL"),
        ("postgresql://me@db.example.com/hark", "in full"),
        ("host=db.example.com user=me password=pw dbname=hark", "in full"),
        (f"{OWNER}?sslcert=me.crt", "file that Lambda lacks"),
    ],
)
def test_a_url_that_lambda_could_not_use_is_refused(url, fix):
    with pytest.raises(HarkError, match=fix):
        databases.find_urls(Settings({DATABASE_URL: url}), {})


@pytest.mark.parametrize("name", [DATABASE_URL, MAINTENANCE_URL])
@pytest.mark.parametrize("url", [OWNER, RUNTIME])
def test_one_stray_variable_does_not_move_a_stack(name, url):
    with pytest.raises(HarkError, match="another database"):
        databases.find_urls(Settings({name: f"{url}_local"}), STORED)


@pytest.mark.parametrize(
    ("query", "file", "options"),
    [
        ("sslmode=require", "ca", {"sslmode": "require"}),
        (
            "sslmode=verify-full&a=b+c",
            None,
            {"sslmode": "verify-full", "a": "b+c", "sslrootcert": certifi.where()},
        ),
        (
            "sslmode=verify-full&sslrootcert=/misspelt",
            None,
            {"sslmode": "verify-full", "sslrootcert": "/misspelt"},
        ),
        ("sslrootcert=system", "ca", {"sslmode": "verify-full", "sslrootcert": certifi.where()}),
        ("sslmode=verify-ca&sslrootcert=/gone", "a b", {"sslmode": "verify-ca", "sslrootcert": "a b"}),
        (f"sslrootcert={quote(__file__)}", "ca", {"sslrootcert": __file__}),
    ],
)
def test_a_url_that_checks_its_server_has_an_authority(query, file, options):
    assert url_options(with_authority(f"{OWNER}?{query}", file)) == options


def test_a_workflow_that_would_not_load_stops_the_build(tmp_path):
    with pytest.raises(HarkError, match="no workflow in"):
        package.build(tmp_path / "first", Settings({"HARK_WORKFLOWS": str(tmp_path / "misspelt")}))
    mine = tmp_path / "mine"
    scaffold(mine)
    (mine / ".env").write_text("TOKEN=hunter2")
    (mine / "SKILL.md").rename(tmp_path / "SKILL.md")
    manifest = mine / "workflow.toml"
    manifest.write_text(manifest.read_text().replace('skill = "SKILL.md"', 'skill = "../SKILL.md"'))
    with pytest.raises(HarkError, match="mine would not load on Lambda"):
        package.build(tmp_path / "second", Settings({"HARK_WORKFLOWS": str(mine)}))
    assert {path.name for path in (tmp_path / "second/workflows/mine").iterdir()} == {
        "sample",
        "workflow.toml",
    }


def hark(*arguments, **environment):
    return CliRunner().invoke(cli, arguments, env=environment)


def test_pause_and_resume_on_this_machine(make_instance):
    api = Client.in_new_workspace(make_instance())
    assert "Paused" in hark("pause").output
    assert api.get("/v1/site")["paused"]
    assert "Resumed" in hark("resume").output
    assert not api.get("/v1/site")["paused"]


@pytest.mark.parametrize(
    ("arguments", "environment", "fix"),
    [
        ((), {"HARK_URL": "http://127.0.0.1:9"}, "--stack NAME"),
        (("--region", "us-east-1"), {}, "--stack NAME"),
        (("--stack", "a/b"), {}, "letters, digits"),
        (("--stack", "hark"), {"AWS_PROFILE": "no-such-profile"}, "AWS_PROFILE"),
    ],
)
def test_a_pause_meant_for_a_stack_never_lands_on_this_machine(arguments, environment, fix):
    result = hark("pause", *arguments, **environment)
    assert result.exit_code == 1
    assert fix in result.output
    assert not Path(os.environ["HARK_HOME"], "paused").exists()


def test_maintain_finishes_an_orphan_before_it_exits(make_instance, own_store, tmp_path):
    scaffold(tmp_path / "mine")
    settings = {"HARK_WORKFLOWS": str(tmp_path / "mine")}
    services = make_instance(own_store, **settings).services
    services.investigations.start(Access(services.keys.workspace("w")), Job("mine", "local"), "What failed?")
    own_store.sql("UPDATE hark.runs SET active_at = now() - interval '1 hour'")
    result = hark("maintain", "--json", **own_store.environ, **settings)
    assert json.loads(result.stdout)["orphans_resumed"] == 1
    assert own_store.sql("SELECT status FROM hark.runs") == [("succeeded",)]
