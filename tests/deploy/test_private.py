"""A stack in a VPC, with every private option, and a stack of the release that takes some on."""

import json
import subprocess
import sys
from unittest import mock
from urllib.parse import urlsplit

import psycopg
import pytest
from moto.cloudformation.models import ChangeSet

from hark.api.events import url_event
from infra.sandbox import Crashed
from infra.toolchain import ROOT
from tests.deploy.cloud.functions import NETWORK_ACTIONS
from tests.deploy.cloud.rds import PROXY_ID, open_private_proxy
from tests.deploy.cloud.roles import FROM_CODE, arn
from tests.deploy.conftest import TICKER
from tests.deploy.deployer import ARCHITECTURE, SCOPE
from tests.support.stores import new_store

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

RELEASE = "0ea5e2b"
KEY = arn("kms", "key/1234abcd-12ab-34cd-56ef-1234567890ab")
CHANGED_WITHOUT_REPLACEMENT = {
    *("AlarmDescription", "Code", "Environment", "KmsKeyArn", "KmsKeyId", "Policies"),
    *("ReservedConcurrentExecutions", "Timeout", "VpcConfig"),
}
NETWORK = ("--subnets", "subnet-0a,subnet-0b", "--security-groups", "sg-0c")


def keys_of_secrets(cloud, name):
    here = [{"Key": "Path", "Values": [f"/hark/{name}"]}]
    found = cloud.client("ssm").describe_parameters(ParameterFilters=here)["Parameters"]
    return {each["KeyId"] for each in found if each["Type"] == "SecureString"}


def test_a_database_that_only_the_function_reaches_with_iam_a_key_and_a_domain(
    deployer, cloud, server, counter, tmp_path
):
    with new_store(server.superuser_url, migrated=False) as store:
        owner, runtime = map(urlsplit, (store.maintenance_url, store.runtime_url))
        passwords = {each.username: each.password for each in (owner, runtime)}
        with open_private_proxy(cloud.roles, server.superuser_url, passwords, tmp_path) as proxy:
            with pytest.raises(psycopg.OperationalError, match="refused"):
                psycopg.connect(host="127.0.0.1", port=proxy.port)
            query = f"sslmode=verify-full&sslrootcert={proxy.certificate}&rds_iam={PROXY_ID}"
            place = f"127.0.0.1:{proxy.port}{owner.path}?{query}"
            done = deployer.make_deploy(
                *("--stack", "private", *NETWORK, "--kms-key", KEY, "--reserved-concurrency", "20"),
                *("--domain", "hark.example.com", "--certificate", arn("acm", "certificate/ab-12")),
                *("--hosted-zone", "Z0123", "--workflows", TICKER, "--secret", "TICKER_URL"),
                HARK_DATABASE_URL=f"postgresql://{runtime.username}@{place}",
                HARK_MAINTENANCE_DATABASE_URL=f"postgresql://{owner.username}@{place}",
                TICKER_URL=counter.url,
            )
            stack = deployer.deployed("private", done, store.maintenance_url)
            assert "HARK_URL=https://hark.example.com\n" in done.stdout
            assert "Warning" not in done.stderr
            assert "com.amazonaws.us-east-1.ssm, com.amazonaws.us-east-1.lambda, " in done.stderr
            assert stack.send("POST", "/v1/demos").json()["error"] == "demos_off"
            assert keys_of_secrets(cloud, "private") == {KEY}

            proxy.certificate.unlink()  # Lambda has only the package's copy.
            stack.use_every_grant()
            assert_confined(stack, owner.username)
            assert_served_at_its_domain(stack)
            assert_names_a_missing_route(stack)


def assert_confined(stack, owner):
    made, roles = stack.resources, stack.cloud.roles
    assert made["Function"]["ReservedConcurrentExecutions"] in (20, "20")
    assert made["LogGroup"]["KmsKeyId"] == KEY
    assert owner not in str(roles.grants(made["FunctionRole"]["id"]))
    for name in ("Function", "UpkeepFunction"):
        assert made[name]["VpcConfig"] == {
            "SubnetIds": ["subnet-0a", "subnet-0b"],
            "SecurityGroupIds": ["sg-0c"],
        }
        assert made[name]["KmsKeyArn"] == KEY
        role = made[name]["Role"].rpartition("/")[2]
        assert not any(roles.decide(role, action, "*", FROM_CODE) for action in NETWORK_ACTIONS)
        assert not roles.decide(role, "kms:Decrypt", KEY, FROM_CODE)
    with pytest.raises(Crashed, match="This is no"):
        stack.cloud.functions.invoke(
            made["Function"]["id"], {"setup": "sign_in", "arguments": [], "named": {}}
        )


