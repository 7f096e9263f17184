"""Records what a release promises: `python -m tests.releases.record surface`, or `... format NUMBER`.

surface.txt and shapes.txt only ever grow. A format's files are written once and never changed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from hark.domain.access import Access
from hark.local.instance import LocalInstance
from hark.local.postgres import postgres_status
from hark.memory.governance.exports import export
from hark.memory.governance.verification import verify
from hark.settings import Settings
from tests.governance.history import make_history
from tests.releases.shapes import printed_shapes
from tests.releases.surface import surface
from tests.support.clients import Agent, Client

FOLDER = Path(__file__).parent
# A fixed key that opens nothing but the recorded workspace.
KEY = "fixture"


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


def _add(path, lines):
    path.write_text("\n".join(sorted({*path.read_text().splitlines(), *lines})) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "surface":
        _add(FOLDER / "surface.txt", surface())
        _add(FOLDER / "shapes.txt", printed_shapes())
    else:
        record_format(FOLDER / f"format{sys.argv[2]}")
