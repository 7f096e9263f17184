import psycopg
import pytest

from hark.local.postgres import EmbeddedPostgres
from tests.query_regression.harness import Target


@pytest.fixture(scope="package")
def target_server(tmp_path_factory):
    """A server of its own, because these tests reset its statement statistics."""
    with EmbeddedPostgres(tmp_path_factory.mktemp("target")) as server:
        with psycopg.connect(server.superuser_url, autocommit=True) as admin:
            admin.execute("CREATE EXTENSION pg_stat_statements")
        yield server.superuser_url


@pytest.fixture
def target(target_server):
    with psycopg.connect(target_server, autocommit=True, prepare_threshold=None) as admin:
        admin.execute("SET synchronous_commit = off")
        made = Target(target_server, admin)
        yield made
        made.drop()
