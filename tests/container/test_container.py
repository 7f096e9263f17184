"""The Dockerfile's and the compose file's own steps, run as plain processes: CI has no container engine.

/opt/hark becomes a temporary folder, the base images become conda-forge's Python and Postgres, and each port
becomes a free one.
"""

import asyncio
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from string import Template

import pytest
from rattler import VirtualPackage, install, solve

from hark.client.http import HttpTransport
from hark.local.embedded.accounts import Account
from hark.local.embedded.installation import ensure_installed
from infra.toolchain import PYTHON_VERSION, ROOT, cached, lambda_python
from tests.support.clients import SCOPE
from tests.support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1_200)]

FOLDER = ROOT / "infra" / "container"
PASSWORDS = {f"{role}_PASSWORD": f"{role.lower()}-0123" for role in ("POSTGRES", "OWNER", "RUNTIME")}


def compose(variables):
    async def download(prefix):
        records = await solve(
            ["conda-forge"], ["docker-compose 5.*"], virtual_packages=VirtualPackage.detect()
        )
        await install(records, prefix, show_progress=False)

    [program, *_] = cached("compose", lambda prefix: asyncio.run(download(prefix))).rglob("docker-compose")
    command = [
        program,
        "--file",
        FOLDER / "compose.yaml",
        "--env-file",
        os.devnull,
        "config",
        "--format=json",
    ]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Image:
    def __init__(self, dockerfile, context, root, port):
        text = dockerfile.read_text().replace("\\\n", " ").replace("/opt/hark", str(root / "hark"))
        text = text.replace("65534:65534", f"{os.getuid()}:{os.getgid()}").replace("8765", str(port))
        self._context = context
        self._sent = dockerfile.with_suffix(".dockerignore").read_text().splitlines()
        (root / "bin").mkdir()
        (root / "bin" / "python").symlink_to(lambda_python())
        # The machine's own variables stay, as they lead to its package index.
        self.environ = os.environ | {"PATH": f"{root / 'bin'}:{os.defpath}"}
        for line in text.splitlines():
            if line and not line.startswith("#"):
                instruction, _, rest = line.partition(" ")
                getattr(self, f"_{instruction.lower()}")(rest)

    def _from(self, image):
        assert image == f"python:{PYTHON_VERSION}-slim"

    def _workdir(self, path):
        self.folder = Path(path)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _copy(self, paths):
        *sources, target = paths.split()
        for source in sources:
            assert f"!{source}" in self._sent
            copy = shutil.copytree if (self._context / source).is_dir() else shutil.copy
            copy(self._context / source, self.folder / target)

    def _run(self, script):
        subprocess.run(script, shell=True, check=True, cwd=self.folder, env=self.environ)

    def _env(self, pairs):
        self.environ |= dict(
            pair.split("=") for pair in shlex.split(Template(pairs).substitute(self.environ))
        )

    def _user(self, account):
        assert account == f"{os.getuid()}:{os.getgid()}"

    def _expose(self, port):
        self.port = int(port)

    def _healthcheck(self, options):
        self.healthcheck = json.loads(options.partition(" CMD ")[2])

    def _cmd(self, command):
        self.command = json.loads(command)


def start_postgres(service, root, port, stack):
    """As its image's entry point does."""
    account = Account.for_postgres()
    programs = ensure_installed(account, print)
    data, password = root / "data", root / "password"
    data.mkdir(0o700)
    os.chown(data, account.uid, account.gid)
    password.write_text(service["environment"]["POSTGRES_PASSWORD"])
    password.chmod(0o644)
    environ = service["environment"] | {
        "PATH": f"{programs}:{os.defpath}",
        "PGDATA": str(data),
        "PGPORT": str(port),
        "PGHOST": "127.0.0.1",
        "PGUSER": "postgres",
        "PGPASSWORD": password.read_text(),
    }
    as_postgres = {"env": environ, "cwd": root, **account.process_options}
    initdb = [
        "initdb",
        "--username=postgres",
        "--auth=scram-sha-256",
        "--encoding=UTF8",
        "--pwfile",
        password,
    ]
    subprocess.run(initdb, check=True, **as_postgres)
    server = stack.enter_context(subprocess.Popen([*service["command"], "-k", data], **as_postgres))
    stack.callback(server.terminate)
    eventually(lambda: subprocess.run(service["healthcheck"]["test"][1:], env=environ).returncode == 0)
    for volume in service["volumes"]:
        if volume["target"].startswith("/docker-entrypoint-initdb.d/"):
            subprocess.run(["psql", "-v", "ON_ERROR_STOP=1", "-f", volume["source"]], env=environ, check=True)


def test_compose_refuses_to_start_without_passwords():
    assert "Set it in .env" in compose({}).stderr


def test_the_steps_give_a_server_that_learns_and_stops():
    checked = compose(PASSWORDS)
    assert (checked.returncode, checked.stderr) == (0, "")
    services = json.loads(checked.stdout)["services"]
    [published] = services["hark"]["ports"]
    assert (published["host_ip"], published["target"]) == ("127.0.0.1", 8765)
    context = Path(services["hark"]["build"]["context"])

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        root = Path(scratch)
        root.chmod(0o711)
        image = Image(context / services["hark"]["build"]["dockerfile"], context, root, free_port())
        start_postgres(services["postgres"], root, port := free_port(), stack)
        given = {
            name: value.replace("@postgres:5432/", f"@127.0.0.1:{port}/")
            for name, value in services["hark"]["environment"].items()
        }
        inside = {"env": image.environ | given | {"HF_HUB_OFFLINE": "1"}, "cwd": image.folder, "text": True}
        assert subprocess.run(image.healthcheck, capture_output=True, **inside).returncode == 1

        server = stack.enter_context(subprocess.Popen(image.command, stdout=subprocess.PIPE, **inside))
        stack.callback(server.terminate)
        assert server.stdout.readline().startswith("Hark is serving")
        subprocess.run(image.healthcheck, check=True, **inside)
        key = subprocess.check_output(["hark", "keys", "create", "--workspace", "team"], **inside).strip()

        api = HttpTransport(f"http://127.0.0.1:{image.port}", key)
        start = {"scope": SCOPE, "task": "Sum the invoices"}
        run = f"/v1/runs/{api.request('POST', '/v1/runs', start)['id']}"
        call = {"tool": "sql", "arguments": {"query": "SELECT total FROM invoices"}}
        api.request("POST", f"{run}/steps", call | {"ok": False, "output": "no such table: invoices"})
        api.request("POST", f"{run}/finish", {"outcome": "failed"})
        recalled = api.request("POST", "/v1/recall", start)
        assert recalled["lessons"] and recalled["experiences"][0]["similarity"] > 0.98
        assert api.request("GET", "/v1/site")["demo"] is None

        server.terminate()
        assert (server.stdout.read(), server.wait(120)) == ("", 0)
