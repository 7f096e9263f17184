"""The public demo, as a visitor meets it."""

import re

import pytest
from playwright.sync_api import expect
from psycopg.conninfo import make_conninfo

from tests.browser.pages import card, copy, follow, go, press, settled, shows


def run_card(page, number):
    return page.locator(".run-card", has=page.get_by_role("heading", name=f"Run {number} "))


def bars(page, measure):
    return page.locator(".measure", has_text=measure).locator("b")


def test_a_visitor_sees_memory_change_a_run_and_takes_it_away(make_site, visit):
    page = visit(make_site().url)
    press(page, "Start the investigation")
    cold, warm, again = (run_card(page, number) for number in (1, 2, 3))
    shows(page, "Now ask something related", "3 of 4 runs left")
    shows(cold, "Denied", "42501", "permission denied", "Missing index")

    cold.get_by_text("explain_statement").click()
    expect(cold.locator(".tree > li > ul .node")).to_contain_text("Seq Scan")
    cold.get_by_text("list_statements").click()
    expect(cold.get_by_role("columnheader", name="mean ms")).to_be_attached()

    press(page, "Run")
    shows(warm, "Recalled run 1", "Spared by memory", "check_settings", "Succeeded")
    expect(warm.get_by_role("img")).to_have_accessible_name(re.compile(r"0\.\d\d, over the threshold"))
    expect(bars(page, "Tool calls")).to_have_text(["4", "3"])
    expect(bars(page, "Failures")).to_have_text(["1", "0"])
    expect(cold.locator(".tree")).to_be_visible()

    link = page.url
    follow(page, "See the lesson")
    page.reload()
    shows(page, "Briefed, withheld")
    page.go_back()
    assert page.url == link
    press(page, "Invalidate the memory")
    press(page.get_by_role("dialog"), "Invalidate")
    shows(page, "Run it again, without memory")
    expect(card(page, "What Hark learned").get_by_text("Invalidated")).to_have_count(4)
    press(page, "Run")
    shows(again, "No experience recalled", "Denied", "Succeeded")
    expect(bars(page, "Tool calls")).to_have_text(["4", "3", "4"])
    shows(page, "1 of 4 runs left")
    follow(page, "Audit trail")
    shows(page, "To see a run without it")


@pytest.mark.slow
def test_a_shared_link_only_reads(make_site, visit):
    site = make_site()
    demo = site.demo("task", "related_task")
    owner = visit(f"{site.url}/demo#{demo.key}")
    press(owner, "Share")
    link = copy(owner)
    assert demo.key not in link

    reader = visit(link)
    shows(reader, "read-only", "Spared by memory")
    expect(reader.get_by_role("button", name=re.compile("Run|Invalidate|Share"))).to_have_count(0)
    press(owner.get_by_role("dialog"), "Done")
    owner.get_by_text("Or run another task first").click()
    press(owner, "Run")
    shows(run_card(reader, 3), "Succeeded")
    shows(owner, "Your last run is kept for the next step")
    expect(owner.get_by_text("Or run another task first")).to_have_count(0)
    follow(reader, "See the lesson")
    shows(reader, "Evidence for")
    expect(reader.get_by_role("button", name="Invalidate")).to_have_count(0)


@pytest.mark.slow
def test_steps_appear_while_the_run_goes_on(make_site, visit):
    site = make_site()
    investigations, waiting = site.instance.services.investigations, []
    investigations.dispatch = lambda *ids: waiting.append(ids)
    page = visit(site.url)
    press(page, "Start the investigation")
    shows(page, "Waiting for the next step")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()

    press(page, "Share")
    with page.expect_response(lambda answer: "/v1/runs/" in answer.url and answer.json()["summary"]):
        investigations.work(*waiting[0])
    assert "/demo#" in copy(settled(page))
    press(page.get_by_role("dialog"), "Done")
    shows(page, "Now ask something related")
    expect(page.locator(".step")).to_have_count(4)


def test_a_run_that_ends_while_the_page_loads_shows_what_it_taught(make_site, visit):
    site = make_site()
    investigations, waiting = site.instance.services.investigations, []
    investigations.dispatch = lambda *ids: waiting.append(ids)
    page = visit(site.url)

    def finish_first(route):
        investigations.work(*waiting.pop())
        route.continue_()

    page.route("**/v1/runs/*", finish_first, times=1)
    press(page, "Start the investigation")
    shows(page, "Succeeded")
    assert card(page, "What Hark learned").get_by_role("link").count() == 3
    shows(card(page, "What Hark learned"), "Lesson · 1 call in 1 run", "Borne out by 1 run")
    shows(page, "Now ask something related")


@pytest.mark.slow
def test_the_prepared_pair_and_ones_own_demo_are_offered(make_site, visit):
    site = make_site()
    assert site.instance.services.demos.prepare_showcase()
    page = visit(site.url)
    follow(page, "See a prepared pair of runs")
    shows(page, "Recalled run 1", "read-only")

    follow(page, "Start your own")
    press(page, "Start the investigation")
    shows(page, "Now ask something related", "3 of 4 runs left")
    link = page.url
    follow(page, "Hark")
    follow(page, "Return to your demo")
    assert page.url == link

    press(go(page, "/"), "Start the investigation")
    shows(page, "Now ask something related")
    follow(go(page, "/"), "Your earlier demo")
    assert page.url == link


@pytest.mark.slow
def test_with_no_runs_left_the_guide_asks_for_none(make_site, visit):
    site = make_site(HARK_DEMO_RUNS_IN_ALL="2")
    page = visit(f"{site.url}/demo#{site.demo('task', 'related_task').key}")
    shows(page, "No runs are left", "offers no more")
    expect(page.get_by_text(re.compile("Invalidate the memory|is free in|task again"))).to_have_count(0)
    shows(go(page, "/"), "offers no more")
    expect(page.get_by_role("button", name="Start the investigation")).to_be_disabled()


@pytest.mark.slow
def test_a_failed_first_run_ticks_no_step(make_site, visit, demo_target):
    page = visit(make_site(HARK_DEMO_TARGET_URL=make_conninfo(demo_target, password="not-its-own")).url)
    press(page, "Start the investigation")
    shows(page, "That run did not finish", "4 of 4 runs left", "try again later")
    expect(page.locator(".stepper .done")).to_have_count(0)
    assert "127.0.0.1" not in page.inner_text("main")


@pytest.mark.slow
def test_investigate_says_beforehand_that_a_workflow_has_no_target(make_site, visit):
    site = make_site()
    page = visit(f"{site.url}/console/investigate#key={site.instance.key}")
    start = page.get_by_role("button", name="Start", exact=True)
    expect(start).to_be_enabled()
    page.get_by_label("Environment").select_option("postgres")
    shows(page, "query-regression has no target in postgres", "HARK_TARGET_URL", "Needs a target")
    expect(start).to_be_disabled()
