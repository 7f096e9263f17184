"""Migrations and the two roles."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

from hark.domain.errors import SetupError, Unavailable
from hark.store.connection import connect
from hark.store.database import Database
from hark.store.migrate import migrate, migration_lease
from hark.store.schema import migrations
from hark.store.statements import Engine
from tests.support.stores import new_store
from tests.support.waiting import eventually


@pytest.fixture
def bare(admin_url):
    with new_store(admin_url, migrated=False) as made:
        yield made


def test_migrating_four_times_at_once_applies_each_version_once(bare):
    with ThreadPoolExecutor(4) as pool:
        applied = list(pool.map(lambda _: migrate(bare.maintenance_url, bare.runtime_role), range(4)))

    assert sorted(applied) == [[], [], [], [migration.version for migration in migrations()]]
    with Database(bare.runtime_url, timeout=None) as database:
        assert database.only("ping")


def test_every_statement_can_be_run_again(own_store):
    """CockroachDB commits DDL as it goes, so an interrupted migration starts over."""
    own_store.sql("DELETE FROM hark.migrations")
    assert len(migrate(own_store.maintenance_url)) == len(migrations())


def test_an_unmigrated_database_says_what_to_run(bare):
    with (
        Database(bare.runtime_url, timeout=None) as database,
        pytest.raises(SetupError, match="hark migrate"),
    ):
        database.only("ping")
    with pytest.raises(SetupError, match="HARK_MAINTENANCE_DATABASE_URL"):
        migrate(bare.runtime_url)


def test_a_database_newer_than_the_code_is_refused(own_store):
    own_store.sql("INSERT INTO hark.migrations (version) VALUES (9999)")
    with (
        Database(own_store.runtime_url, timeout=None) as database,
        pytest.raises(SetupError, match=r"9999.*Upgrade Hark"),
    ):
        database.only("ping")
    with pytest.raises(SetupError, match="Upgrade Hark"):
        migrate(own_store.maintenance_url)


@pytest.mark.parametrize(
    "url", ["postgresql://app:hunter2@127.0.0.1:9/x", "postgres://app:hunter2%zz@[/x", "hunter2"]
)
def test_a_bad_url_is_reported_without_its_password(url):
    with pytest.raises(Unavailable) as caught:
        migrate(url)
    assert "hunter2" not in caught.value.message


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE hark.steps SET ok = true",
        "DELETE FROM hark.steps",
        "TRUNCATE hark.steps CASCADE",
        "UPDATE hark.step_contents SET content = ''",
        "DELETE FROM hark.step_contents",
        "DELETE FROM hark.runs",
        "DELETE FROM hark.scopes",
        "DELETE FROM hark.workspaces",
        "DELETE FROM hark.audit",
        "UPDATE hark.uses SET effect = 'warned'",
        "DELETE FROM hark.migrations",
        "CREATE TABLE hark.extra (id BIGINT)",
        "ALTER TABLE hark.steps ADD COLUMN extra BIGINT",
        "DROP TABLE hark.steps",
    ],
)
def test_the_runtime_role_cannot_change_a_step_or_the_schema(store, statement):
    with (
        psycopg.connect(store.runtime_url) as connection,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        connection.execute(statement)


def test_the_lease_is_renewed_while_a_statement_runs_and_its_loss_stops_the_migration(bare):
    def as_on_cockroachdb():
        connection = connect(bare.maintenance_url, None)
        connection.engine = Engine.COCKROACH
        return connection

    def held_until():
        return bare.sql("SELECT held_until FROM hark.migration_lease")

    with (
        as_on_cockroachdb() as connection,
        migration_lease(connection, as_on_cockroachdb, timedelta(seconds=0.5)) as confirm,
    ):
        [(first,)] = held_until()
        eventually(lambda: held_until()[0][0] > first + timedelta(seconds=0.5))
        confirm()
        bare.sql("UPDATE hark.migration_lease SET holder = gen_random_uuid()")
        with pytest.raises(SetupError, match="taken the lock"):
            confirm()
    assert held_until()
