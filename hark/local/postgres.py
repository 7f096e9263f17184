"""The embedded Postgres: installed once, started on demand, and stopped when its last user leaves."""

import fcntl
import os
from collections.abc import Callable
from pathlib import Path
from typing import Self

from hark.domain.errors import SetupError
from hark.local.embedded.accounts import Account, make_passable
from hark.local.embedded.cluster import (
    DATABASE,
    MAINTENANCE,
    RUNTIME,
    SUPERUSER,
    Cluster,
    initialise,
    load_cluster,
    plan_cluster,
    prepare_storage,
)
from hark.local.embedded.installation import ensure_installed
from hark.local.embedded.locks import locked, open_lock, opened, try_lock
from hark.local.embedded.process import PostgresStatus, find_server, is_ready, start_server, stop_server

__all__ = ["EmbeddedPostgres", "PostgresStatus", "postgres_status", "stop_postgres"]

_CONTROL_LOCK = "control.lock"


class EmbeddedPostgres:
    """A context manager. Any number of them, in any number of processes, share one home's server."""

    # On the database `postgres`.
    superuser_url: str
    # Owns the database `hark`, in which the vector extension exists.
    maintenance_url: str
    # Has no right in `hark` that a migration did not grant.
    runtime_url: str

    def __init__(self, home: Path, *, progress: Callable[[str], None] | None = None) -> None:
        self._control = _control_folder(home)
        self._progress = progress or (lambda _: None)
        self._account = Account.for_postgres()
        # The cluster, and this user's share of its lock.
        self._use: tuple[Cluster, int] | None = None

    def __enter__(self) -> Self:
        if self._use is not None:
            raise RuntimeError("This EmbeddedPostgres is in use. Make another for the same home.")
        try:
            self._join()
            self.ensure_running()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, OSError):
                raise SetupError(
                    f"The embedded Postgres cannot be set up: {error}. Set HARK_HOME and XDG_CACHE_HOME to "
                    "folders that you can write, or HARK_DATABASE_URL to a Postgres with pgvector."
                ) from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._use is None:
            return
        (cluster, share), self._use = self._use, None
        os.close(share)
        if not self._control.exists():
            return  # The home was deleted; the keeper stops the server.
        with locked(self._control / _CONTROL_LOCK), opened(cluster.users_lock) as users:
            if try_lock(users):
                stop_server(cluster)
                return
            # Either others are using it, or the keeper saw first that nobody is: then this waits for it.
            fcntl.flock(users, fcntl.LOCK_SH)
            if find_server(cluster) is None:
                stop_server(cluster)

    def ensure_running(self) -> bool:
        """Start the server unless it is running; True if it was not. The URLs change if its port is taken."""
        if self._use is None:
            raise RuntimeError("Enter this EmbeddedPostgres first.")
        cluster = self._use[0]
        with locked(self._control / _CONTROL_LOCK):
            running = find_server(cluster) if is_ready(cluster) else None
            status = running or self._start(cluster)
        self.superuser_url = cluster.url(SUPERUSER, status.port, "postgres")
        self.maintenance_url = cluster.url(MAINTENANCE, status.port, DATABASE)
        self.runtime_url = cluster.url(RUNTIME, status.port, DATABASE)
        return running is None

    def _join(self) -> None:
        if self._account.borrowed:
            make_passable(self._control)
        else:
            self._control.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._control / _CONTROL_LOCK):
            cluster = load_cluster(self._control) or plan_cluster(
                self._control, self._account, self._progress
            )
            prepare_storage(cluster)
            share = open_lock(cluster.users_lock)
            self._use = (cluster, share)
            fcntl.flock(share, fcntl.LOCK_SH)

    def _start(self, cluster: Cluster) -> PostgresStatus:
        if not self._account.can_reach(cluster.storage):
            raise SetupError(
                f"Postgres runs as the user nobody, who can no longer enter {cluster.storage}. "
                "Move HARK_HOME to a folder that every user can pass through."
            )
        programs = ensure_installed(self._account, self._progress)
        if not cluster.data.exists():
            if (cluster.control / "port").exists():
                raise SetupError(
                    f"The store's data, {cluster.data}, is missing. Restore it, or delete "
                    f"{cluster.control} to start with an empty store."
                )
            self._progress("Creating the local store")
            initialise(cluster, programs, self._account)
        return start_server(cluster, programs, self._account)


def postgres_status(home: Path) -> PostgresStatus | None:
    cluster = load_cluster(_control_folder(home))
    return find_server(cluster) if cluster else None


def stop_postgres(home: Path) -> bool:
    """Stop the server, whoever is using it. False if it was not running."""
    cluster = load_cluster(_control_folder(home))
    if cluster is None or not cluster.data.exists():
        return False
    with locked(cluster.control / _CONTROL_LOCK):
        return stop_server(cluster)


def _control_folder(home: Path) -> Path:
    return home.expanduser().resolve() / "postgres"
