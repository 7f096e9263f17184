"""The embedded Postgres, with real processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import psycopg
import pytest

import hark
from hark.domain.errors import SetupError
from hark.local.embedded.accounts import Account
from hark.local.instance import LocalInstance
from hark.local.postgres import EmbeddedPostgres, postgres_status, stop_postgres
from hark.settings import Settings
from tests.support.clients import Client
from tests.support.waiting import eventually

USER = """
import sys, psycopg
from pathlib import Path
from hark.local.postgres import EmbeddedPostgres
with EmbeddedPostgres(Path(sys.argv[1]), progress=lambda line: print(line, file=sys.stderr)) as server:
    psycopg.connect(server.runtime_url).close()
    print("ready", flush=True)
    sys.stdin.read()
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Closed to other users, and longer than a socket's path may be."""
    return tmp_path_factory.mktemp("closed") / ("a long name, with 'spaces' " * 5) / "hark"


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory(prefix="hark test ") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def system_data(open_folder, monkeypatch):
    """Where root's data goes, out of reach of other tests, which clear away that of homes that are gone."""
    monkeypatch.setattr("hark.local.embedded.cluster.SYSTEM_DATA", open_folder)
    return open_folder


@pytest.fixture
def command():
    """Starts another process that uses a home until its input ends."""
    with ExitStack() as stack:

        def start(home, python=sys.executable, **options):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen(
                [python, "-c", USER, home], text=True, start_new_session=True, **pipes, **options
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def ready(process):
    assert process.stdout.readline() == "ready\n", process.communicate()[1]
    return process


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone()[0] if cursor.description else None


def family(home):
    server = psutil.Process(postgres_status(home).pid)
    return [server.parent(), server, *server.children()]


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))


def test_the_server_is_durable_private_and_has_both_roles(home):
    with EmbeddedPostgres(home) as server:
        shown = {
            "fsync": "on",
            "listen_addresses": "127.0.0.1",
            "shared_preload_libraries": "pg_stat_statements",
        }
        assert {name: ask(server.superuser_url, f"SHOW {name}") for name in shown} == shown
        assert ask(
            server.superuser_url,
            "SELECT bool_and(auth_method IN ('scram-sha-256', 'reject')) FROM pg_hba_file_rules",
        )
        assert ask(server.maintenance_url, "SELECT '[3,4]'::vector <-> '[0,0]'") == 5
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            ask(server.runtime_url, "CREATE TABLE forbidden ()")
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(server.superuser_url, password="wrong")
        assert psutil.Process(postgres_status(home).pid).uids().effective != 0
    assert (home / "postgres/cluster.json").stat().st_mode & 0o777 == 0o600
    assert home.parent.parent.stat().st_mode & 0o777 == 0o700


def test_data_and_port_outlast_a_stop(home):
    with EmbeddedPostgres(home) as first:
        ask(first.maintenance_url, "CREATE TABLE kept AS SELECT 7")
        processes = family(home)[1:]
    assert postgres_status(home) is None
    eventually(lambda: not alive(processes))
    said = []
    with EmbeddedPostgres(home, progress=said.append) as second:
        assert second.maintenance_url == first.maintenance_url
        assert ask(second.maintenance_url, "TABLE kept") == 7
    assert said == []


def test_a_taken_port_is_replaced(home):
    with EmbeddedPostgres(home):
        port = postgres_status(home).port
    with socket.create_server(("127.0.0.1", port)), EmbeddedPostgres(home) as server:
        assert ask(server.runtime_url, "SHOW port") != str(port)


def test_its_port_is_none_that_the_system_hands_out(home):
    with EmbeddedPostgres(home):
        assert postgres_status(home).port < 32_768


@pytest.mark.parametrize("started_by", ["the instance", "another command"])
def test_a_server_follows_postgres_to_another_port(home, started_by):
    with LocalInstance(Settings(os.environ | {"HARK_HOME": str(home)})) as instance, ExitStack() as stack:
        api, port = Client(instance.api, instance.key), postgres_status(home).port
        stop_postgres(home)
        stack.enter_context(socket.create_server(("127.0.0.1", port)))
        if started_by == "another command":
            stack.enter_context(EmbeddedPostgres(home))

        instance.revive_postgres()

        assert postgres_status(home).port != port
        assert api.get("/v1/workspace")["name"] == "local"
        assert instance.maintenance.only("ping")


def test_the_last_user_out_stops_it(home, command):
    with EmbeddedPostgres(home):
        other = ready(command(home))
        pid = postgres_status(home).pid
    assert postgres_status(home).pid == pid
    other.communicate()
    assert postgres_status(home) is None


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_running(home, command, ending):
    user = ready(command(home, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)))
    processes = family(home)
    os.killpg(user.pid, ending)
    eventually(lambda: not alive(processes))


def test_a_killed_user_neither_stops_the_server_nor_keeps_it(home, command):
    killed = ready(command(home))
    with EmbeddedPostgres(home) as server:
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        assert ask(server.runtime_url, "SELECT 1") == 1
    assert postgres_status(home) is None


def test_it_comes_back_after_a_kill_that_left_a_busy_backend(home):
    with EmbeddedPostgres(home) as server, closing(psycopg.connect(server.superuser_url)) as busy:
        assert server.ensure_running() is False
        ask(server.maintenance_url, "CREATE TABLE committed AS SELECT 8")
        busy.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
        processes = family(home)
        processes[1].kill()
        eventually(lambda: postgres_status(home) is None)
        assert server.ensure_running() is True
        assert ask(server.maintenance_url, "TABLE committed") == 8
        assert not alive(processes)


