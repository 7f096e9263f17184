import ipaddress
import socket
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import psycopg
import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from hark.hosted.tools import mcp_servers, network, toolbox
from hark.hosted.workflows import WorkflowCatalog
from hark.settings import bundled
from tests.workflows.authoring import Author, serving


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The fake resolver's table. Whatever a guard lets by, only loopback is dialled."""
    table = {"127.0.0.1": ["127.0.0.1"]}
    connect = socket.create_connection

    def resolve(host, port):
        if host not in table:
            raise socket.gaierror("Name or service not known")
        return table[host]() if callable(table[host]) else table[host]

    def loopback_only(address, *arguments, **options):
        assert address[0] == "localhost" or ipaddress.ip_address(address[0]).is_loopback, address
        return connect(address, *arguments, **options)

    monkeypatch.setattr(network, "resolve", resolve)
    monkeypatch.setattr(socket, "create_connection", loopback_only)
    return table


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """A busy test machine is not a server that hangs."""
    monkeypatch.setattr(toolbox, "_CLOSE_SECONDS", 120)
    monkeypatch.setattr(mcp_servers, "_START_SECONDS", 120)


@pytest.fixture
def author(tmp_path):
    author = Author(tmp_path / "trial")
    yield author
    for workbench in author.opened:
        workbench.tools.close()


@pytest.fixture
def web():
    with serving() as server:
        yield server


@pytest.fixture
def hark():
    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="package")
def target_url(postgres):
    """A database of these tests' own."""
    with psycopg.connect(postgres.superuser_url, autocommit=True) as admin:
        name = f"workflows_{uuid4().hex}"
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{postgres.superuser_url.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def investigate(services, access, author):
    """Runs a workflow to its end in this test's workspace, and gives the report with the run's calls."""
    catalog = WorkflowCatalog([bundled("workflows"), author.folder], author.secrets.get)
    investigations = replace(services.investigations, catalog=catalog)

    def run(task="Find out why.", *, workflow="trial", target=None, writes="refuse"):
        job = Job(*catalog.resolve(workflow, None), writes=writes)
        target = target and str(target)
        run_id = investigations.start(access, job, task, target=target)
        investigations.work(access.workspace_id, run_id, target=target)
        view = run_view(services.database, access.workspace_id, run_id)
        calls = [" ".join([step["tool"], *map(str, step["arguments"].values())]) for step in view["steps"]]
        return SimpleNamespace(**view["report"], calls=calls, view=view)

    run.investigations = investigations
    return run
