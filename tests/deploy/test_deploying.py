"""`make deploy` and plain `sam deploy`, end to end, and the stacks that they make."""

import json
import re
import shutil
import subprocess

import psycopg
import pytest

from infra.toolchain import ROOT, lambda_python
from tests.deploy import minds
from tests.deploy.cloud import REGION, formation
from tests.deploy.cloud.roles import arn
from tests.deploy.conftest import TICKER
from tests.deploy.deployer import ARCHITECTURE, SCOPE
from tests.deploy.pooler import open_pooler
from tests.models.loopback.common import KEY

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def test_both_templates_pass_the_linter(deployer):
    for template in ("template.yaml", "artifacts.yaml"):
        assert "is a valid" in deployer.in_infra(f"sam validate --lint --template {template}").stdout


def test_one_database_url_gives_a_working_url_a_key_and_a_public_pair(stack):
    assert stack.done.stdout.splitlines() == [f"HARK_URL={stack.url}", f"HARK_API_KEY={stack.key}"]
    assert f"{stack.url}/#key={stack.key}" in stack.done.stderr
    assert "Warning" not in stack.done.stderr
    assert "<html" in stack.send("GET", "/").text
    assert stack.sql(
        "SELECT count(*) FROM hark.api_keys WHERE name = 'make deploy' AND revoked_at IS NULL"
    ) == [(0,)]
    threshold = re.search(r"Its threshold is ([\d.]+)", stack.done.stderr)[1]
    assert stack.post("/v1/recall", {"scope": SCOPE, "task": "x"})["threshold"] == pytest.approx(
        float(threshold)
    )
    offer = stack.get("/v1/site")["demo"]
    assert offer["runs_per_demo"] == 3
    runs = stack.get("/v1/runs", offer["showcase_key"])["items"]
    assert [run["status"] for run in runs] == ["succeeded"] * 2


def test_the_function_and_the_demo_run_as_restricted_roles(stack):
    for secret, statement in (
        ("HARK_DATABASE_URL", "DELETE FROM hark.steps"),
        ("HARK_DEMO_TARGET_URL", "DELETE FROM orders"),
    ):
        with (
            psycopg.connect(stack.secret(secret)) as connection,
            pytest.raises(psycopg.errors.InsufficientPrivilege),
        ):
            connection.execute(statement)


