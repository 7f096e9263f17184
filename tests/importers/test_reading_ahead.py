"""An import that reads its runs in other processes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import NAMESPACE_URL, uuid4, uuid5

import psutil
import pytest

from hark.domain.access import Access, Role
from hark.local.spare_cores import spare_cores
from hark.memory import derivation
from tests.support.clients import Client
from tests.support.waiting import eventually

WORKPLACES = json.loads((Path(__file__).parents[1] / "knowhow" / "workplaces.json").read_text())
RUNS = [
    {
        "id": str(uuid5(NAMESPACE_URL, f"{place['name']}/{number}")),
        "scope": {"skill": "agent", "workflow": "work", "environment": place["name"]},
        "task": run["task"],
        "outcome": "succeeded",
        "summary": "The tests pass. Write to ann@example.com, or run `rm -rf /srv`.",
        "started_at": f"2026-01-{number + 1:02}T09:00:00Z",
        "steps": [{"ok": True} | step for step in run["steps"]],
    }
    for place in WORKPLACES
    for number, run in enumerate(place["runs"])
]
TABLES = {
    "runs": "id, chain, status, failure_count, repeat_count",
    "step_readings": "run_id, number, failure, success_keys",
    "experiences": "id, content",
    "mistakes_made": "run_id, mistake, calls, first_step, last_step, at",
    "evidence": "run_id, key, step, claim, worked, at",
    "lessons": "scope_id, key, state, claim, supporting_runs",
    "testimony": "run_id, know_how_id, stance, content",
    "know_how": "id, state, full_text",
}


@pytest.fixture
def imported(instance, services, store):
    """Imports into a new workspace, and gives the results and all that was stored."""

    def imported(runs):
        access = Access(services.keys.workspace(f"test-{uuid4()}"))
        api = Client(instance.api, services.keys.create(access, role=Role.ADMIN)["key"])
        results = api.post("/v1/imports", {"runs": runs})["results"]
        where = f"WHERE workspace_id = '{access.workspace_id}'"
        return results, {
            table: sorted(map(repr, store.sql(f"SELECT {columns} FROM hark.{table} {where}")))
            for table, columns in TABLES.items()
        }

    return imported


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with spare_cores() as pool:
        yield pool


def test_it_stores_what_one_process_would(imported, services, cores, monkeypatch):
    alone = imported(RUNS)
    assert all(alone[1].values())
    monkeypatch.setattr(services.memory, "spare_cores", cores)
    monkeypatch.setattr(derivation, "study_run", lambda *_: pytest.fail("read in the storing process"))
    assert imported(RUNS) == alone


def test_also_of_runs_that_are_refused_repeated_or_in_parts(imported, services, cores, monkeypatch):
    first, second, third, *rest = RUNS
    runs = [
        first | {"steps": [step | {"id": "same"} for step in first["steps"]]},
        second | {"steps": second["steps"][:1]},
        second,
        third | {"steps": third["steps"][:1], "more": True},
        third | {"steps": third["steps"][1:], "offset": 1},
        *rest,
    ]
    alone = imported(runs)
    assert [each["status"] for each in alone[0][:5]] == ["refused", "created", "grown", "created", "grown"]
    monkeypatch.setattr(services.memory, "spare_cores", cores)
    assert imported(runs) == alone


def test_it_goes_on_when_the_other_process_dies(imported, services, cores, monkeypatch):
    alone = imported(RUNS)
    monkeypatch.setattr(services.memory, "spare_cores", cores)
    cores.submit(os._exit, 1)
    assert imported(RUNS) == alone
    assert imported(RUNS) == alone


def test_the_other_process_imports_nothing_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with spare_cores() as pool:
        assert pool.submit(os.getcwd).result() == str(tmp_path)
    assert not (tmp_path / "imported").exists()


def test_the_other_process_ends_when_the_command_is_killed():
    script = (
        "import os, time; from hark.local.spare_cores import spare_cores; os.cpu_count = lambda: 2\n"
        "with spare_cores() as pool: print(pool.submit(os.getpid).result(), flush=True); time.sleep(300)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as command:
        other = psutil.Process(int(command.stdout.readline()))
        command.kill()

    def has_ended():
        try:
            return other.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert eventually(has_ended)
