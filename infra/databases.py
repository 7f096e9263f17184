"""From the URL that a deployer has, to a migrated store with two roles."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

from hark.aws.stack import DATABASE_URL, MAINTENANCE_URL
from hark.domain.errors import BadInput, SetupError
from hark.settings import Settings
from hark.store.connection import connect, connection_parameters
from hark.store.database import translated
from hark.store.statements import statements
from hark.store.urls import url_options, with_authority

_NEEDED = ("user", "password", "host", "dbname")


@dataclass(frozen=True)
class Urls:
    maintenance: str
    # None while the deployment has yet to make the role.
    runtime: str | None


def find_urls(settings: Settings, stored: Mapping[str, str]) -> Urls:
    """HARK_DATABASE_URL alone is the owner's, unless it names the role that the stack already runs as."""
    given, owner, runtime = settings.database_url, settings.maintenance_url, stored.get(DATABASE_URL)
    for name, url in ((DATABASE_URL, given), (MAINTENANCE_URL, owner)):
        if url is not None:
            require_portable(name, url)
    if given and (owner or (runtime and _user(given) == _user(runtime))):
        runtime, given = given, None
    owner = owner or given or stored.get(MAINTENANCE_URL)
    if owner is None:
        raise BadInput(
            f"Set {DATABASE_URL} to a Postgres or CockroachDB database that Lambda can reach, as a role that "
            "owns it. SETUP.md has the steps."
        )
    # A variable left over from local work must not move a live stack.
    pairs = ((owner, stored.get(MAINTENANCE_URL)), (runtime, stored.get(DATABASE_URL)))
    moves = any(new and old and _place(new) != _place(old) for new, old in pairs)
    if moves and not (settings.database_url and settings.maintenance_url):
        raise BadInput(
            f"The stack uses another database than the one in your environment. Unset {DATABASE_URL} and "
            f"{MAINTENANCE_URL} to keep it, or set both to move it."
        )
    return Urls(owner, runtime)


def require_portable(name: str, url: str) -> None:
    """Lambda has the URL and nothing else of this machine's."""
    fields = connection_parameters(url)
    if not url.startswith(("postgres://", "postgresql://")) or not all(map(fields.get, _NEEDED)):
        raise BadInput(f"Write {name} in full, as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    if local := [field for field in ("sslcert", "sslkey", "passfile", "service") if field in fields]:
        raise BadInput(f"{name} has {local[0]}, which names a file that Lambda lacks. Use a password.")


def authority_of(url: str) -> str | None:
    """The file that libpq checks the server against on this machine, if there is one."""
    options = url_options(url)
    named = options.get("sslrootcert")
    if named not in (None, "system"):
        if not Path(named).is_file():
            raise BadInput(f"The database URL's sslrootcert, {named}, is not on this machine. Put it there.")
        return str(Path(named).resolve())
    usual = Path.home() / ".postgresql" / "root.crt"
    return (
        str(usual)
        if not named and options.get("sslmode", "").startswith("verify") and usual.exists()
        else None
    )


def from_here(url: str) -> str:
    """The URL as this machine must state it, to trust what the function will."""
    return with_authority(url)


def require_reachable(url: str) -> None:
    try:
        connect(from_here(url), timeout=15).close()
    except psycopg.Error as error:
        raise SetupError(f"Could not connect as {_user(url)}. {translated(error).message}") from None


def make_runtime_role(owner_url: str, role: str) -> str:
    """Create the role, or give it a new password, and return its URL."""
    password = secrets.token_hex(24)
    try:
        with connect(from_here(owner_url), timeout=30) as connection:
            exists = connection.execute(statements(connection.engine)["find_role"], {"role": role}).fetchone()
            statement = sql.SQL(f"{'ALTER' if exists else 'CREATE'} ROLE {{}} WITH LOGIN PASSWORD {{}}")
            # Hashed here, to keep it out of the log. A service that checks its strength refuses that.
            hashed = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256")
            with suppress(psycopg.DatabaseError):
                connection.execute(statement.format(sql.Identifier(role), hashed.decode()))
                return _as(owner_url, role, password)
            connection.execute(statement.format(sql.Identifier(role), password))
    except psycopg.Error as error:
        raise SetupError(
            f"{_user(owner_url)} could not make the runtime role ({error.diag.message_primary}). Make it "
            f"as SETUP.md shows, then set {DATABASE_URL} to its URL and {MAINTENANCE_URL} to the owner's."
        ) from None
    return _as(owner_url, role, password)


def options_of(url: str) -> str:
    """Its query, without any credentials."""
    options = url.partition("?")[2].split("&")
    return "&".join(each for each in options if not each.startswith(("user=", "password=", "dbname=")))


def _as(url: str, role: str, password: str) -> str:
    parts = urlsplit(url)
    netloc = f"{role}:{password}@{parts.netloc.rpartition('@')[2]}"
    return parts._replace(netloc=netloc, query=options_of(url)).geturl()


def _user(url: str) -> str:
    return str(connection_parameters(url).get("user"))


def _place(url: str) -> tuple[object, ...]:
    fields = connection_parameters(url)
    return fields.get("host"), fields.get("port"), fields.get("dbname")
