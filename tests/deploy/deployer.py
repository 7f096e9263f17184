"""A person with credentials and a database, and the stack that they deploy."""

import json
import os
import platform
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from uuid import uuid4

import httpx
import psycopg

from infra.toolchain import ROOT, sam_environment
from tests.deploy.cloud import REGION, formation
from tests.support.stores import url_with

ARCHITECTURE = "x86_64" if platform.machine() == "x86_64" else "arm64"
SCOPE = {"skill": "s", "workflow": "w", "environment": "e"}


class Deployer:
    def __init__(self, cloud, postgres, folder):
        self.cloud, self._postgres = cloud, postgres
        # With a check on record, the SAM CLI does not look for a newer version of itself.
        (folder / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
        self._environment = {
            **cloud.environment,
            "__SAM_CLI_APP_DIR": str(folder),
            "SAM_CLI_POLL_DELAY": "0.2",
            "HARK_HOME": str(folder / "home"),
        }

    def new_database(self, rights="SUPERUSER"):
        """The URL of an empty database, as its owner."""
        name, password = f"owner_{uuid4().hex[:8]}", uuid4().hex
        with psycopg.connect(self._postgres.superuser_url, autocommit=True) as admin:
            admin.execute(f"CREATE ROLE {name} LOGIN {rights} PASSWORD '{password}'")
            admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        if "SUPERUSER" not in rights:
            with psycopg.connect(
                url_with(self._postgres.superuser_url, database=name), autocommit=True
            ) as admin:
                admin.execute("CREATE EXTENSION vector")
        return url_with(self._postgres.superuser_url, database=name, role=name, password=password)

    def run(self, *command, fails=False, folder=ROOT, **variables):
        environment = {**os.environ, **self._environment, **variables}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def make_deploy(self, *arguments, **variables):
        # This interpreter's environment, which make is told to leave as it is.
        make = (
            "make",
            "--silent",
            "--no-print-directory",
            f"--old-file={sys.prefix}/.hark",
            f"VENV={sys.prefix}",
        )
        stated = shlex.join(("--architecture", ARCHITECTURE, *map(str, arguments)))
        return self.run(*make, "deploy", f"ARGS={stated}", **variables)

    def in_infra(self, script):
        path = os.pathsep.join((str(sam_environment() / "bin"), os.environ["PATH"]))
        return self.run("sh", "-c", script, folder=ROOT / "infra", PATH=path, HARK_PYTHON=sys.executable)

    def hark(self, *arguments, **variables):
        return self.run(sys.executable, "-m", "hark", *arguments, **variables)

    def deployed(self, name, done, direct_url=None):
        printed = dict(line.split("=", 1) for line in done.stdout.splitlines())
        return Deployed(self.cloud, name, printed["HARK_API_KEY"], done, direct_url)


@dataclass
class Deployed:
    cloud: object
    name: str
    key: str
    # What `make deploy` printed.
    done: subprocess.CompletedProcess
    # The owner's, where the stack's own URL does not work from here.
    direct_url: str | None

    @property
    def resources(self):
        return formation.resources(self.name, REGION)

    @property
    def url(self):
        [stack] = self.cloud.client("cloudformation").describe_stacks(StackName=self.name)["Stacks"]
        return next(each["OutputValue"] for each in stack["Outputs"] if each["OutputKey"] == "Url").rstrip(
            "/"
        )

    def secret(self, name):
        found = self.cloud.client("ssm").get_parameter(Name=f"/hark/{self.name}/{name}", WithDecryption=True)
        return found["Parameter"]["Value"]

    def store_secret(self, name, value):
        path = f"/hark/{self.name}/{name}"
        self.cloud.client("ssm").put_parameter(Name=path, Value=value, Type="SecureString", Overwrite=True)

    def sql(self, statement, *parameters):
        url = self.direct_url or self.secret("HARK_MAINTENANCE_DATABASE_URL")
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def send(self, method, path, body=None, key=None):
        url = self.cloud.functions.url_of(self.resources["Function"]["id"]).rstrip("/") + path
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return httpx.request(method, url, json=body, headers=headers, timeout=300, verify=False)

    def get(self, path, key=None):
        return self._succeeded(self.send("GET", path, key=key))

    def post(self, path, body=None, key=None):
        return self._succeeded(self.send("POST", path, body, key))

    def start(self, task, workflow="ticker", environment=None, key=None):
        body = {"workflow": workflow, "environment": environment, "task": task}
        answer = self.send("POST", "/v1/investigations", body, key)
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def after_its_jobs(self, run_id, key=None):
        self.cloud.functions.settle()
        return self.get(f"/v1/runs/{run_id}", key)

    def fire(self, rule):
        """Deliver one event of a schedule, as EventBridge would."""
        [target] = self.cloud.client("events").list_targets_by_rule(Rule=self.resources[rule]["id"])[
            "Targets"
        ]
        return self.cloud.functions.invoke(target["Arn"].rpartition(":")[2], json.loads(target["Input"]))

    def upkeep(self):
        done = self.fire("UpkeepFunctionUpkeep")
        assert None not in done.values(), self.output()
        return done

    def let_leases_lapse(self):
        self.sql(
            "UPDATE hark.runs SET leased_until = now() - interval '1 s' "
            "WHERE status = 'running' AND kind = 'hosted'"
        )

    def use_every_grant(self, workflow="ticker", environment=None):
        """A run that the schedule resumes, and a vector that it fills in. Then nothing may be left unused."""
        cloud, roles = self.cloud, [self.resources[role]["id"] for role in ("FunctionRole", "UpkeepRole")]
        cloud.functions.reset()
        for role in roles:
            cloud.roles.used[role].clear()
        reported = self.post("/v1/runs", {"scope": SCOPE, "task": "Sum the invoices"})["id"]
        self.sql("UPDATE hark.runs SET active_at = now() - interval '1 day' WHERE id = %s", reported)
        cloud.functions.deliveries = 0
        run_id = self.start("Count to 2 slow orders", workflow, environment)
        cloud.functions.deliveries = 1
        self.let_leases_lapse()
        self.upkeep()
        run = self.after_its_jobs(run_id)
        assert run["status"] == "succeeded", run["summary"]
        assert self.post("/v1/recall", {"scope": SCOPE, "task": "Add up the invoices"})["experiences"]
        for role in roles:
            assert cloud.roles.used[role] == cloud.roles.grants(role)
        return run["report"]

    def output(self):
        return "".join(sandbox.output for sandbox in self.cloud.functions.sandboxes)

    def metric(self, name):
        lines = [json.loads(line) for line in self.output().splitlines() if line.startswith('{"_aws"')]
        return sum(value for line in lines if line["service"] == self.name for value in line.get(name, ()))

    def _succeeded(self, answer):
        assert answer.status_code == 200, (answer.text, self.output())
        return answer.json()
