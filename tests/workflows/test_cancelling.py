"""Cancelling a run ends what its tool is running, and records the call."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from os import environ

import psutil
import psycopg
import pytest

from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from tests.support.waiting import eventually

STEP = '[[procedure.steps]]\nid = "wait"\ntool = "wait"\n[tools.wait]\ndescription = "Wait."\nseconds = 100\n'
SLEEPER = STEP + 'command = ["sh", "-c", "sleep 100 & echo $! > new; mv new pid; wait"]'


def is_alive(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def cancel_when(investigate, access, services):
    def run(is_running, target=None):
        hosts = investigate.investigations
        run_id = hosts.start(access, Job("trial", "live"), "Wait.", target=target)
        with ThreadPoolExecutor(1) as pool:
            worker = pool.submit(hosts.work, access.workspace_id, run_id, target=target)
            eventually(is_running)
            hosts.cancel(access, run_id)
            worker.result(60)
        view = run_view(services.database, access.workspace_id, run_id)
        assert (view["status"], view["report"]["error_codes"]) == ("cancelled", ["cancelled"])
        eventually(lambda: not is_running())

    return run


def test_a_command_and_its_children_are_ended(author, cancel_when):
    pid = author.write(SLEEPER).folder / "pid"
    cancel_when(lambda: pid.exists() and is_alive(pid))


def test_a_statement_is_cancelled(author, cancel_when, target_url):
    author.write(STEP + 'sql = "SELECT pg_sleep(80)"')
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with psycopg.connect(target_url, autocommit=True) as watcher:
        cancel_when(lambda: watcher.execute(sleeping).fetchall(), target_url)


@pytest.mark.slow
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_the_command_line_leaves_nothing_running(author, store, interrupt):
    pid = author.write(SLEEPER).folder / "pid"
    command = [sys.executable, "-m", "hark", "investigate", author.folder, f"Wait for {interrupt.name}."]
    # A shell's background job ignores SIGINT, and so would its children.
    with subprocess.Popen(
        command, env={**environ, **store.environ}, preexec_fn=lambda: signal.signal(interrupt, signal.SIG_DFL)
    ) as process:
        eventually(pid.exists)
        process.send_signal(interrupt)
    eventually(lambda: not is_alive(pid))
    recorded = "SELECT status, step_count FROM hark.runs WHERE task = %s"
    assert store.sql(recorded, command[-1]) == [("cancelled", 1)]
