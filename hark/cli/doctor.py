"""`hark doctor`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal

import click
from rich.text import Text

from hark.cli.context import console, json_option, open_instance, print_json, progress
from hark.domain.errors import HarkError
from hark.redaction import redact
from hark.settings import Settings

if TYPE_CHECKING:
    from hark.store.database import Database

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}
_EMBED_SECONDS = 30
_ENGLISH_ONLY = " It reads only English: for tasks in other languages, set HARK_EMBEDDER=local:multilingual."


@dataclass(frozen=True)
class Examined:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Try the database, the embedder and each model, and say how to fix what fails.

    Each model gets one small real request. The exit status is 1 if anything failed.
    """
    results = []
    for result in _examine(Settings()):
        results.append(result)
        if not as_json:
            status = (f"{result.status:<8}", _STYLES[result.status])
            console.print(Text.assemble(status, (result.name, "bold"), "  ", result.detail), soft_wrap=True)
    healthy = all(result.status != "failed" for result in results)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(result) for result in results]})
    if not healthy:
        raise SystemExit(1)


def _examine(settings: Settings) -> Iterator[Examined]:
    if url := settings.text("HARK_URL"):
        yield _server(url, settings.text("HARK_API_KEY"))
        if settings.database_url is None:
            return
    with ExitStack() as stack:
        results, database = _store(settings, stack)
        yield from results
        yield from _embedder(settings, database)
        yield from _models(settings, database)


def _server(url: str, key: str | None) -> Examined:
    from hark.client.http import HttpTransport

    try:
        HttpTransport(url, key).request("GET", "/v1/runs", query={"limit": 1})
    except HarkError as error:
        return Examined("server", "failed", error.message)
    return Examined("server", "ok", f"{redact(url)} accepts the key and reads its database.")


def _store(settings: Settings, stack: ExitStack) -> tuple[list[Examined], "Database | None"]:
    import psycopg

    from hark.store.connection import connect
    from hark.store.database import translated
    from hark.store.schema import migrations

    url = settings.database_url
    try:
        if url:
            connect(url, timeout=10).close()
    except (psycopg.Error, HarkError) as error:
        cause = error if isinstance(error, HarkError) else translated(error)
        fix = "Check HARK_DATABASE_URL, or unset it to use the embedded Postgres."
        return [Examined("database", "failed", f"{cause.message.rstrip('.')}. {fix}")], None
    reached = Examined(
        "database", "ok", "HARK_DATABASE_URL answers." if url else "The embedded Postgres answers."
    )
    try:
        # A mistake in HARK_EMBEDDER has its own line, and must not hide the state of the store.
        instance = stack.enter_context(
            open_instance(Settings({**settings.environ, "HARK_EMBEDDER": "local"}))
        )
        database = instance.services.database
        database.all("ailing_models", models=[])
    except HarkError as error:
        if not url and not error.code.startswith("schema"):
            return [Examined("database", "failed", error.message)], None
        return [reached, Examined("schema", "failed", error.message)], None
    return [
        reached,
        Examined("schema", "ok", f"Version {migrations()[-1].version}, on {database.engine}."),
    ], database


def _embedder(settings: Settings, database: "Database | None") -> Iterator[Examined]:
    from hark.hosted.models.embedders import open_budgeted_embedder, open_embedder
    from hark.memory.recall.spaces import space_status

    try:
        embedder = (
            open_budgeted_embedder(settings, settings.text, database)
            if database
            else open_embedder(settings.embedder, settings.text)
        )
    except HarkError as error:
        yield Examined("embedder", "failed", error.message)
        return
    try:
        embedder.prepare(progress)
        vector = embedder.embed("Why is this query slow?", _EMBED_SECONDS)
        limit = _ENGLISH_ONLY if settings.embedder == "local" else ""
        yield Examined("embedder", "ok", f"{embedder.space} gives {len(vector)} dimensions.{limit}")
    except HarkError as error:
        yield Examined("embedder", "failed", error.message)
    if database is None:
        return
    status = space_status(database, embedder)
    if status.calibrated:
        yield Examined("threshold", "ok", f"{status.threshold:.2f}, calibrated for this embedder.")
    else:
        yield Examined("threshold", "warning", f"{status.threshold:.2f}, uncalibrated. Run `hark calibrate`.")
    reach = f"Every experience can be recalled ({status.reachable})."
    yield Examined("vectors", "warning" if status.warning else "ok", status.warning or reach)


def _models(settings: Settings, database: "Database | None") -> Iterator[Examined]:
    from hark.hosted.models.records import Tiers

    if settings.models is None:
        if settings.text("HARK_FAST_MODELS") or settings.text("HARK_STRONG_MODELS"):
            yield Examined("models", "warning", "Fast and strong models are unused until HARK_MODELS is set.")
        else:
            yield Examined(
                "models", "ok", "HARK_MODELS is not set, so workflows follow their own procedures."
            )
        return
    try:
        for model in Tiers.read(settings).route(strong_first=False):
            yield _model(model, settings, database)
    except HarkError as error:
        yield Examined("models", "failed", error.message)


def _model(name: str, settings: Settings, database: "Database | None") -> Examined:
    from hark.hosted.models.failures import ModelFailure
    from hark.hosted.models.messages import Usage
    from hark.hosted.models.prices import Prices
    from hark.hosted.models.probe import probe

    price, started = Prices(settings).of(name), time.monotonic()
    try:
        probe(name, settings, settings.text, database)
    except ModelFailure as failure:
        return Examined(name, "failed", f"({failure.trouble}) {failure}")
    called = f"Called a tool in {time.monotonic() - started:.1f} s."
    if price is None:
        unpriced = "Its price is unknown, so runs show no cost and no dollar cap can hold it."
        return Examined(name, "warning", f"{called} {unpriced} Add it to HARK_MODEL_PRICES.")
    # Of a short request: some models charge more for a long one.
    read, written = (price(usage) * 1000 for usage in (Usage(1000, 0), Usage(0, 1000)))
    return Examined(name, "ok", f"{called} ${read:g} in and ${written:g} out a million tokens.")
