"""Times the console's views in Chromium, on a workspace of 100 runs and on one of 10,000.

Usage: python benchmarks/console.py [--rounds N]

A time runs from asking for the address to the first frame after the view is drawn, with the page's files
cached. It is the median of the rounds. Runs have ten steps, in ten scopes, over 30 days; the opened run
has 10 steps in the small workspace and 1,000 in the large one.
"""

import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import click
import psycopg
from playwright.sync_api import Page, sync_playwright

from hark.api.events import InProcessTransport
from hark.domain.access import Access
from hark.local.instance import LocalInstance
from hark.local.postgres import EmbeddedPostgres
from hark.local.server import LocalServer
from hark.settings import Settings

# A hundred times the data may take this many times as long.
MOST = 5
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
COPY = """
    INSERT INTO hark.{table}
    SELECT copy.* FROM hark.{table} t, generate_series(1, %(copies)s) n,
        jsonb_populate_record(t, jsonb_build_object(
            '{run}', md5(t.{run}::text || n)::uuid, 'started_at', now() - random() * interval '30 days'
        )) copy
    WHERE t.workspace_id = %(workspace)s
"""


def made_up_run(number: int, steps: int) -> dict[str, Any]:
    calls = [
        {
            "tool": f"tool_{n % 7}",
            "arguments": {"id": n},
            "ok": n % 10 > 0,
            "output": "row " * 250,
            "duration_ms": n,
        }
        for n in range(steps)
    ]
    scope = {"skill": "agent", "workflow": "reports", "environment": f"shop-{number % 10}"}
    return {"id": str(uuid4()), "scope": scope, "task": f"Report {number}", "steps": calls}


def fill(instance: LocalInstance, admin_url: str, copies: int, steps: int) -> tuple[str, UUID]:
    """A workspace's key, and its run of `steps` steps. The first hundred runs are imported, then copied."""
    access = Access(instance.services.keys.workspace(f"copies-{copies}"))
    api = InProcessTransport(instance.api, access)
    for number in range(100):
        api.request("POST", "/v1/imports", {"runs": [made_up_run(number, 10)]})
    with psycopg.connect(admin_url, autocommit=True) as admin:
        for table, run in (("runs", "id"), ("steps", "run_id")):
            admin.execute(
                COPY.format(table=table, run=run), {"copies": copies, "workspace": access.workspace_id}
            )
    opened = made_up_run(0, steps)
    for offset in range(0, steps, 500):
        part = {
            "steps": opened["steps"][offset : offset + 500],
            "offset": offset,
            "more": offset + 500 < steps,
        }
        api.request("POST", "/v1/imports", {"runs": [opened | part]})
    return instance.services.keys.create(access, requests_per_minute=None)["key"], opened["id"]


def milliseconds(page: Page, url: str, key: str) -> float:
    page.goto("about:blank")
    began = time.monotonic()
    page.goto(f"{url}#key={key}")
    page.wait_for_selector("#app:not([aria-busy]) .card")
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
    return (time.monotonic() - began) * 1000


@click.command(help=__doc__)
@click.option("--rounds", default=5, type=click.IntRange(min=1))
def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="hark-benchmark-") as folder:
        Path(folder).chmod(0o711)
        home = Path(folder) / "home"
        environ = {name: value for name, value in os.environ.items() if not name.startswith("HARK_")}
        with (
            EmbeddedPostgres(home) as postgres,
            LocalInstance(Settings(environ | {"HARK_HOME": str(home)})) as instance,
            LocalServer(instance.api, 0) as server,
            sync_playwright() as playwright,
        ):
            threading.Thread(target=server.serve_forever, daemon=True).start()
            workspaces = [fill(instance, postgres.maintenance_url, *size) for size in ((0, 10), (99, 1_000))]
            page = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=OFFLINE
            ).new_page()
            ratios = []
            for path in ("", "/runs", "/runs?search=absent", "/runs/{run}"):
                times = [
                    [
                        milliseconds(page, f"{server.url}/console{path.format(run=run)}", key)
                        for key, run in workspaces
                    ]
                    for _ in range(rounds)
                ]
                small, large = map(statistics.median, zip(*times, strict=True))
                ratios.append(large / small)
                click.echo(
                    f"/console{path:<22}{small:6.0f} ms {large:6.0f} ms {ratios[-1]:5.1f}x, at most {MOST}x"
                )
            server.shutdown()
    sys.exit(max(ratios) > MOST)


if __name__ == "__main__":
    main()
