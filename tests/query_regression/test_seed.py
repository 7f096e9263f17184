"""The demo's target."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from hark import HarkError
from hark.hosted.models.embedders import open_embedder
from hark.hosted.workflows.catalog import WorkflowCatalog
from hark.local.postgres import EmbeddedPostgres
from hark.settings import bundled
from tests.query_regression.harness import Run
from tests.support.gateway import open_gateway, shared_pooler

DEMO = WorkflowCatalog([bundled("workflows")], lambda _: None).demo()
PASSWORD = "p@ss/w:rd 'of' 100% demo"
REGRESSION = [("missing_index", "public.orders", "customer_id")]


def test_seeding_twice_at_once_gives_one_real_regression(target):
    with ThreadPoolExecutor() as pool:
        (url,) = set(pool.map(DEMO.seed, [target.admin_url] * 2, [PASSWORD] * 2))
    for task in (DEMO.task, DEMO.related_task):
        run = Run(url, task, environment="demo").finish()
        assert run.found == REGRESSION
        assert [each.error_code for each in run.observations] == ["42501", None, None, None]
    assert not target.admin.execute("SELECT FROM public.pg_stat_statements WHERE query ~ 'p@ss'").rowcount
    with psycopg.connect(url) as reader, pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("DELETE FROM orders")

    target.workload()
    assert Run(url, DEMO.task).finish().found[0][0] == "inconclusive"
    DEMO.keep_alive(url)
    assert Run(url, DEMO.task).finish().found == REGRESSION


@pytest.mark.slow
def test_an_admin_that_is_no_superuser_can_seed(tmp_path):
    with EmbeddedPostgres(tmp_path) as server, psycopg.connect(server.superuser_url, autocommit=True) as root:
        root.execute("CREATE ROLE owner LOGIN CREATEDB CREATEROLE PASSWORD 'owner'")
        owner = make_conninfo(server.superuser_url, user="owner", password="owner")
        with pytest.raises(HarkError, match="pg_stat_statements"):
            DEMO.seed(owner, PASSWORD)
        # Hosted services let their admin create this extension.
        with psycopg.connect(server.superuser_url, dbname="hark_demo_orders") as orders:
            orders.execute("CREATE EXTENSION pg_stat_statements")
        DEMO.seed(owner, PASSWORD)
        assert Run(DEMO.seed(owner, "another password"), DEMO.task).finish().found == REGRESSION


@pytest.mark.slow
def test_the_reader_can_sign_in_at_a_shared_pooler(target, tmp_path):
    with open_gateway(target.admin_url, tmp_path, shared_pooler("abcdefgh")) as pooler:
        user = f"{target.admin.info.user}.abcdefgh"
        admin = make_conninfo(
            target.admin_url, user=user, host="127.0.0.1", port=pooler.port, sslmode="require"
        )
        assert DEMO.seed(admin, PASSWORD).startswith("postgresql://hark_demo_reader.abcdefgh:")


def test_the_related_task_is_similar_and_the_unrelated_one_is_not():
    embedder = open_embedder("local", {}.get)
    embedder.prepare(lambda _: None)
    task, related, unrelated = (
        embedder.embed(text, 60) for text in (DEMO.task, DEMO.related_task, DEMO.unrelated_task)
    )
    assert sum(a * b for a, b in zip(task, related, strict=True)) > 0.55
    assert sum(a * b for a, b in zip(task, unrelated, strict=True)) < 0.35
