"""The workspace console's journeys."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hark.domain.access import Role
from hark.local.sign_in import SignIn
from tests.browser.pages import (
    ERROR,
    WRONG,
    card,
    copy,
    figure,
    flaws,
    follow,
    go,
    learn,
    press,
    settled,
    shows,
)
from tests.models.loopback import Providers
from tests.models.rig import OPENAI, call
from tests.support.clients import SCOPE, Agent, Client

DOCS = Path(__file__).parents[2] / "docs"


def test_from_the_overview_to_a_lesson_and_its_invalidation(console, agent, key):
    history = learn(agent)
    page = console()
    assert page.url.endswith("/console")
    expect(figure(page, "Calls avoided")).to_have_text("1")
    expect(figure(page, "Cost")).to_have_text("$0.03")
    expect(card(page, "Tools").get_by_role("row").last).to_contain_text("67%")

    follow(page, 'relation "invoices" does not exist')
    picture = page.get_by_role("figure", name="Provenance")
    expect(picture.get_by_role("link")).to_contain_text(["For · step 1", "warned"])
    shows(page, re.compile("In (1 day|24 hours), or when the revision"), "No run has contradicted it.")
    picture.get_by_role("link").last.click()
    shows(page, "Warned before the call", "Recalled experience")
    assert history.warm in page.url
    assert flaws(page) == []

    page.go_back()
    press(page, "Invalidate")
    page.get_by_label("Reason").fill("The table is back")
    press(page.get_by_role("dialog"), "Invalidate")
    expect(page.locator(".view > .notice")).to_contain_text("The table is back")
    assert agent.start().check("sql", **WRONG)["verdict"] == "go"
    follow(page, "Audit trail")
    shows(page, "Lesson invalidated", "The table is back", "testing / testing / staging")
    assert key not in page.content()


def test_whatever_agents_and_tools_wrote_is_shown_as_text(console, api):
    markup = '<img src=x onerror="alert(1)"></textarea><script>alert(2)</script>'
    agent = Agent(api, dict.fromkeys(SCOPE, markup))
    run = agent.start(markup + "x" * 400)
    run.step(markup, {markup: markup}, ok=False, output=f"permission denied for {markup}", error_code=markup)
    odd = {"constructor": [{"toString": markup}, {"id": 2**63 - 1}], "tree": {"children": [{markup: [{}]}]}}
    run.step("odd", {}, ok=True, output=json.dumps(odd))
    run.step("deep", {}, ok=True, output='{"children":[' * 400 + "]}" * 400)
    experience = run.finish(summary=markup)
    note = api.post("/v1/notes", {"scope": agent.scope, "text": markup, "author": markup})["id"]

    page = console(f"/runs/{run.id}", width=375)
    for summary in page.locator(".step > details > summary").all():
        summary.click()
    shows(page, str(2**63 - 1), "Output")
    for path in (None, "", "/runs", "/lessons", f"/experiences/{experience}", f"/notes/{note}"):
        if path is not None:
            go(page, f"/console{path}")
        assert "<img src=x" in page.locator("main").text_content()
        expect(page.locator("body :is(img, script, [style])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.slow
def test_a_sign_in_link_works_once_and_leaves_no_trace(make_site, visit, tmp_path):
    site, said = make_site(), []
    site.server.app.sign_in = SignIn(site.instance.home, site.url, tmp_path, said.append)
    site.server.app.sign_in.offer()
    link = said[0].split()[-1]

    page = visit(link)
    shows(page, "Admin key", "No runs yet")
    entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert [entry["url"] for entry in entries] == ["about:blank", f"{site.url}/console"]
    page.reload()
    shows(page, "Admin key")
    shows(visit(link, refusals=True), "This sign-in link has been used", "Open the console")


@pytest.mark.slow
def test_a_pasted_key_leads_to_the_address_that_was_asked_for(visit, server_url, key, agent):
    run = agent.start("Find the lost parcel")
    page = visit(f"{server_url}/console/runs/{run.id}", refusals=True)
    for attempt, answer in (
        ("hark_wrong", "not known here"),
        ("ключ", "not a key"),
        (f" {key} ", "lost parcel"),
    ):
        page.get_by_label("Key", exact=True).fill(attempt)
        page.keyboard.press("Enter")
        shows(page, answer)
    assert key not in page.url

    page.goto(f"{server_url}/#key=hark_wrong")
    shows(page, "still signed in")
    press(page, "Sign out")
    shows(page, "Open the console")
    assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    page.goto(f"{server_url}/demo#{key}")
    shows(page, "not a demo")
    assert key not in page.url


@pytest.mark.slow
def test_runs_are_filtered_searched_and_paged_through_the_address(console, agent):
    agent.elsewhere(environment="prod & more").start("Refund 100% of order 7").finish("failed")
    for number in range(52):
        agent.start(f"Count shelf {number}")
    page = console("/runs")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    follow(page, "Next page")
    expect(rows).to_have_count(3)
    page.go_back()
    expect(rows).to_have_count(50)
    assert page.evaluate("scrollY") > 0

    page.get_by_role("searchbox").fill("100%")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_label("Scope").select_option(label="testing / testing / prod & more")
    settled(page).reload()
    expect(rows).to_contain_text(["Refund 100%"])
    page.get_by_label("Status").select_option("succeeded")
    shows(page, "No run matches")


@pytest.mark.slow
def test_recall_shows_what_passes_what_misses_and_why(console, agent):
    learn(agent)
    agent.start("Rotate the mail gateway's certificate").finish()
    page = console("/recall")
    for task in ("Count the invoices of last month", "Count the invoices of last month. " * 200):
        page.get_by_label("Task").fill(task)
        press(page, "Recall")
        settled(page).reload()
        expect(page.get_by_label("Task")).to_have_value(task)
        shows(card(page, "Just misses"), "Rotate the mail", "Below the threshold")
        shows(card(page, "Passes"), "invoices")
        shows(card(page, "What is known here"), "billing_invoices")


@pytest.mark.slow
def test_a_note_is_added_recalled_and_invalidated(console, agent):
    agent.start().finish()
    page = console("/notes", refusals=True)
    press(page, "Add a note")
    page.get_by_label("Note", exact=True).fill("Totals are a day old before 02:00")
    page.get_by_label("Author").fill("on-call")
    press(page, "Add the note")
    shows(page, "It has reached no run yet")
    assert "a day old" in agent.start().opening["brief"]

    press(page, "Invalidate")
    page.get_by_label("Reason").fill("   ")
    press(page.get_by_role("dialog"), "Invalidate")
    shows(page.get_by_role("dialog"), "Give a reason.")
    page.get_by_label("Reason").fill("It is live now")
    press(page.get_by_role("dialog"), "Invalidate")
    shows(page, "Invalidated on", "Briefed")
    assert "a day old" not in agent.start().opening["brief"]


@pytest.mark.slow
def test_impact_says_too_few_runs_and_then_gives_a_verdict(console, agent):
    learn(agent)
    page = console("/impact")
    shows(page, "Nothing has been held back")
    page.get_by_label("Share to hold out").fill("50")
    press(page, "Save")
    shows(page, "50% of runs go without memory")
    expect(page.get_by_text("Too few runs")).to_have_count(4)

    groups = {True: 0, False: 0}
    while min(groups.values()) < 20:
        run = agent.start()
        groups[run.opening["held_out"]] += 1
        if run.check("sql", **WRONG)["verdict"] == "go":
            run.fails("sql", ERROR, **WRONG)
        run.finish()
    page.reload()
    shows(card(page, "Failures a run"), "Better with memory", f"{groups[True]} runs", "no difference")
    shows(card(page, "Success rate"), "No clear difference")
    shows(card(page, "Cost a run"), "Too few runs")
    assert flaws(page) == []


@pytest.mark.slow
def test_a_key_is_shown_once_and_revoked(console, instance):
    page = console("/keys")
    press(page, "Create a key")
    page.get_by_label("Name").fill("nightly")
    page.get_by_label("Role").select_option("read")
    press(page, "Create")
    made = Client(instance.api, page.get_by_role("group", name="Key", exact=True).inner_text())
    assert made.get("/v1/workspace")["role"] == "read"
    press(page, "Done")

    press(page, "Revoke nightly")
    assert made.key not in page.content()
    press(page.get_by_role("dialog"), "Revoke")
    shows(page.get_by_role("row", name="nightly"), "Revoked")
    assert made.send("GET", "/v1/workspace").status == 401


@pytest.mark.slow
def test_a_read_key_is_offered_nothing_that_it_may_not_do(visit, server_url, services, access, agent):
    lesson = learn(agent).lesson
    page = visit(f"{server_url}/#key={services.keys.create(access, role=Role.READ)['key']}")
    for path in (f"/lessons/{lesson}", "/notes", "/impact", "/investigate", "/keys"):
        go(page, f"/console{path}")
        expect(page.locator("main button.button:enabled")).to_have_count(0)
    shows(page, "This takes an admin key")


@pytest.mark.slow
def test_an_investigation_shows_its_route_and_cost(make_site, visit):
    with Providers() as providers:
        model = OPENAI.partition(":")[2]
        providers.minds[model] = lambda shown: "outage" if shown.turn else call("list_statements")
        site = make_site(HARK_MODELS=OPENAI, **providers.environment)
        page = visit(f"{site.url}/console/investigate#key={site.instance.key}")
        expect(page.get_by_role("navigation", name="Workflows").get_by_role("link")).to_have_count(
            len(site.instance.services.investigations.catalog.summaries())
        )
        press(page, "Start")
        shows(card(page, "Route"), model, "Answered", "Outage")
    first = page.locator(".step").first
    first.locator("summary").first.click()
    shows(first, "Chosen by", model, re.compile(r"\$0\.000\d"))
    assert flaws(page) == []


@pytest.mark.slow
def test_an_investigation_is_cancelled(make_site, visit):
    site = make_site()
    site.instance.services.investigations.dispatch = lambda *ids: None
    page = visit(f"{site.url}/console/investigate#key={site.instance.key}")
    press(page, "Start")
    press(page, "Cancel the run")
    shows(page, "Cancelled", "This run made no tool calls.")


@pytest.mark.slow
def test_the_snippets_run_as_copied(console, api, key, tmp_path):
    page = console("/connect")

    def copied(way):
        page.get_by_role("link", name=way, exact=True).click()
        return copy(settled(page))

    exports = page.get_by_role("group", name="Shell").inner_text().replace("YOUR_KEY", key)
    (tmp_path / "agent.py").write_text(copied("Python"))
    script = f"{exports}\n'{sys.executable}' agent.py\n{copied('HTTP')}"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, check=True)

    runs = [(run["status"], run["tool_calls"]) for run in api.get("/v1/runs")["items"]]
    assert runs == [("failed", 1), ("succeeded", 1)]
    for way, manual in (
        ("Coding agents", "coding-agents"),
        ("MCP", "mcp"),
        ("OpenTelemetry", "opentelemetry"),
    ):
        follow(page, way)
        for snippet in page.locator(".source pre").all_inner_texts():
            assert snippet in (DOCS / f"{manual}.md").read_text()


@pytest.mark.slow
def test_the_reference_has_every_route_and_its_fields(console, api):
    page = console("/reference")
    operations = page.locator(".operation")
    expect(operations).to_have_count(sum(map(len, api.get("/openapi.json")["paths"].values())))
    operations.evaluate_all("all => all.forEach(each => each.open = true)")
    shows(operations.filter(has_text="Record what a call did"), "exit_code", "Fields of recovery")
    assert flaws(page) == []
