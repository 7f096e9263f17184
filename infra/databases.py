"""The database URLs that a deployer has, and what the functions need to use them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from hark.aws.rds import region_of
from hark.aws.stack import DATABASE_URL, MAINTENANCE_URL
from hark.domain.errors import BadInput
from hark.settings import Settings
from hark.store.connection import connection_parameters
from hark.store.urls import IAM_OPTION, checks_server, is_url, own_authority, url_options, with_options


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
    if given and (owner or (runtime and user_of(given) == user_of(runtime))):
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
    has_secret = fields.get("password") or IAM_OPTION in url_options(url)
    if not (is_url(url) and has_secret and all(map(fields.get, ("user", "host", "dbname")))):
        raise BadInput(f"Write {name} in full, as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    if local := [field for field in ("sslcert", "sslkey", "passfile", "service") if field in fields]:
        raise BadInput(f"{name} has {local[0]}, which names a file that Lambda lacks. Use a password.")


def private_authorities(urls: Urls) -> list[str]:
    """The files that libpq checks the servers against on this machine. The package gets a copy."""
    files = dict.fromkeys(filter(None, map(_authority_of, filter(None, (urls.maintenance, urls.runtime)))))
    if absent := [file for file in files if not Path(file).is_file()]:
        raise BadInput(f"The database URL's sslrootcert, {absent[0]}, is not on this machine. Put it there.")
    return [str(Path(file).resolve()) for file in files]


def for_lambda(url: str, packaged: list[str]) -> str:
    """A URL that names no authority gets the packaged ones there, so it must ask for the public ones."""
    options = url_options(url)
    is_public = checks_server(options) and own_authority(options) is None
    return with_options(url, sslrootcert="system") if packaged and is_public else url


def iam_arn(url: str | None, account: str) -> str:
    """What a role must be allowed to connect to, or nothing for a URL with a password."""
    resource = url_options(url or "").get(IAM_OPTION)
    if url is None or resource is None:
        return ""
    if not re.fullmatch(r"(db|cluster|prx)-[A-Za-z0-9]+", resource):
        raise BadInput(
            f"{IAM_OPTION} takes the resource id of an instance (db-…), a cluster (cluster-…) or a proxy "
            "(prx-…, the end of its ARN)."
        )
    if not re.fullmatch(r"[\w.@+=-]+", user_of(url), re.ASCII):
        raise BadInput(f"An IAM policy cannot name the user {user_of(url)!r}. Choose a plainer name.")
    *start, region, number = account.format("rds-db").split(":")
    region = region_of(connection_parameters(url)["host"]) or region
    return ":".join((*start, region, number, f"dbuser:{resource}/{user_of(url)}"))


def options_of(url: str) -> str:
    """Its query, without any credentials."""
    options = url.partition("?")[2].split("&")
    personal = ("user=", "password=", "dbname=", f"{IAM_OPTION}=")
    return "&".join(each for each in options if not each.startswith(personal))


def as_user(url: str, user: str, password: str) -> str:
    parts = urlsplit(url)
    netloc = f"{quote(user, safe='')}:{password}@{parts.netloc.rpartition('@')[2]}"
    return parts._replace(netloc=netloc, query=options_of(url)).geturl()


def user_of(url: str) -> str:
    return str(connection_parameters(url).get("user"))


def _authority_of(url: str) -> str | None:
    options = url_options(url)
    file = own_authority(options)
    return file if file != "system" and (checks_server(options) or "sslrootcert" in options) else None


def _place(url: str) -> tuple[object, ...]:
    fields = connection_parameters(url)
    return fields.get("host"), fields.get("port"), fields.get("dbname")
