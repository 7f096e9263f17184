"""Empty, loading, failed, paused, over a limit and expired; and following a run through them."""

import re
from datetime import timedelta
from uuid import UUID, uuid4

import psycopg
import pytest
from playwright.sync_api import expect

from hark.memory.governance.erasure import erase_run
from hark.store.database import Database
from tests.browser.pages import flaws, follow, go, learn, press, shows

pytestmark = pytest.mark.slow

EMPTY = {
    "": "No runs yet",
    "/runs": "No runs yet",
    "/impact": "No scope yet",
    "/lessons": "No lessons yet",
    "/experiences": "No experiences yet",
    "/notes": "No notes yet",
    "/recall": "Nothing to recall yet",
}
# Notes each wait that the page asks for, and cuts it short.
HURRY = """
  const wait = setTimeout;
  window.waits = [];
  window.setTimeout = (then, ms) => (waits.push(ms), wait(then, Math.min(ms, 10)));
"""


def test_an_empty_workspace_says_what_to_do(console):
    page = console(refusals=True)
    for path, text in EMPTY.items():
        shows(go(page, f"/console{path}"), text)
    for path in (f"/console/runs/{uuid4()}", f"/console/lessons/{uuid4()}", "/console/nowhere", "/nowhere"):
        expect(go(page, path).get_by_role("heading", level=1)).to_have_text("Not found")
    assert flaws(page) == []


def test_a_slow_view_shows_that_it_is_loading_and_can_be_left(console):
    page, held = console(), []
    page.route("**/v1/runs", lambda route: held.append(route))
    page.get_by_role("link", name="Runs").click()
    while not held:
        page.wait_for_timeout(20)
    expect(page.locator(".skeleton")).to_be_visible()
    follow(page, "Notes")
    shows(page, "No notes yet")
    [abandoned] = held
    abandoned.abort()


def test_a_server_that_is_away_is_tried_again(console):
    page = console("/runs", refusals=True)
    page.context.set_offline(True)
    page.get_by_label("Status").select_option("failed")
    shows(page, "Hark cannot be reached")
    follow(page, "Notes")
    shows(page, re.compile("needs reloading|cannot be reached"))
    page.context.set_offline(False)
    page.reload()
    shows(page, "No notes yet")


def test_a_key_over_its_limit_is_told_how_long_to_wait(visit, server_url, services, access):
    key = services.keys.create(access, requests_per_minute=1)["key"]
    page = visit(f"{server_url}/#key={key}", refusals=True)
    shows(page, "Over the limit", re.compile(r"try again in \d+ (second|minute)"))


def test_a_revoked_key_leads_back_to_signing_in(console, api):
    page = console(refusals=True)
    api.post(f"/v1/keys/{api.get('/v1/workspace')['key_id']}/revoke")
    follow(page, "Runs")
    shows(page, "Open the console", "revoked")


def test_paused_refuses_new_runs_and_keeps_the_rest_readable(make_site, visit):
    site = make_site()
    page = visit(f"{site.url}/demo#{site.demo('task').key}", refusals=True)
    page.get_by_label("Task").fill("My own words")
    site.instance.services.investigations.switch.set_paused(True)
    press(page, "Run")
    shows(page.get_by_role("alert").first, "Investigations are paused")
    expect(page.get_by_label("Task")).to_have_value("My own words")

    page.reload()
    shows(page, "Investigations are paused", "Missing index")
    assert flaws(page) == []
    expect(go(page, "/").get_by_role("button", name="Start the investigation")).to_be_disabled()


def test_a_demo_reaches_its_limits_and_expires(make_site, visit, own_store):
    site = make_site(HARK_DEMO_RUNS_PER_DEMO="1", HARK_DEMO_DEMOS_PER_CLIENT_HOUR="1")
    link = f"/demo#{site.demo('task').key}"
    page = visit(site.url + link, refusals=True)
    shows(page, "0 of 1 run left", "No runs are left", "The next is free in")

    shows(go(page, "/"), "Your network has started", "The next is free in")
    expect(page.get_by_role("button", name="Start the investigation")).to_be_disabled()

    own_store.sql("UPDATE hark.api_keys SET expires_at = now() - interval '1 minute'")
    shows(go(page, link), "This link has expired", "Start a new demo")
    shows(go(page, "/demo"), "This link is incomplete")


def test_without_demos_the_front_page_leads_to_the_console(make_site, visit):
    shows(visit(make_site(HARK_DEMOS="off").url), "Demos are turned off", "Open the console")


def test_polling_backs_off_asks_for_new_steps_and_stops_with_the_run(console, agent):
    run = agent.start()
    run.works("first")
    page, polls = console(f"/runs/{run.id}", script=HURRY, refusals=True), []
    page.on("request", lambda request: polls.append(request.url))
    page.locator(".step summary").click()
    while page.evaluate("Math.max(...waits)") < 8_000:
        page.wait_for_timeout(20)

    page.context.set_offline(True)
    shows(page, "Hark cannot be reached")
    run.fails("second", "permission denied")
    page.context.set_offline(False)
    expect(page.locator(".step")).to_have_count(2)
    expect(page.get_by_text("Hark cannot be reached")).to_have_count(0)
    shows(page.locator(".step").first, "Output")

    run.finish(summary="All done here")
    shows(page, "All done here", "Succeeded")
    assert {url.partition("?")[2] for url in polls} == {"after=1", "after=2"}
    polls.clear()
    page.wait_for_timeout(300)
    assert polls == []


@pytest.mark.postgres_only
def test_a_database_that_is_away_is_named_and_tried_again(make_site, visit, own_store):
    site = make_site(HARK_DATABASE_TIMEOUT_SECONDS="5")
    page = visit(f"{site.url}/#key={site.instance.key}", refusals=True)
    with psycopg.connect(own_store.admin_url, autocommit=True) as admin:
        admin.execute(f"ALTER ROLE {own_store.runtime_role} CONNECTION LIMIT 0")
        admin.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s",
            [own_store.runtime_role],
        )
        follow(page, "Runs")
        shows(page, "The database is not answering")
        admin.execute(f"ALTER ROLE {own_store.runtime_role} CONNECTION LIMIT -1")
    press(page, "Try again")
    shows(page, "No runs yet")


def test_an_erased_run_says_so_wherever_it_was_shown(console, agent, api, store, access):
    history = learn(agent)
    erased = UUID(history.cold)
    with Database(store.maintenance_url, timeout=None) as database:
        database.transaction(lambda tx: erase_run(tx, access, erased, "On request", timedelta(days=1)))

    page = console(f"/runs/{history.cold}?step=1")
    shows(page, "This run was erased", "content was erased")
    shows(go(page, f"/console/runs/{history.warm}"), "Its source was erased")
    shows(go(page, "/console/audit"), "Run erased", "On request")
    for kind in ("runs", "lessons", "experiences"):
        for each in api.get(f"/v1/{kind}")["items"]:
            expect(go(page, f"/console/{kind}/{each['id']}").locator("h1")).not_to_be_empty()
            assert "null" not in page.locator("main").inner_text()
