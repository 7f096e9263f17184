"""`kill -9` of the server, of a worker and of Postgres, at seeded points under load."""

import itertools
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from hark.domain.access import Access
from hark.local.postgres import EmbeddedPostgres, postgres_status
from hark.memory.keys import Keys
from hark.runtime.jobs import Job
from hark.runtime.reports import run_view
from hark.store.database import Database
from tests.faults.invariants import broken_rules
from tests.faults.load import HttpClient, Load, two_workspaces
from tests.support.stores import Store

pytestmark = pytest.mark.slow

AGENTS, RUNS_EACH, REQUESTS_PER_RUN = 8, 5, 8


class Process:
    """One that is started again each time that it is killed."""

    def __init__(self, arguments, environ, log):
        self._start = partial(
            subprocess.Popen, [sys.executable, *arguments], env=os.environ | environ, stdout=log, stderr=log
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def load_with_kills(lanes, port, seed, kill, kills=3):
    """One agent kills, at seeded counts of acknowledgements, while the others have requests in flight."""
    points = set(random.Random(seed).sample(range(10, AGENTS * RUNS_EACH * REQUESTS_PER_RUN - 30, 25), kills))
    acknowledged, one_at_a_time = itertools.count(), threading.Lock()

    def sometimes_kill():
        if next(acknowledged) in points:
            with one_at_a_time:
                kill()

    load = Load(lanes, partial(HttpClient, port), sometimes_kill)
    load.run(seed, AGENTS, RUNS_EACH)
    assert load.retries >= kills
    return load


def test_the_server(own_store, log):
    port = free_port()
    with Database(own_store.runtime_url, timeout=None) as database:
        lanes = two_workspaces(Keys(database))
    with Process(["-m", "hark", "serve", "--port", str(port)], own_store.environ, log) as server:
        load = load_with_kills(lanes, port, seed=5, kill=server.kill_and_restart)
    load.assert_nothing_lost(own_store)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="hark-faults-") as folder:
        Path(folder).chmod(0o711)
        yield Path(folder) / "home"


@pytest.mark.postgres_only
def test_postgres_which_the_server_starts_again(home, log):
    port, killed = free_port(), []

    def kill_postgres():
        postmaster = psutil.Process(postgres_status(home).pid)
        # Every other time the backends die with it, as in a crash of the machine.
        for process in [postmaster, *(postmaster.children() if len(killed) % 2 == 0 else ())]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        killed.append(postmaster.pid)

    def healthy():
        with suppress(OSError):
            return HttpClient(port, "").send("GET", "/health").status == 200
        return time.sleep(0.1)

    with (
        EmbeddedPostgres(home) as postgres,
        Process(["-m", "hark", "serve", "--port", str(port)], {"HARK_HOME": str(home)}, log) as server,
    ):
        wait_until(healthy)
        with Database(postgres.runtime_url, timeout=None) as database:
            lanes = two_workspaces(Keys(database))
            engine = database.engine
        load = load_with_kills(lanes, port, seed=6, kill=kill_postgres)

        assert len(set(killed)) == 3
        assert server.running.poll() is None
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
import time
from pathlib import Path

from hark import Diagnosis


def _act(line):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(line + "\\n")
    time.sleep(0.02)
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


def test_a_worker_whose_writes_are_never_made_twice(own_store, make_plane, tmp_path, log):
    folder = tmp_path / "payroll"
    folder.mkdir()
    for name, text in (WORKFLOW | {"calls": ""}).items():
        (folder / name).write_text(text)
    settings = {"HARK_WORKFLOWS": str(folder), "HARK_LEASE_SECONDS": "1"}
    services = make_plane(own_store, **settings).services
    access = Access(services.keys.workspace("payroll"))
    job = Job("payroll", "live", writes="allow")
    run_ids = [services.investigations.start(access, job, f"team{number}") for number in range(8)]

    def calls():
        return (folder / "calls").read_text().splitlines()

    chance = random.Random(7)
    with Process(["-m", "tests.faults.worker"], own_store.environ | settings, log) as worker:
        for kill in range(5):
            count = len(calls()) + chance.randint(1, 5)
            wait_until(lambda count=count: len(calls()) >= count)
            if kill % 2:
                time.sleep(chance.uniform(0.015, 0.04))
            else:
                wait_until(lambda: calls()[-1].startswith("pay"))
            worker.kill_and_restart()
        assert worker.running.wait(120) == 0

    made = Counter(calls())
    for number, run_id in enumerate(run_ids):
        run = run_view(services.database, access.workspace_id, run_id)
        assert run["status"] == "succeeded"
        lines = [f"{step['tool']} {step['arguments']['person']}" for step in run["steps"]]
        assert lines == [f"{tool} team{number}-{person}" for person in range(3) for tool in ("look", "pay")]
        for line, step in zip(lines, run["steps"], strict=True):
            assert made[line] >= 1 if step["ok"] else step["error_code"] == "outcome_unknown"
    assert {count for line, count in made.items() if line.startswith("pay")} == {1}
    assert own_store.sql("SELECT 1 FROM hark.runs WHERE epoch > 2")
    assert broken_rules(own_store, access.workspace_id) == []