def assert_served_at_its_domain(stack):
    made = stack.resources
    [origin] = made["Distribution"]["DistributionConfig"]["Origins"]
    assert origin["DomainName"] == urlsplit(stack.url).netloc
    assert [each["Type"] for each in made["DomainRecords"]["RecordSets"]] == ["A", "AAAA"]

    def from_a_page_of_the_domain(added):
        headers = {"host": origin["DomainName"], "origin": "https://hark.example.com"}
        headers |= {"authorization": f"Bearer {stack.key}", "content-type": "application/json"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode()
        event = url_event("POST", "/mcp", (headers | added).items(), body)
        return stack.cloud.functions.invoke(made["Function"]["id"], event)["statusCode"]

    added = {each["HeaderName"].lower(): each["HeaderValue"] for each in origin["OriginCustomHeaders"]}
    assert (from_a_page_of_the_domain(added), from_a_page_of_the_domain({})) == (200, 403)


def assert_names_a_missing_route(stack):
    functions = stack.cloud.functions
    functions.reset()
    functions.settings["AWS_ENDPOINT_URL_LAMBDA"] = "http://127.0.0.1:9"
    event = {"setup": "find_unreachable", "arguments": [["ssm", "lambda", "gemini"]], "named": {}}
    assert functions.invoke(stack.resources["UpkeepFunction"]["id"], event) == {"result": ["lambda"]}


def test_a_stack_of_the_release_is_updated_in_place_and_its_code_never_meets_the_new_schema(
    deployer, cloud, counter, tmp_path
):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    options = ("--stack", "old", "--architecture", ARCHITECTURE, "--workflows", TICKER)
    done = deployer.run(
        *(sys.executable, "-m", "infra.deploy", *options, "--no-demos", "--secret", "TICKER_URL"),
        folder=tmp_path,
        HARK_DATABASE_URL=deployer.new_database("CREATEROLE"),
        TICKER_URL=counter.url,
    )
    stack = deployer.deployed("old", done)
    run = f"/v1/runs/{stack.post('/v1/runs', {'scope': SCOPE, 'task': 'Outlive an upgrade'})['id']}"
    before, url, answers, apply = stack.resources, stack.url, [], ChangeSet.apply

    def report_a_step():
        answer = stack.send("POST", f"{run}/steps", {"tool": "ls", "ok": False, "output": "No such file"})
        answers.append((answer.status_code, answer.json().get("error")))

    def apply_while_in_use(change_set):
        in_use = change_set.stack.name == "old"
        if in_use:
            report_a_step()
        apply(change_set)
        if in_use:
            report_a_step()

    with mock.patch.object(ChangeSet, "apply", apply_while_in_use):
        deployer.make_deploy(*options, "--kms-key", KEY, "--reserved-concurrency", "10")
    report_a_step()

    assert answers == [(200, None), (503, "schema_too_old"), (200, None)]
    assert len(stack.get(run)["steps"]) == 2
    after = stack.resources
    assert stack.url == url
    assert {name: after[name]["id"] for name in before} == {name: each["id"] for name, each in before.items()}
    changed = {
        key
        for name, old in before.items()
        for key in {*old, *after[name]}
        if old.get(key) != after[name].get(key)
    }
    assert changed <= CHANGED_WITHOUT_REPLACEMENT
    assert keys_of_secrets(cloud, "old") == {KEY}
    stack.use_every_grant()


def test_plain_sam_is_refused_for_a_vpc_before_anything_is_stored(deployer):
    url = "postgresql://me:pw@127.0.0.1:9/hark"
    done = deployer.make_deploy(
        "--stack", "plain", *NETWORK, "--prepare-only", HARK_DATABASE_URL=url, fails=True
    )
    assert "Leave out --prepare-only" in done.stderr
    assert "Stored" not in done.stderr