def test_the_stack_has_each_resource(stack, cloud):
    made = stack.resources
    function, upkeep = (made[name] for name in ("Function", "UpkeepFunction"))
    for each in (function, upkeep):
        live = cloud.client("lambda").get_function(FunctionName=each["id"])["Configuration"]
        assert (live["Runtime"], live["Timeout"], each["Architectures"]) == (
            "python3.13",
            300,
            [ARCHITECTURE],
        )
        assert each["LoggingConfig"]["LogGroup"] == made["LogGroup"]["id"]
    assert made["LogGroup"]["RetentionInDays"] == 30
    assert cloud.client("logs").describe_log_groups(logGroupNamePrefix=made["LogGroup"]["id"])["logGroups"]
    assert (made["Url"]["AuthType"], made["Url"]["TargetFunctionArn"]) == (
        "NONE",
        arn("lambda", f"function:{function['id']}"),
    )
    assert stack.secret("switch") == "on"
    for rule, schedule in (("UpkeepFunctionUpkeep", "rate(1 minute)"), ("FunctionDemo", "rate(30 minutes)")):
        live = cloud.client("events").describe_rule(Name=made[rule]["id"])
        assert (live["ScheduleExpression"], live["State"]) == (schedule, "ENABLED")
        assert made[f"{rule}Permission"]["SourceArn"] == live["Arn"]
    assert made["FunctionEventInvokeConfig"]["MaximumRetryAttempts"] == 0
    assert made["AlarmSubscription"]["Endpoint"] == "alarms@example.com"

    source = "".join(path.read_text() for part in ("hark", "handler") for path in (ROOT / part).rglob("*.py"))
    alarms = [each for each in made.values() if each["type"] == "AWS::CloudWatch::Alarm"]
    assert len(alarms) == 7
    for alarm in alarms:
        assert alarm["AlarmActions"] == [made["AlarmTopic"]["id"]]
        [dimension] = alarm["Dimensions"]
        if alarm["Namespace"] == "Hark":
            assert dimension == {"Name": "service", "Value": stack.name}
            assert f'count("{alarm["MetricName"]}"' in source
        else:
            assert dimension["Value"] in (function["id"], upkeep["id"])

    artifacts = formation.resources(f"{stack.name}-artifacts", REGION)
    assert function["Code"]["S3Bucket"] == artifacts["Bucket"]["id"]
    assert list(artifacts["Bucket"]["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert [each["Effect"] for each in artifacts["BucketPolicy"]["PolicyDocument"]["Statement"]] == ["Deny"]


def test_secrets_are_secure_strings_and_nowhere_else(stack, cloud):
    stored = cloud.client("ssm").get_parameters_by_path(Path=f"/hark/{stack.name}", WithDecryption=True)
    secrets = [each for each in stored["Parameters"] if not each["Name"].endswith("/switch")]
    assert [each["Type"] for each in secrets] == ["SecureString"] * 4
    described = cloud.client("cloudformation").describe_stacks(StackName=stack.name)
    visible = json.dumps([stack.resources, described], default=str) + stack.done.stdout + stack.done.stderr
    for each in secrets:
        assert re.search(r"[0-9a-f]{32,}|secret-path", each["Value"])[0] not in visible


def test_the_roles_grant_exactly_what_is_used(stack, cloud, counter):
    assert stack.use_every_grant()["models"] == [f"bedrock:{minds.NOVA}"]
    public, upkeep = (
        cloud.roles.grants(stack.resources[role]["id"]) for role in ("FunctionRole", "UpkeepRole")
    )
    assert "MAINTENANCE" not in str(public)
    assert {action for action, resource in public | upkeep if "*" in action + resource} == {
        "logs:CreateLogStream",
        "logs:PutLogEvents",
    }


def test_the_package_is_small_compiled_pinned_and_complete(stack, cloud):
    package = cloud.functions.package(stack.resources["Function"]["id"])
    assert sum(path.stat().st_size for path in package.rglob("*") if path.is_file()) < 130e6
    for local_only in (
        "numpy",
        "onnxruntime",
        "tokenizers",
        "huggingface_hub",
        "rattler",
        "rich",
        "hark/local",
    ):
        assert not (package / local_only).exists()
    for source in package.rglob("*.py"):
        bytecode = source.parent / "__pycache__" / f"{source.stem}.cpython-313.pyc"
        assert bytecode.read_bytes()[4] == 1, "unchecked, hash-based"
    pins = (ROOT / "constraints.txt").read_text().lower().replace("-", "_").split()
    assert {each.stem.lower().replace("-", "==") for each in package.glob("*.dist-info")} <= set(pins)
    probe = [lambda_python(), "-S", "-B", ROOT / "tests/deploy/import_everything.py"]
    found = subprocess.run(probe, cwd=package, env={}, capture_output=True, text=True)
    assert (found.stdout, found.stderr) == ("", "")


def test_an_upgrade_keeps_choices_keys_and_a_pause_and_can_rotate_the_password(
    stack, cloud, deployer, counter
):
    assert "--drop ticker" in deployer.make_deploy("--stack", "main", fails=True).stderr
    elsewhere = deployer.make_deploy(
        "--stack", "main", "--workflows", TICKER, HARK_DATABASE_URL=deployer.new_database(), fails=True
    )
    assert "another database" in elsewhere.stderr

    cloud.functions.settings["HARK_SSM_CACHE_SECONDS"] = "0"
    old_url, url = stack.secret("HARK_DATABASE_URL"), stack.url
    deployer.hark("pause", "--stack", "main")
    try:
        done = deployer.make_deploy(
            "--stack", "main", "--workflows", TICKER, "--rotate-password", "--set", "HARK_DEMO_DAYS=7"
        )
        site = stack.get("/v1/site")
    finally:
        deployer.hark("resume", "--stack", "main")
    assert done.stdout == f"HARK_URL={url}\n"
    assert "Calibrated" not in done.stderr
    assert (site["paused"], site["demo"]["runs_per_demo"]) == (True, 3)
    demo = stack.post("/v1/demos")
    assert stack.sql(
        "SELECT round(extract(epoch FROM expires_at - now()) / 86400) FROM hark.workspaces WHERE id = %s",
        demo["id"],
    ) == [(7,)]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(old_url)
    assert stack.after_its_jobs(stack.start("Count to 1"))["status"] == "succeeded"


def test_a_warm_function_takes_up_a_rotated_url(stack, cloud):
    cloud.functions.settings["HARK_SSM_CACHE_SECONDS"] = "0"
    stack.get("/health")
    url = stack.secret("HARK_DATABASE_URL")
    stack.store_secret("HARK_DATABASE_URL", url + ("&" if "?" in url else "?") + "application_name=rotated")
    try:
        stack.get("/health")
        assert stack.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'rotated'") == [(1,)]
    finally:
        stack.store_secret("HARK_DATABASE_URL", url)
    assert len(cloud.functions.sandboxes) == 1


def test_maintain_runs_the_stacks_upkeep(stack, deployer):
    assert json.loads(deployer.hark("maintain", "--stack", "main", "--json").stdout)["indexes_built"] == 0
    assert "no Hark stack 'mian'" in deployer.hark("pause", "--stack", "mian", fails=True).stderr


def test_both_providers_behind_a_pooler_with_a_private_authority(deployer, cloud, server, counter, tmp_path):
    direct, authority = deployer.new_database("CREATEROLE"), tmp_path / "authority.pem"
    with open_pooler(server.superuser_url) as pooler:
        shutil.copy(pooler.certificate, authority)
        done = deployer.make_deploy(
            *("--stack", "both", "--providers", "both", "--workflows", TICKER, "--secret", "TICKER_URL"),
            HARK_DATABASE_URL=pooler.url(direct, authority),
            GEMINI_API_KEY=KEY,
            TICKER_URL=counter.url,
        )
        stack = deployer.deployed("both", done)
        assert "Public demos are off" in done.stderr
        assert stack.send("POST", "/v1/demos").json()["error"] == "demos_off"
        assert stack.resources["FunctionDemo"]["State"] == "DISABLED"
        # Lambda has only the package's copy.
        authority.unlink()
        stack.store_secret("HARK_MAINTENANCE_DATABASE_URL", direct)

        cloud.providers.minds[minds.NOVA] = lambda _: "unauthorized"
        cloud.providers.minds[minds.FIRST_GEMINI] = lambda _: "daily_quota"
        assert stack.use_every_grant()["models"] == [f"gemini:{minds.SECOND_GEMINI}"]
        assert stack.metric("Failovers") == 2
        run_id = stack.post("/v1/runs", {"scope": SCOPE, "task": "Repeat one statement"})["id"]
        numbers = [
            stack.post(f"/v1/runs/{run_id}/steps", {"tool": "ls", "ok": True})["number"] for _ in range(8)
        ]
        assert numbers == list(range(1, 9))


def test_gemini_alone_by_the_printed_commands_with_roles_made_by_hand(deployer, cloud, server, counter):
    from tests.support.stores import new_store

    with new_store(server.superuser_url, migrated=False) as store:
        done = deployer.make_deploy(
            *("--stack", "gemini", "--providers", "gemini", "--no-demos", "--prepare-only"),
            *("--workflows", TICKER, "--secret", "TICKER_URL"),
            GEMINI_API_KEY=KEY,
            TICKER_URL=counter.url,
            **store.environ,
        )
        deployer.in_infra(re.search(r"^  (.*sam build.*)$", done.stderr, re.MULTILINE)[1])
        stack = deployer.deployed("gemini", done)
        assert stack.secret("HARK_DATABASE_URL") == store.runtime_url
        assert stack.use_every_grant()["models"] == [f"gemini:{minds.FIRST_GEMINI}"]
        assert "bedrock" not in str(cloud.roles.grants(stack.resources["FunctionRole"]["id"]))


@pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="runs the template's default architecture")
def test_plain_sam_build_and_deploy_with_every_default(stack, deployer):
    shared = stack.secret("HARK_DEMO_TARGET_URL")
    done = deployer.make_deploy(
        "--prepare-only", HARK_DATABASE_URL=deployer.new_database(), HARK_DEMO_TARGET_URL=shared
    )
    deployer.in_infra("sam build && sam deploy")
    plain = deployer.deployed("hark", done)
    assert plain.use_every_grant("query-regression", "demo")["error_codes"] == ["42501"]
    # The two stacks share the account and nothing else.
    ours, theirs = (
        {each["id"] for each in one.resources.values()} - {None, "kept"} for one in (plain, stack)
    )
    assert ours.isdisjoint(theirs)
    assert plain.send("GET", "/v1/runs", key=stack.key).status_code == 401


def test_an_account_without_bedrock_is_told_before_anything_is_deployed(deployer, cloud):
    cloud.providers.minds[minds.TITAN] = lambda _: "unauthorized"
    done = deployer.make_deploy(
        "--stack", "denied", "--prepare-only", HARK_DATABASE_URL=deployer.new_database(), fails=True
    )
    assert "Operation not allowed" in done.stderr
    assert "--providers" in done.stderr


def test_an_owner_who_cannot_make_a_role_is_told_what_to_do(deployer):
    url = deployer.new_database("NOCREATEROLE")
    done = deployer.make_deploy("--stack", "weak", "--prepare-only", HARK_DATABASE_URL=url, fails=True)
    assert "could not make the runtime role" in done.stderr
    assert "Stored" not in done.stderr
