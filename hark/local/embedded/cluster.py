"""One HARK_HOME's database files and passwords, and how they are first made."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hark.domain.errors import SetupError
from hark.local.embedded.accounts import Account, make_passable
from hark.local.embedded.locks import opened, try_lock

# Holds the data when root's HARK_HOME is closed to the account that Postgres runs as.
SYSTEM_DATA = Path("/var/lib/hark")
SUPERUSER, MAINTENANCE, RUNTIME = "postgres", "hark_maintenance", "hark_runtime"
DATABASE = "hark"
# Nothing is inherited, so the user's own PG* variables cannot redirect or configure this server.
ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}


@dataclass(frozen=True)
class Cluster:
    # HARK_HOME/postgres
    control: Path
    # The same folder, or one under SYSTEM_DATA.
    storage: Path
    passwords: Mapping[str, str] = field(repr=False)

    @property
    def data(self) -> Path:
        return self.storage / "data"

    @property
    def users_lock(self) -> Path:
        """Shared by every command that is using the server."""
        return self.storage / "users.lock"

    @property
    def server_lock(self) -> Path:
        """Inherited by every process of the server, so it is free only when all of them are gone."""
        return self.storage / "server.lock"

    @property
    def log(self) -> Path:
        return self.control / "server.log"

    def url(self, role: str, port: int, database: str) -> str:
        return f"postgresql://{role}:{self.passwords[role]}@127.0.0.1:{port}/{database}?sslmode=disable"


def load_cluster(control: Path) -> Cluster | None:
    record = control / "cluster.json"
    try:
        fields = json.loads(record.read_text())
        passwords = {role: fields["passwords"][role] for role in (SUPERUSER, MAINTENANCE, RUNTIME)}
        return Cluster(control, Path(fields["storage"] or control), passwords)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise SetupError(
            f"{record} belongs to another user. Run Hark as that user, or set HARK_HOME to your own folder."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise SetupError(
            f"{record} is damaged. Restore it from a backup, or delete {control} to start with an "
            "empty store."
        ) from None


def plan_cluster(control: Path, account: Account, progress: Callable[[str], None]) -> Cluster:
    """Choose the passwords and the data's place, and record both before anything depends on them."""
    if (control / "data").exists():
        raise SetupError(
            f"{control / 'cluster.json'} held the store's passwords and is missing. Restore it from a "
            f"backup, or delete {control} to start with an empty store."
        )
    elsewhere = None
    if not account.can_reach(control):
        elsewhere = SYSTEM_DATA / secrets.token_hex(8)
        progress(f"Postgres does not run as root and cannot enter {control}, so its data is in {elsewhere}")
        _remove_abandoned()
        for storage in (storage for storage, home in _system_storages() if home == control):
            progress(
                f"An earlier home at this path left its data in {storage}. Delete it if it is not needed."
            )
    passwords = {role: secrets.token_hex(24) for role in (SUPERUSER, MAINTENANCE, RUNTIME)}
    record = {"storage": str(elsewhere) if elsewhere else None, "passwords": passwords}
    with tempfile.NamedTemporaryFile("w", dir=control, delete=False) as draft:
        json.dump(record, draft)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(control / "cluster.json")
    return Cluster(control, elsewhere or control, passwords)


def prepare_storage(cluster: Cluster) -> None:
    if cluster.storage != cluster.control:
        make_passable(cluster.storage)
        (cluster.storage / "home").write_bytes(bytes(cluster.control))


def _system_storages() -> Iterator[tuple[Path, Path]]:
    """Each folder under SYSTEM_DATA, and the control folder that last used it."""
    for pointer in SYSTEM_DATA.glob("*/home"):
        with suppress(OSError):
            yield pointer.parent, Path(os.fsdecode(pointer.read_bytes()))


def _remove_abandoned() -> None:
    """Remove the data of temporary homes that are gone. Any other home may only be moved or unmounted."""
    temporary = Path(tempfile.gettempdir()).resolve()
    for storage, control in _system_storages():
        with suppress(OSError, SetupError):
            if not control.is_relative_to(temporary):
                continue
            owner = load_cluster(control)
            if owner is None or owner.storage != storage:
                with opened(storage / "server.lock") as lock:
                    if try_lock(lock):
                        shutil.rmtree(storage)


def initialise(cluster: Cluster, programs: Path, account: Account) -> None:
    """Build the data folder under another name, so that it exists only once it is whole."""
    for unfinished in cluster.storage.glob("draft-*"):
        shutil.rmtree(unfinished, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=cluster.storage))
    if account.borrowed:
        os.chown(draft, account.uid, account.gid)

    def run(program: str, *arguments: str, script: str = "") -> None:
        done = subprocess.run(
            [programs / program, *arguments],
            input=script,
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",
            env={**ENVIRONMENT, "PGDATA": str(draft)},
            **account.process_options,
        )
        if done.returncode != 0:
            raise SetupError(
                f"Postgres could not create its data in {cluster.storage}. Check that the disk has room, "
                f"or set HARK_HOME to another folder. It said: {done.stderr.strip()[-600:]}"
            )

    alone = ("--single", "-F", "-c", "exit_on_error=on", "-c", "log_min_error_statement=panic")
    run(
        "initdb",
        f"--username={SUPERUSER}",
        "--auth-host=scram-sha-256",
        "--auth-local=reject",
        "--encoding=UTF8",
        "--locale=C",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
        "--no-sync",
    )
    run("postgres", *alone, "postgres", script=_roles_and_database(cluster.passwords))
    run("postgres", *alone, DATABASE, script="CREATE EXTENSION vector\n")
    run("initdb", "--sync-only")
    draft.rename(cluster.data)


def _roles_and_database(passwords: Mapping[str, str]) -> str:
    return (
        f"ALTER ROLE {SUPERUSER} PASSWORD '{passwords[SUPERUSER]}'\n"
        f"CREATE ROLE {MAINTENANCE} LOGIN PASSWORD '{passwords[MAINTENANCE]}'\n"
        f"CREATE ROLE {RUNTIME} LOGIN PASSWORD '{passwords[RUNTIME]}'\n"
        f"CREATE DATABASE {DATABASE} OWNER {MAINTENANCE}\n"
        f"REVOKE ALL ON DATABASE {DATABASE} FROM PUBLIC\n"
        f"GRANT CONNECT ON DATABASE {DATABASE} TO {RUNTIME}\n"
    )
