"""Every view on a phone and a desktop, in light and dark; the keyboard; and long runs."""

from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.pages import figure, flaws, go, learn, press, settled, shows
from tests.support.clients import SCOPE, Agent

pytestmark = pytest.mark.slow


@pytest.mark.timeout(900)
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [375, 1440])
def test_no_view_has_an_axe_finding_or_overflows(make_site, visit, width, scheme):
    site = make_site()
    owner = site.visitor.with_key(site.instance.key)
    history = learn(Agent(owner))
    note = owner.post("/v1/notes", {"scope": SCOPE, "text": "Totals are a day old"})["id"]
    owner.post("/v1/holdout", {"scope": SCOPE, "share": 0.1})
    in_console = [
        *(
            "",
            "/runs",
            "/memories",
            "/review",
            "/lessons",
            "/experiences",
            "/notes",
            "/impact",
            "/investigate",
            "/connect",
            "/audit",
        ),
        *(f"/runs/{history.cold}", f"/runs/{history.warm}", f"/lessons/{history.lesson}", f"/notes/{note}"),
        *(f"/experiences/{history.experience}", f"/recall?{urlencode({'task': 'Count invoices'})}", "/keys"),
    ]
    page, found = visit(site.url, width=width, scheme=scheme), []

    def inspect(path):
        go(page, path).locator(".step > details").evaluate_all("all => all.forEach(each => each.open = true)")
        found.extend((path, flaw) for flaw in flaws(page))

    for path in ("/", "/console", f"/demo#{site.demo('task', 'related_task').key}"):
        inspect(path)
    for path in [f"/reference#key={site.instance.key}", *in_console]:
        inspect(f"/console{path}")
    press(page, "Create a key")
    assert found + flaws(page) == []


def tab_to(page, text):
    for _ in range(60):
        page.keyboard.press("Tab")
        if (
            text
            in page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")[:60]
        ):
            return
    pytest.fail(f"Tab never reaches {text}")


@pytest.mark.parametrize("width", [375, 1440])
def test_a_lesson_is_found_and_invalidated_by_keyboard(console, agent, api, width):
    lesson = learn(agent).lesson
    page = console(width=width)

    def enter(text):
        tab_to(page, text)
        page.keyboard.press("Enter")
        settled(page)

    if width == 375:
        enter("Menu")
    enter("Lessons")
    expect(page.get_by_role("heading", name="Lessons")).to_be_focused()
    enter("relation")
    enter("Invalidate")
    shows(page, "Nothing else goes with it.")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Invalidate")).to_be_focused()
    page.keyboard.press("Enter")
    shows(page, "Nothing else goes with it.")
    page.keyboard.type("Fixed")
    enter("Invalidate")
    shows(page, "Invalidated on")
    assert api.get(f"/v1/lessons/{lesson}")["invalidation_reason"] == "Fixed"


def test_the_chosen_theme_outlasts_a_reload(console):
    page = console()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    press(page, "Switch between light and dark")
    page.reload()
    assert settled(page).evaluate(background) == console(scheme="dark").evaluate(background) != light


def test_a_long_run_is_drawn_a_page_at_a_time_and_without_its_outputs(console, api):
    steps = [
        {"tool": "get", "arguments": {"n": n}, "ok": n % 100 > 0, "output": f"said {n}"} for n in range(1_200)
    ]
    run = {"id": str(uuid4()), "scope": SCOPE, "task": "Fetch everything", "steps": steps}
    api.post("/v1/imports", {"runs": [run]})

    page = console(f"/runs/{run['id']}")
    expect(figure(page, "Tool calls")).to_have_text("1,200")
    expect(page.locator(".step")).to_have_count(1_000)
    expect(page.locator(".step-body")).to_have_count(0)
    press(page, "Show more steps (200 left)")
    expect(page.locator(".step")).to_have_count(1_200)
    page.get_by_label("Failures and advice only").check()
    expect(page.locator(".step:visible")).to_have_count(12)

    go(page, f"/console/runs/{run['id']}?step=1150")
    expect(page.get_by_text("said 1149")).to_be_in_viewport()
