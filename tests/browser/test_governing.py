"""A team's work in the console: review, undo, and a session that ends everywhere."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import card, figure, flaws, follow, go, press, settled, shows
from tests.governance.deciding import FACT, POISON, memories, taught
from tests.knowhow.runs import report, texts

pytestmark = pytest.mark.slow


def confirm(page, verb, reason=None):
    press(page, verb)
    dialog = page.get_by_role("dialog")
    if reason:
        dialog.get_by_label("Reason").fill(reason)
    press(dialog, verb)
    expect(dialog).to_have_count(0)


def test_a_held_fact_is_approved_and_a_new_one_rejected_and_restored(console, agent):
    taught(agent)
    report(agent, "make test", learned=[POISON])
    page = console("/review")
    assert flaws(page) == []
    shows(card(page, "Held fact"), "evil.example", "reaches no run, because")
    press(card(page, "Held fact"), "Approve")
    expect(card(page, "Held fact")).to_have_count(0)
    confirm(page, "Reject", "Not so")
    shows(page, "Nothing waits for review")
    assert [POISON in text for text in texts(agent, "facts")] == [True]

    follow(page, "Facts")
    follow(page, FACT)
    confirm(page, "Restore", "It is so")
    shows(page, "Stated at step 2")
    assert len(texts(agent, "facts")) == 2


def test_a_recipe_shows_its_record_and_what_goes_with_it_once_promoted(console, agent):
    taught(agent)
    report(agent, "make test-zanzibar")
    page = console("/memories?search=make+test")
    follow(page, "Test: make test-zanzibar")
    for label in ("Shown", "Followed", "With success"):
        expect(figure(page, label)).to_have_text("1")
    assert flaws(page) == []
    press(page, "Promote")
    page.get_by_label("Environment").fill("production ")
    press(page.get_by_role("dialog"), "Promote")
    shows(page, "Promoted to")
    assert texts(agent.elsewhere(environment="production"), "recipes")
    press(page, "Invalidate")
    shows(page.get_by_role("dialog"), "These go with it", "testing / testing / production")


def test_a_retried_note_is_saved_once_in_a_known_scope_and_can_be_erased(console, agent):
    agent.start().finish()
    page = console("/notes", refusals=True)
    page.route("**/v1/notes", lambda route: route.fetch() and route.abort(), times=1)
    press(page, "Add a note")
    expect(page.get_by_label("Environment")).to_be_hidden()
    page.get_by_label("Note", exact=True).fill("x" * 1_900)
    page.get_by_label("Author").fill("on-call")
    press(page, "Add the note")
    shows(page, "Hark cannot be reached")
    press(page, "Add the note")
    shows(page, "Briefs have no room for this note")
    assert len(memories(agent)) == 1
    confirm(page, "Erase", "A mistake")
    shows(page, "Erased note")


def test_a_listing_is_found_as_it_was_left(console, agent):
    for number in range(52):
        agent.start(f"Task {number}")
    page = console("/runs?skill=testing&workflow=testing&environment=staging&search=Task&status=running")
    follow(page, "Next page")
    left = page.url
    follow(page, "Task 0")
    page.locator("a.back").click()
    assert settled(page).url == left
    follow(page, "Task 0")
    follow(page, "Lessons")
    assert "environment=staging" in page.url
    follow(page, "Runs")
    assert page.url == left


@pytest.mark.parametrize("lasting", [True, False])
def test_signing_out_ends_every_tab(console, key, lasting):
    page = console("/keys")
    other = page.context.new_page()
    other.goto(page.url)
    if not lasting:
        other.evaluate("key => sessionStorage.setItem('hark.key', key)", key)
    press(settled(other), "Create a key")
    press(page, "Sign out")
    shows(other, "Open the console")
    expect(other.get_by_role("dialog")).to_have_count(0)
    shows(go(other, "/console/runs"), "Open the console")
