"""Turns settings into objects. Nothing here connects, downloads or imports an SDK."""

import re
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from hark.access.keys import Keys
from hark.access.rates import RateLimiter
from hark.domain.embeddings import Embedder
from hark.domain.values import JsonObject
from hark.hosted.runs.switch import Switch
from hark.memory.service import Memory
from hark.services import Count, Services
from hark.settings import Settings
from hark.store.database import Database

if TYPE_CHECKING:
    from hark.domain.planning import Planner
    from hark.domain.workflows import Secrets
    from hark.hosted.demos import Demos
    from hark.hosted.runs.investigations import Investigations
    from hark.hosted.runs.jobs import Dispatch
    from hark.upkeep import Upkeep

T = TypeVar("T")


def build_services(
    settings: Settings,
    *,
    database_url: str,
    maintenance_url: str | None,
    secrets: "Secrets",
    switch: Switch,
    dispatch: "Dispatch",
    count: Count = lambda name, amount: None,
) -> Services:
    database = Database(
        database_url,
        timeout=settings.database_timeout_seconds or None,
        connections=max(1, int(settings.database_connections)),
    )
    maintenance = Database(maintenance_url, timeout=None, connections=2) if maintenance_url else None
    embedder = _embedder(settings, secrets, database)
    memory = Memory(database, embedder, timedelta(seconds=settings.probe_after_seconds))
    keys, rates = Keys(database), RateLimiter(database)

    def hosted() -> tuple["Investigations", "Demos", "Upkeep"]:
        from hark.hosted.demos import DemoLimits, Demos
        from hark.hosted.runs.investigations import Investigations
        from hark.hosted.workflows import WorkflowCatalog
        from hark.upkeep import Upkeep

        investigations = Investigations(
            memory=memory,
            catalog=WorkflowCatalog(settings.workflow_folders, secrets),
            planner=_planner(settings, database, secrets, embedder),
            switch=switch,
            dispatch=dispatch,
            observers=[partial(_count_run, count), *_span_exporters(settings)],
            hold=timedelta(seconds=max(1, settings.lease_seconds)),
        )
        return (
            investigations,
            Demos(keys, rates, investigations, DemoLimits.from_settings(settings), settings.demos),
            Upkeep(investigations, maintenance, timedelta(seconds=settings.abandoned_after_seconds)),
        )

    return Services(
        settings=settings,
        secrets=secrets,
        database=database,
        maintenance=maintenance,
        keys=keys,
        rates=rates,
        memory=memory,
        hosted=_once(hosted),
        count=count,
    )


def _once(build: Callable[[], T]) -> Callable[[], T]:
    """Unlike `cache` alone, it builds only one when two threads ask together."""
    lock, built = threading.Lock(), cache(build)

    def get() -> T:
        with lock:
            return built()

    return get


class _Lazy:
    """Stands for an object that is built when it is first used."""

    def __init__(self, build: Callable[[], object]) -> None:
        self._built = _once(build)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._built(), name)


def _embedder(settings: Settings, secrets: "Secrets", database: Database) -> Embedder:
    def build() -> Embedder:
        from hark.hosted.models.embedders import open_budgeted_embedder

        return open_budgeted_embedder(settings, secrets, database)

    # A check or a step on Lambda needs no provider's code. Any other name is opened, or refused, now.
    return cast(Embedder, _Lazy(build)) if re.match("(bedrock|gemini):.", settings.embedder) else build()


def _planner(settings: Settings, database: Database, secrets: "Secrets", embedder: Embedder) -> "Planner":
    from hark.hosted.planners.procedure import ProcedurePlanner

    if settings.models is None:
        return ProcedurePlanner()

    def build() -> "Planner":
        from hark.hosted.planners.model import open_model_planner

        return open_model_planner(settings, database, secrets, embedder, ProcedurePlanner())

    return cast("Planner", _Lazy(build))


def _span_exporters(settings: Settings) -> list[Callable[[JsonObject], None]]:
    if not any(name.startswith("OTEL_EXPORTER_OTLP") for name in settings.environ):
        return []

    def export(run: JsonObject) -> None:
        from hark.hosted.runs.span_export import export_spans

        export_spans(settings, run)

    return [export]


def _count_run(count: Count, run: JsonObject) -> None:
    report = run["report"]
    count("Investigations", 1)
    count("FailedInvestigations", run["status"] == "failed")
    count("Recalls", len(report["experiences_used"]))
    count("Warnings", len(report["spared"]))
    count("Failovers", sum(attempt["outcome"] not in ("ok", "resting") for attempt in report["route"]))
    if report["dollars"] is not None:
        count("Dollars", report["dollars"])
