"""What `make deploy` does to the database.

A step takes and gives only JSON values. It runs on the deployer's machine, or in the upkeep function when
the database is in a VPC. It is given its URLs, so that a mistaken one is found before it is stored.
"""

import os
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import UUID

import psycopg
from psycopg import sql

from handler.package import PACKAGE, packaged_authority
from hark.access.keys import Keys
from hark.aws.stack import DATABASE_URL, DEMO_TARGET_URL, MAINTENANCE_URL, Aws
from hark.domain.access import Access, Role
from hark.domain.errors import BadInput, SetupError
from hark.domain.workflows import DemoPlan
from hark.hosted.models.embedders import open_embedder
from hark.hosted.workflows import WorkflowCatalog
from hark.memory.recall import spaces
from hark.settings import bundled
from hark.store.connection import Connection, connect, connection_parameters, signed_in
from hark.store.database import Database, translated
from hark.store.migrate import migrate
from hark.store.roles import current_role, role_exists
from hark.store.schema import pending_migrations
from hark.store.urls import with_authority

Step = TypeVar("Step", bound=Callable[..., Any])
STEPS: dict[str, Callable[..., Any]] = {}
GEMINI = "gemini"


def step(function: Step) -> Step:
    STEPS[function.__name__] = function
    return function


@step
def sign_in(url: str) -> str:
    """The role that the URL acts as."""
    with _connected(url) as connection:
        return current_role(connection)


@step
def needs_migration(owner_url: str) -> bool:
    with _connected(owner_url) as connection:
        return bool(pending_migrations(connection))


@step
def make_runtime_role(owner_url: str, role: str, password: str) -> str:
    """Create the role, or give it this password. Gives the user to sign in with."""
    with _connected(owner_url) as connection:
        owner, user = current_role(connection), connection.info.user
        try:
            _set_password(connection, role, password)
        except psycopg.Error as error:
            raise SetupError(
                f"{owner} could not make the runtime role ({error.diag.message_primary}). Make it as "
                f"SETUP.md shows, then set {DATABASE_URL} to its URL and {MAINTENANCE_URL} to the owner's."
            ) from None
    # A shared pooler needs what follows the role's name, as in ROLE.PROJECT.
    return role + (user.removeprefix(owner) if user.startswith(f"{owner}.") else "")


@step
def migrate_store(owner_url: str, runtime_url: str, runtime_role: str | None) -> int:
    """Count the migrations applied, once the runtime role has shown that it can use the result."""
    applied = migrate(_trusting(owner_url), runtime_role, regrant=True)
    with _store(runtime_url) as database:
        database.run(lambda on: on.connection.execute(on.connection.qualified("SELECT '[1]'::vector")))
    return len(applied)


@step
def calibrate(
    owner_url: str, embedder_name: str, secrets: Mapping[str, str]
) -> tuple[float | None, str | None]:
    """The new threshold, and any warning. Once for each space, so that a threshold of your own stays."""
    embedder = open_embedder(embedder_name, secrets.get)
    with _store(owner_url) as database:
        status = spaces.space_status(database, embedder)
        threshold = None if status.calibrated else spaces.calibrate(database, embedder).chosen.threshold
    return threshold, status.warning


@step
def seed_demo(admin_url: str, password: str, workflows: Sequence[str]) -> str:
    """Gives the target's URL without its options, which hold a token and a file of this machine."""
    return _demo(workflows).seed(_trusting(signed_in(admin_url)), password).partition("?")[0]


@step
def try_demo(target_url: str, workflows: Sequence[str]) -> None:
    _demo(workflows).keep_alive(_trusting(target_url))


@step
def create_key(
    owner_url: str, workspace: str, name: str, role: str, only_first: bool
) -> tuple[str, str] | None:
    """Its id and its text."""
    with _store(owner_url) as database:
        keys = Keys(database)
        access = Access(keys.workspace(workspace))
        if only_first and any(key["revoked_at"] is None for key in keys.all(access)):
            return None
        made = keys.create(access, name=name, role=Role(role))
    return str(made["id"]), made["key"]


@step
def revoke_key(owner_url: str, workspace: str, key_id: str) -> None:
    with _store(owner_url) as database:
        keys = Keys(database)
        keys.revoke(Access(keys.workspace(workspace)), UUID(key_id))


@step
def find_unreachable(services: Sequence[str]) -> list[str]:
    """Those of these AWS services, and Gemini, to which no connection can be made from here."""
    aws = Aws()
    gemini = os.environ.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
    urls = [gemini if service == GEMINI else aws.endpoint(service) for service in services]
    with ThreadPoolExecutor() as pool:
        return [each for each, reached in zip(services, pool.map(_answers, urls), strict=True) if not reached]


def _answers(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 443), timeout=5):
        return True
    return False


def _set_password(connection: Connection, role: str, password: str) -> None:
    verb = "ALTER" if role_exists(connection, role) else "CREATE"
    statement = sql.SQL(f"{verb} ROLE {{}} WITH LOGIN PASSWORD {{}}")
    # Hashed here, to keep it out of the log. A service that checks its strength refuses that.
    hashed = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256")
    try:
        connection.execute(statement.format(sql.Identifier(role), hashed.decode()))
    except psycopg.DatabaseError:
        connection.execute(statement.format(sql.Identifier(role), password))


def _demo(workflows: Sequence[str]) -> DemoPlan:
    places = [PACKAGE / "workflows"] if "AWS_LAMBDA_FUNCTION_NAME" in os.environ else map(Path, workflows)
    plan = WorkflowCatalog([bundled("workflows"), *places], lambda _: None).demo()
    if plan is None or plan.target_secret != DEMO_TARGET_URL:
        raise BadInput(f"No workflow has a demo whose target is {DEMO_TARGET_URL}.")
    return plan


@contextmanager
def _connected(url: str) -> Iterator[Connection]:
    try:
        with connect(_trusting(url), timeout=30) as connection:
            yield connection
    except psycopg.Error as error:
        user = connection_parameters(url).get("user")
        raise SetupError(f"Could not connect as {user}. {translated(error).message}") from None


def _store(url: str) -> Database:
    return Database(_trusting(url), timeout=60)


def _trusting(url: str) -> str:
    return with_authority(url, packaged_authority())
