"""SETUP.md's SQL and its backup, run as they are printed, without a superuser."""

import os
import re
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from handler import setup
from hark.store.database import Database
from hark.store.indexes import build_vector_indexes
from hark.store.statements import Engine
from infra import databases
from infra.toolchain import ROOT
from tests.support.clients import Agent, Client
from tests.support.gateway import open_gateway, shared_pooler
from tests.support.stores import Store, url_with

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def printed(start):
    [block] = re.findall(rf"```\w+\n({re.escape(start)}.*?)```", (ROOT / "SETUP.md").read_text(), re.DOTALL)
    return block


class ManagedServer:
    """Its administrator may make roles and databases. The provider installs pgvector, in `extensions`."""

    def __init__(self, superuser_url, folder):
        self._superuser_url, self._folder, self.admin = superuser_url, folder, f"admin_{uuid4().hex[:8]}"
        with psycopg.connect(superuser_url, autocommit=True) as root:
            root.execute(f"CREATE ROLE {self.admin} LOGIN CREATEROLE CREATEDB PASSWORD 'ADMIN_PASSWORD'")
            [(programs,)] = root.execute("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        self._path = os.pathsep.join((programs, str(Path(sys.executable).parent), os.environ["PATH"]))

    def url(self, database, role, password):
        return url_with(self._superuser_url, database=database, role=role, password=password)

    def shell(self, script, stdin=None, **variables):
        environment = {**os.environ, "PATH": self._path, **variables}
        done = subprocess.run(
            ["sh", "-ec", script],
            input=stdin,
            env=environment,
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    def follow_the_guide(self):
        name = f"hark{uuid4().hex[:8]}"
        as_root = url_with(self._superuser_url, database=name)
        install = (
            "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions; "
            f"GRANT USAGE ON SCHEMA extensions TO {name}_owner WITH GRANT OPTION"
        )
        script = printed("CREATE ROLE hark_owner").replace("hark", name)
        script = script.replace("CREATE EXTENSION", f"\\! psql \"$ROOT\" -c '{install}'\nCREATE EXTENSION")
        admin = self.url("postgres", self.admin, "ADMIN_PASSWORD")
        self.shell('psql "$ADMIN" --set ON_ERROR_STOP=1', script, ADMIN=admin, ROOT=as_root)
        owner, runtime = (
            self.url(name, f"{name}_{role}", f"{role.upper()}_PASSWORD") for role in ("owner", "runtime")
        )
        return Store(as_root, owner, runtime, f"{name}_runtime", Engine.POSTGRES)


@pytest.fixture
def managed(server, tmp_path):
    return ManagedServer(server.superuser_url, tmp_path)


def test_a_backup_restores_every_row_and_the_memory_works_under_other_roles(managed, make_instance):
    first, second = managed.follow_the_guide(), managed.follow_the_guide()
    managed.shell("hark migrate", **first.environ)
    agent = Agent(Client.in_new_workspace(make_instance(store=first)))
    run = agent.start()
    run.fails("sql", "permission denied for table t", query="SELECT * FROM t")
    experience_id, task = run.finish(), run.read()["task"]
    with Database(first.maintenance_url, timeout=None) as maintenance:
        assert build_vector_indexes(maintenance, from_rows=1) == 1

    managed.shell(printed("pg_dump"), **first.environ)
    managed.shell(printed("pg_restore"), **second.environ)

    assert sorted(second.everything().splitlines()) == sorted(first.everything().splitlines())
    restored = Agent(Client(make_instance(store=second).api, agent.api.key))
    assert [each["id"] for each in restored.recall(task)["experiences"]] == [experience_id]
    assert restored.start().finish()
    with psycopg.connect(second.runtime_url) as runtime, pytest.raises(psycopg.errors.InsufficientPrivilege):
        runtime.execute("DELETE FROM hark.steps")


def test_the_role_that_is_made_behind_a_shared_pooler_can_sign_in(managed, tmp_path):
    store, role = managed.follow_the_guide(), f"made_{uuid4().hex[:8]}"
    owner = databases.user_of(store.maintenance_url)
    with psycopg.connect(store.admin_url, autocommit=True) as root:
        root.execute(f"ALTER ROLE {owner} CREATEROLE")
        database = root.info.dbname
    with open_gateway(store.admin_url, tmp_path, shared_pooler("abcdefgh")) as pooler:
        url = (
            f"postgresql://{owner}.abcdefgh:OWNER_PASSWORD@127.0.0.1:{pooler.port}/{database}?sslmode=require"
        )
        runtime = databases.as_user(url, setup.make_runtime_role(url, role, "secret"), "secret")
        assert setup.sign_in(runtime) == role
        assert setup.migrate_store(url, runtime, role) > 0
