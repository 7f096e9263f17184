"""Servers as companies rent them: TLS, shared poolers, IAM, extensions in a schema, changed defaults."""

from urllib.parse import parse_qs, urlsplit

import boto3
import certifi
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from hark.aws.rds import iam_token
from hark.domain.errors import HarkError, SetupError, Unavailable
from hark.hosted.tools.declarations import Targeted
from hark.hosted.tools.vault import Vault
from hark.hosted.workflows.targets import find_target
from hark.store.connection import connect
from hark.store.database import Database
from hark.store.indexes import build_vector_indexes
from hark.store.migrate import migrate
from hark.store.roles import other_role
from tests.support.clients import Agent, Client
from tests.support.gateway import open_gateway, shared_pooler
from tests.support.stores import new_store


@pytest.fixture
def bare(postgres):
    with new_store(postgres.superuser_url, migrated=False) as made:
        yield made


def through(gateway, url, suffix="", query="sslmode=verify-full"):
    parts = urlsplit(url)
    netloc = f"{parts.username}{suffix}:{parts.password}@127.0.0.1:{gateway.port}"
    return parts._replace(netloc=netloc, query=query).geturl()


def administer(store, statement):
    with psycopg.connect(store.admin_url, autocommit=True) as admin:
        admin.execute(statement)


def test_a_server_is_checked_against_the_public_authorities_unless_you_have_your_own(
    bare, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    with open_gateway(bare.admin_url, tmp_path) as gateway:
        url = through(gateway, bare.maintenance_url)
        with pytest.raises(Unavailable, match="certificate verify failed"):
            migrate(url)

        monkeypatch.setattr(certifi, "where", lambda: str(gateway.certificate))
        assert migrate(url)
        for form in (make_conninfo(url), through(gateway, url, query="sslrootcert=system")):
            connect(form, 60).close()
        psycopg.connect(find_target(Targeted.model_construct(), url, tmp_path, None, Vault({}.get))).close()

        with pytest.raises(Unavailable, match="misspelt"):
            migrate(f"{url}&sslrootcert=/misspelt")
        (tmp_path / ".postgresql").mkdir()
        (tmp_path / ".postgresql/root.crt").write_text("")
        with pytest.raises(Unavailable, match=r"root\.crt"):
            migrate(url)


def test_a_shared_poolers_user_is_not_the_roles_name(bare, tmp_path):
    with open_gateway(bare.admin_url, tmp_path, shared_pooler("abcdefgh")) as gateway:
        runtime = through(gateway, bare.runtime_url, ".abcdefgh", "sslmode=require")
        migrate(bare.maintenance_url, other_role(runtime, bare.maintenance_url))
        with Database(runtime, timeout=60) as database:
            assert database.only("ping")
    with pytest.raises(SetupError, match="does not exist"):
        migrate(bare.maintenance_url, "nobody.abcdefgh", regrant=True)


def test_pgvector_may_live_in_a_schema_that_no_search_path_has(bare, make_instance):
    owner = urlsplit(bare.maintenance_url).username
    administer(bare, 'CREATE SCHEMA "Extensions"; ALTER EXTENSION vector SET SCHEMA "Extensions"')
    for role, option in ((owner, ""), (bare.runtime_role, "WITH GRANT OPTION")):
        with pytest.raises(SetupError, match=f'GRANT USAGE ON SCHEMA "Extensions" TO "{role}"'):
            migrate(bare.maintenance_url, bare.runtime_role)
        administer(bare, f'GRANT USAGE ON SCHEMA "Extensions" TO {owner} {option}')
    migrate(bare.maintenance_url, bare.runtime_role)

    agent = Agent(Client.in_new_workspace(make_instance(store=bare)))
    run = agent.start()
    experience_id, task = run.finish(), run.read()["task"]
    assert [each["id"] for each in agent.recall(task)["experiences"]] == [experience_id]
    with Database(bare.maintenance_url, timeout=None) as maintenance:
        assert build_vector_indexes(maintenance, from_rows=1) == 1
    assert [each["id"] for each in agent.recall(task)["experiences"]] == [experience_id]


def test_an_iam_token_is_the_one_that_the_sdk_makes():
    host = "hark.proxy-c9akciq32.eu-west-1.rds.amazonaws.com"
    rds = boto3.client("rds", "eu-west-1")

    def both():
        tokens = (iam_token(host, "5432", "a user"), rds.generate_db_auth_token(host, 5432, "a user"))
        return [(place, parse_qs(query)) for place, _, query in (each.partition("?") for each in tokens)]

    ours, theirs = both()
    while ours[1]["X-Amz-Date"] != theirs[1]["X-Amz-Date"]:
        ours, theirs = both()
    assert ours == theirs


def test_a_token_is_never_sent_without_tls():
    with pytest.raises(SetupError, match="TLS"):
        connect("postgresql://me@127.0.0.1:9/hark?sslmode=prefer&rds_iam=prx-1", 60)


def test_a_statement_that_timed_out_says_so(bare):
    migrate(bare.maintenance_url, bare.runtime_role)

    def outlast(setting, timeout):
        def work(session):
            session.connection.execute(setting)
            session.connection.timeout = timeout
            session.connection.execute("SELECT pg_sleep(30)")

        with Database(bare.runtime_url, timeout=60) as database, pytest.raises(HarkError) as caught:
            database.transaction(work)
        assert (caught.value.code, "away" in caught.value.message) == ("statement_timeout", False)
        return caught.value.message

    assert "HARK_DATABASE_TIMEOUT_SECONDS" in outlast("SET LOCAL statement_timeout = 0", 0.05)
    assert "The server set this limit" in outlast("SET LOCAL statement_timeout = 50", 60)


@pytest.mark.parametrize(
    ("version", "default", "in_transaction", "alone"),
    [
        ("CockroachDB CCL v26.3", "read committed", "serializable", "serializable"),
        ("PostgreSQL 17", "repeatable read", "read committed", "repeatable read"),
        ("PostgreSQL 17", "serializable", "serializable", "serializable"),
    ],
)
def test_a_changed_default_does_not_weaken_a_transaction(bare, version, default, in_transaction, alone):
    migrate(bare.maintenance_url, bare.runtime_role)
    administer(
        bare,
        f"CREATE FUNCTION public.version() RETURNS text RETURN '{version}';"
        f"ALTER ROLE {bare.runtime_role} SET search_path = public, pg_catalog;"
        f"ALTER ROLE {bare.runtime_role} SET default_transaction_isolation = '{default}'",
    )

    def level(session):
        return session.connection.execute("SHOW transaction_isolation").fetchone()["transaction_isolation"]

    with Database(bare.runtime_url, timeout=None) as database:
        assert (database.transaction(level), database.run(level)) == (in_transaction, alone)