def test_a_stale_pid_that_is_now_another_programs_is_left_alone(home):
    with EmbeddedPostgres(home):
        pid_file = postgres_status(home).data / "postmaster.pid"
        rest = pid_file.read_text().partition("\n")[2]
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, cwd="/", **Account.for_postgres().process_options
    ) as other:
        pid_file.write_text(f"{other.pid}\n{rest}")
        assert postgres_status(home) is None
        assert stop_postgres(home) is False
        with EmbeddedPostgres(home) as server:
            assert ask(server.runtime_url, "SELECT 1") == 1
        assert other.poll() is None


def test_stop_overrides_its_users(home, tmp_path):
    with EmbeddedPostgres(home):
        assert stop_postgres(home) is True
        assert postgres_status(home) is None
    assert stop_postgres(tmp_path / "never used") is False
    assert not (tmp_path / "never used").exists()


def test_commands_started_at_once_share_one_new_server(open_folder, command):
    users = [command(open_folder) for _ in range(3)]
    for user in users:
        ready(user)
    assert postgres_status(open_folder).data.is_relative_to(open_folder.resolve())
    for user in users:
        user.stdin.close()
    assert [user.wait() for user in users] == [0, 0, 0]
    assert sum(user.stderr.read().count("Creating") for user in users) == 1
    assert postgres_status(open_folder) is None


@pytest.mark.slow
def test_deleting_the_home_gives_a_fresh_store_even_while_it_runs(tmp_path, system_data):
    with EmbeddedPostgres(tmp_path / "home") as server:
        ask(server.maintenance_url, "CREATE TABLE old ()")
        processes = family(tmp_path / "home")
        shutil.rmtree(tmp_path / "home")
    eventually(lambda: not alive(processes))
    with EmbeddedPostgres(tmp_path / "home") as server:
        assert ask(server.maintenance_url, "SELECT to_regclass('old')") is None


@as_root
@pytest.mark.slow
@pytest.mark.parametrize("temporary", [True, False])
def test_a_new_home_at_the_same_path_is_empty_and_says_what_the_old_one_left(
    tmp_path, system_data, monkeypatch, temporary
):
    tmp_path.chmod(0o700)
    monkeypatch.setattr("tempfile.gettempdir", lambda: str(tmp_path if temporary else tmp_path / "tmp"))
    with EmbeddedPostgres(tmp_path / "home") as server:
        ask(server.maintenance_url, "CREATE TABLE old ()")
    [old], said = system_data.iterdir(), []
    shutil.rmtree(tmp_path / "home")

    with EmbeddedPostgres(tmp_path / "home", progress=said.append) as server:
        assert ask(server.maintenance_url, "SELECT to_regclass('old')") is None
        assert str(postgres_status(tmp_path / "home").data.parent) in said[0]

    assert old.exists() == (str(old) in " ".join(said)) == (not temporary)


@pytest.mark.slow
def test_a_moved_home_keeps_its_data_and_missing_data_is_never_replaced(tmp_path, system_data):
    with EmbeddedPostgres(tmp_path / "before") as server:
        ask(server.maintenance_url, "CREATE TABLE kept AS SELECT 9")
    moved = (tmp_path / "before").rename(tmp_path / "after")
    with EmbeddedPostgres(moved) as server:
        assert ask(server.maintenance_url, "TABLE kept") == 9
        data = postgres_status(moved).data
    shutil.rmtree(data)
    with pytest.raises(SetupError, match="is missing"), EmbeddedPostgres(moved):
        pass


def test_a_home_that_cannot_be_used_names_the_fix(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="HARK_HOME"), EmbeddedPostgres(tmp_path / "file"):
        pass
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres/cluster.json").write_text("{")
    with pytest.raises(SetupError, match="damaged"), EmbeddedPostgres(tmp_path):
        pass


def test_offline_says_so(open_folder, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: open_folder / "cache")
        with (
            pytest.raises(SetupError, match=r"needs the network.*HARK_DATABASE_URL"),
            EmbeddedPostgres(open_folder),
        ):
            pass


@pytest.mark.slow
def test_a_command_killed_while_it_downloads_leaves_no_download_running(open_folder, command):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        proxy = f"http://127.0.0.1:{silent.getsockname()[1]}"
        user = command(open_folder, env={"HOME": str(open_folder), "HTTPS_PROXY": proxy})
        with silent.accept()[0]:
            downloads = psutil.Process(user.pid).children()
            assert downloads
            user.terminate()
            eventually(lambda: not alive(downloads))


@as_root
@pytest.mark.slow
def test_an_ordinary_user_installs_once_for_two_commands(open_folder, command):
    account = Account.for_postgres()
    os.chown(open_folder, account.uid, account.gid)
    paths = os.pathsep.join([str(Path(hark.__file__).parents[1]), sysconfig.get_path("purelib")])
    network = {
        name: value for name, value in os.environ.items() if name.upper().startswith(("SSL_", "HTTPS_"))
    }
    environment = {**network, "HOME": str(open_folder), "PYTHONPATH": paths, "PGPORT": "1", "PGDATA": "/"}
    options = {"env": environment, "cwd": "/", "umask": 0o077, **account.process_options}

    def works(python):
        with suppress(OSError):
            return (
                subprocess.run(
                    [python, "-c", "import hark, psycopg"], capture_output=True, **options
                ).returncode
                == 0
            )

    python = next(filter(works, [sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"]), None)
    if python is None:
        pytest.skip("no Python that another user can run")
    users = [command(open_folder / "hark", python, **options) for _ in range(2)]
    said = "".join(user.communicate()[1] for user in [ready(user) for user in users])
    assert (said.count("Installing"), "Downloaded" in said) == (1, True)
    assert list(open_folder.glob("**/postgres-18/bin/postgres"))
    assert postgres_status(open_folder / "hark") is None
