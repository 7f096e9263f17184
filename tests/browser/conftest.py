"""A real browser, against the real server and database."""

import os
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from hark.local.instance import LocalInstance
from hark.local.server import LocalServer
from tests.browser.chromium import chromium, chromium_path
from tests.browser.pages import settled
from tests.support.clients import Client

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session", autouse=True)
def _needs_chromium():
    if chromium_path() is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The browser tests need Chromium on PATH: `apt-get install chromium`.")


# Not for the session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(url)` gives a page in a new profile. A console error or a request to another host fails it.

    Chromium logs every refused request itself, so a test that means to cause one says `refusals=True`.
    """
    complaints = []

    def open_page(url, *, refusals=False, width=1440, scheme="light", script=None):
        context = browser.new_context(
            viewport={"width": width, "height": 900},
            color_scheme=scheme,
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )
        stack.callback(context.close)
        context.set_default_timeout(PATIENCE_MS)
        if script:
            context.add_init_script(script)
        page = context.new_page()

        def logged(message):
            if message.type == "error" and not (refusals and message.text.startswith("Failed to load")):
                complaints.append(f"{message.text} {message.location['url']}")

        origin = "/".join(url.split("/")[:3]) + "/"
        page.on("console", logged)
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url.startswith(origin) or complaints.append(request.url))
        page.goto(url)
        return settled(page)

    with ExitStack() as stack:
        yield open_page
    assert complaints == []


@pytest.fixture
def console(visit, server_url, key):
    """`console(path)` gives that view, signed in to the test's workspace."""
    return lambda path="", **options: visit(f"{server_url}/console{path}#key={key}", **options)


@dataclass
class Site:
    instance: LocalInstance
    server: LocalServer

    @property
    def url(self):
        return self.server.url

    @property
    def visitor(self):
        return Client(self.instance.api, None)

    def demo(self, *tasks):
        """A client of a new demo that has run these of the suggested tasks."""
        offer = self.visitor.get("/v1/site")["demo"]
        client = self.visitor.with_key(self.visitor.post("/v1/demos")["key"])
        for task in tasks:
            job = {name: offer[name] for name in ("workflow", "environment")}
            client.post("/v1/investigations", job | {"task": offer[task], "wait": True})
        return client


@pytest.fixture(scope="session")
def demo_target(postgres, services):
    return services.investigations.catalog.demo().seed(postgres.superuser_url, uuid4().hex)


@pytest.fixture
def make_site(make_instance, own_store, demo_target):
    """A server of the test's own, since all workspaces share the demo limits and the pause."""

    def make(**settings):
        instance = make_instance(store=own_store, **{"HARK_DEMO_TARGET_URL": demo_target, **settings})
        server = stack.enter_context(LocalServer(instance.api, 0))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        return Site(instance, server)

    with ExitStack() as stack:
        yield make
