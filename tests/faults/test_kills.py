"""`kill -9` of the server, of a worker and of Postgres, at seeded points under load."""

import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from hark.access.keys import Keys
from hark.domain.access import Access
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.local.postgres import EmbeddedPostgres, postgres_status
from hark.store.database import Database
from tests.faults.invariants import broken_rules
from tests.faults.load import HttpClient, Load, two_workspaces
from tests.support.commands import HARK
from tests.support.stores import Store
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

AGENTS, RUNS_EACH, REQUESTS_PER_RUN = 8, 5, 8


class Server:
    """`hark serve`, started again each time that it is killed."""

    def __init__(self, home, environ, log):
        environ = os.environ | environ | {"HARK_HOME": str(home)}
        self._start = partial(
            subprocess.Popen, [*HARK, "serve", "--port", "0"], env=environ, stdout=log, stderr=log
        )

    def __enter__(self):
        self.running = self._start()
        return self

    def __exit__(self, *_):
        self.running.terminate()
        self.running.wait(120)

    def kill_and_restart(self):
        self.running.kill()
        self.running.wait()
        self.running = self._start()


@pytest.fixture
def log(tmp_path):
    with (tmp_path / "log").open("w+") as file:
        yield file
        file.seek(0)
        said = file.read()
    assert "Traceback" not in said, said


def load_with_kills(lanes, home, seed, kill, kills=3):
    """One agent kills, at seeded counts of acknowledgements, while the others have requests in flight."""
    points = set(random.Random(seed).sample(range(10, AGENTS * RUNS_EACH * REQUESTS_PER_RUN - 30, 25), kills))
    acknowledged, one_at_a_time = itertools.count(), threading.Lock()

    def sometimes_kill():
        if next(acknowledged) in points:
            with one_at_a_time:
                kill()

    load = Load(lanes, partial(HttpClient, home), sometimes_kill)
    load.run(seed, AGENTS, RUNS_EACH)
    assert load.retries >= kills
    return load


def test_the_server(own_store, tmp_path, log):
    with Database(own_store.runtime_url, timeout=None) as database:
        lanes = two_workspaces(Keys(database))
    with Server(tmp_path, own_store.environ, log) as server:
        load = load_with_kills(lanes, tmp_path, seed=5, kill=server.kill_and_restart)
    load.assert_nothing_lost(own_store)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="hark-faults-") as folder:
        Path(folder).chmod(0o711)
        yield Path(folder) / "home"


@pytest.mark.postgres_only
def test_postgres_which_the_server_starts_again(home, log):
    killed = []

    def revived():
        status = postgres_status(home)
        return status and status.pid not in killed and healthy() and status

    def kill_postgres():
        postmaster = psutil.Process(eventually(revived).pid)
        # Every other time the backends die with it, as in a crash of the machine.
        for process in [postmaster, *(postmaster.children() if len(killed) % 2 == 0 else ())]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        killed.append(postmaster.pid)

    def healthy():
        with suppress(OSError):
            return HttpClient(home, "").send("GET", "/health").status == 200
        return False

    with EmbeddedPostgres(home) as postgres, Server(home, {}, log) as server:
        eventually(healthy)
        with Database(postgres.runtime_url, timeout=None) as database:
            lanes = two_workspaces(Keys(database))
            engine = database.engine
        load = load_with_kills(lanes, home, seed=6, kill=kill_postgres)

        eventually(revived)
        assert len(set(killed)) == 3
        assert server.running.poll() is None
        assert postgres.ensure_running() is False
        load.assert_nothing_lost(Store("", postgres.maintenance_url, postgres.runtime_url, "", engine))


WORKFLOW = {
    "SKILL.md": "---\nname: payroll\ndescription: Pays people.\n---\nLook, then pay.\n",
    "workflow.toml": """
format = 1
name = "payroll"
description = "Pays people."
procedure = "payroll.py:pay_everyone"
[environments.live]
[tools.look]
python = "payroll.py:look"
[tools.pay]
python = "payroll.py:pay"
writes = true
""",
    "payroll.py": '''
from pathlib import Path

from hark import Diagnosis


def _act(line):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(line + "\\n")
    return "done"


def look(person: str) -> str:
    """Look a person up."""
    return _act(f"look {person}")


def pay(person: str) -> str:
    """Pay a person."""
    return _act(f"pay {person}")


def pay_everyone(run):
    for number in range(3):
        run.call("look", person=f"{run.task}-{number}")
        run.call("pay", person=f"{run.task}-{number}")
    return Diagnosis("Paid.")
''',
}


def test_a_worker_whose_writes_are_never_made_twice(own_store, make_instance, tmp_path, log):
    folder = tmp_path / "payroll"
    folder.mkdir()
    for name, text in (WORKFLOW | {"calls": ""}).items():
        (folder / name).write_text(text)
    settings = {"HARK_WORKFLOWS": str(folder), "HARK_LEASE_SECONDS": "1"}
    services = make_instance(own_store, **settings).services
    access = Access(services.keys.workspace("payroll"))
    job = Job("payroll", "live", writes="allow")
    run_ids = [services.investigations.start(access, job, f"team{number}") for number in range(8)]

    def work(*death):
        eventually(lambda: not own_store.sql("SELECT 1 FROM hark.runs WHERE leased_until > now()"))
        command = [sys.executable, "-m", "tests.faults.worker", *map(str, death)]
        environ = os.environ | own_store.environ | settings
        return subprocess.run(command, env=environ, stdout=log, stderr=log).returncode

    # Between a payment and its record, and in the middle of a finish. Then anywhere.
    deaths = [("append_steps", 2), ("store_experience", 1)]
    chance = random.Random(7)
    deaths += [(name, chance.randint(1, 6)) for name in ("append_steps", "append_journal", "run_journal")]
    assert [work(*death) for death in deaths] == [-signal.SIGKILL] * len(deaths)
    assert work() == 0

    made, codes = Counter((folder / "calls").read_text().splitlines()), set()
    for number, run_id in enumerate(run_ids):
        run = run_view(services.database, access.workspace_id, run_id)
        assert run["status"] == "succeeded"
        lines = [f"{step['tool']} {step['arguments']['person']}" for step in run["steps"]]
        assert lines == [f"{tool} team{number}-{person}" for person in range(3) for tool in ("look", "pay")]
        for line, step in zip(lines, run["steps"], strict=True):
            assert made[line] >= 1 if step["ok"] else step["error_code"] == "outcome_unknown"
            codes.add(step["error_code"])
    assert codes == {None, "outcome_unknown"}
    assert {count for line, count in made.items() if line.startswith("pay")} == {1}
    assert own_store.sql("SELECT 1 FROM hark.runs WHERE epoch > 2")
    assert broken_rules(own_store, access.workspace_id) == []
