"""Records what a release promises: `python -m tests.releases.record surface`, or `... format NUMBER`.

The surface file only ever grows. A format's files are written once and never changed.
"""

import inspect
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import psutil

import hark
from hark.api.openapi import openapi_document
from hark.cli.group import cli
from hark.domain.access import Access
from hark.local.instance import LocalInstance
from hark.local.postgres import postgres_status
from hark.memory.governance.exports import export
from hark.memory.governance.verification import verify
from hark.settings import Settings
from tests.governance.history import make_history
from tests.support.clients import Agent, Client

FOLDER = Path(__file__).parent
# A fixed key that opens nothing but the recorded workspace.
KEY = "fixture"
_NOT_PROMISED = {*dir(Exception), "to_json", "from_json"}


def surface():
    return {*_python_names(), *_commands(cli, "hark"), *_routes()}


def _python_names():
    for name in hark.__all__:
        value = getattr(hark, name)
        members = inspect.getmembers(value) if inspect.isclass(value) else []
        own = [(f"{name}.{m}", v) for m, v in members if m[0] != "_" and m not in _NOT_PROMISED]
        for label, member in [(name, value), *own]:
            yield f"hark.{label}"
            # A Run comes only from Memory.run.
            is_ours = (
                getattr(member, "__module__", "").startswith("hark.") and callable(member) and label != "Run"
            )
            for parameter in inspect.signature(member).parameters if is_ours else ():
                if parameter not in ("self", "args", "kwargs") and not parameter.startswith("_"):
                    yield f"hark.{label}({parameter})"


def _commands(command, prefix):
    yield prefix
    yield from (f"{prefix} {flag}" for p in command.params if isinstance(p, click.Option) for flag in p.opts)
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(None, name), f"{prefix} {name}")


def _routes():
    for path, operations in json.loads(openapi_document())["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}"
            queries = [p["name"] for p in operation.get("parameters", ()) if p["in"] == "query"]
            yield from (f"{method.upper()} {path}?{name}" for name in queries)


def record_format(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o711)
        with LocalInstance(Settings({"HARK_HOME": f"{scratch}/home"})) as instance:
            access = Access(instance.services.keys.workspace("fixture"))
            instance.services.keys.create(access, key=KEY)
            agent = Agent(Client(instance.api, KEY))
            make_history(agent, mark="list")
            wrong = agent.start("Run the tests")
            wrong.fails("bash", "bash: pytest: command not found", command="pytest tests")
            wrong.works("bash", command="bin/test tests")
            wrong.works("Write", file_path="try.py", content="import yaml")
            wrong.fails("bash", "ModuleNotFoundError: No module named 'yaml'", command="python try.py")
            wrong.fails("bash", "Error: no such table: users", command="sqlite3 a.db 'SELECT * FROM users'")
            wrong.fails("bash", "Error from server (Forbidden)", command="kubectl get secrets")
            wrong.finish()
            gone = agent.start("A run that was invalidated").finish("failed")
            agent.api.post(f"/v1/experiences/{gone}/invalidate", {"reason": "A test run"})
            plan = instance.services.investigations.catalog.demo()
            job = {"workflow": plan.workflow, "environment": plan.environment, "task": plan.task}
            agent.api.post("/v1/investigations", job | {"wait": True})

            with (folder / "export.jsonl").open("w") as file:
                export(instance.maintenance, access.workspace_id, file)
            (folder / "digest.txt").write_text(
                verify(instance.maintenance, access.workspace_id).digest + "\n"
            )
            (folder / "store.sql").write_text(_dump(instance))


def _dump(instance):
    programs = Path(psutil.Process(postgres_status(instance.home).pid).exe()).parent
    options = ["--schema=hark", "--column-inserts", "--no-owner", "--no-privileges"]
    url = instance._embedded().maintenance_url
    dump = subprocess.run([programs / "pg_dump", *options, url], check=True, capture_output=True, text=True)
    # Without psql's commands and the settings of one server version, any client can load it.
    lines = [line for line in dump.stdout.splitlines() if line and not line.startswith(("--", "\\", "SET "))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if sys.argv[1] == "surface":
        path = FOLDER / "surface.txt"
        released = set(path.read_text().splitlines()) if path.exists() else set()
        path.write_text("\n".join(sorted(released | surface())) + "\n")
    else:
        record_format(FOLDER / f"format{sys.argv[2]}")
