"""Hark on this machine: its store, its key, its workers and the demo's target."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from typing import Self
from uuid import UUID

from hark.api.app import Api
from hark.domain.errors import HarkError, SetupError
from hark.local.home import FileSwitch, home_of, private_value
from hark.local.keys import admin_key, agent_key
from hark.local.postgres import EmbeddedPostgres
from hark.settings import Settings
from hark.store.database import Database
from hark.store.migrate import migrate
from hark.store.roles import other_role
from hark.wiring import build_services

logger = logging.getLogger(__name__)

_WORKERS = 8
_DEMO_TARGET = "HARK_DEMO_TARGET_URL"


class LocalInstance:
    """A context manager. What it started, it stops, unless another process is using it too."""

    def __init__(self, settings: Settings, progress: Callable[[str], None] = lambda _: None) -> None:
        self.settings = settings
        self.home = home_of(settings)
        self._progress = progress
        self._stack = ExitStack()
        self._postgres: EmbeddedPostgres | None = None
        self._demo_target: str | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self._stack)
            database_url, maintenance_url = self._migrated_store()
            self._workers = ThreadPoolExecutor(_WORKERS, thread_name_prefix="hark-worker")
            self.services = build_services(
                self.settings,
                database_url=database_url,
                maintenance_url=maintenance_url,
                secrets=self._secret,
                switch=FileSwitch(self.home),
                dispatch=self._dispatch,
            )
            self.api = Api(self.services)
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            # A run that is cut short here is resumed from its record by the next server.
            self._workers.shutdown(wait=False, cancel_futures=True)
            self.services.close()

    @property
    def maintenance(self) -> Database:
        assert self.services.maintenance is not None
        return self.services.maintenance

    @cached_property
    def key(self) -> str:
        """The admin key of the workspace `local`. The agents' key is made with it."""
        self.renew_agent_key()
        return admin_key(self.services.keys, self.home)

    def renew_agent_key(self) -> None:
        agent_key(self.services.keys, self.home)

    def prepare_embedder(self) -> None:
        """Download its model now, with progress. Without it, runs and lessons still work."""
        try:
            if embedder := self.services.memory.index.embedder:
                embedder.prepare(self._progress)
        except HarkError as error:
            self._progress(f"Similar runs will not be recalled for now. {error.message}")

    def prepare_to_import(self) -> None:
        from hark.local.spare_cores import collect_seldom, spare_cores

        collect_seldom()
        self.services.memory.spare_cores = self._stack.enter_context(spare_cores())

    def prepare_investigations(self) -> None:
        """Say now what would otherwise show only as a failed run, or as a run that recalls nothing."""
        from hark.hosted.models.records import Tiers
        from hark.memory.recall.spaces import space_status

        if self.settings.models is not None:
            Tiers.read(self.settings)
        self.prepare_embedder()
        embedder = self.services.memory.index.embedder
        if embedder and (warning := space_status(self.services.database, embedder).warning):
            self._progress(warning)

    def revive_postgres(self) -> None:
        """Start the embedded Postgres if it has stopped, and follow it if it came back on another port."""
        if (postgres := self._postgres) is None:
            return
        address = postgres.superuser_url
        if started := postgres.ensure_running():
            logger.warning("The embedded Postgres had stopped, and was started again.")
        if started or postgres.superuser_url != address:
            self._demo_target = None  # its statement statistics may have gone with the server
            if self.settings.database_url is None:
                self.services.database.move_to(postgres.runtime_url)
                self.maintenance.move_to(postgres.maintenance_url)

    def _migrated_store(self) -> tuple[str, str]:
        url = self.settings.database_url
        if url is None:
            if self.settings.maintenance_url is not None:
                raise SetupError(
                    "HARK_MAINTENANCE_DATABASE_URL is set and HARK_DATABASE_URL is not. Set both to use "
                    "that database, or neither to use the embedded store."
                )
            postgres = self._embedded()
            migrate(postgres.maintenance_url, runtime_role="hark_runtime")
            return postgres.runtime_url, postgres.maintenance_url
        maintenance_url = self.settings.maintenance_url or url
        migrate(maintenance_url, runtime_role=other_role(url, maintenance_url))
        return url, maintenance_url

    def _embedded(self) -> EmbeddedPostgres:
        with self._lock:
            if self._postgres is None:
                self._postgres = self._stack.enter_context(
                    EmbeddedPostgres(self.home, progress=self._progress)
                )
            return self._postgres

    def _secret(self, name: str) -> str | None:
        return self.settings.text(name) or (self._seeded_demo_target() if name == _DEMO_TARGET else None)

    def _seeded_demo_target(self) -> str | None:
        """The demo's database lives in the embedded server, wherever Hark's own store is."""
        with self._lock:
            plan = self.services.investigations.catalog.demo()
            if self._demo_target is None and plan is not None:
                password = private_value(self.home / "demo-password", lambda: secrets.token_hex(16))
                self._demo_target = plan.seed(self._embedded().superuser_url, password)
            return self._demo_target

    def _dispatch(self, workspace_id: UUID, run_id: UUID) -> None:
        def work() -> None:
            try:
                self.services.investigations.work(workspace_id, run_id)
            except HarkError as error:
                logger.warning("Run %s will be resumed: %s", run_id, error.message)

        self._workers.submit(work)
