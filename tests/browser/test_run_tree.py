"""Choosing a workflow in the console, and the tree of the run that it starts."""

from playwright.sync_api import expect

from tests.browser.pages import card, flaws, go, press, shows
from tests.support.clients import Client
from tests.workflows.authoring import Author, without_search
from tests.workflows.test_child_runs import handing_on


def test_an_unclear_task_is_asked_about_and_its_run_draws_a_tree(visit, make_site, tmp_path):
    folder = Author(tmp_path / "trial").write(handing_on("trial", "<b>Look again</b>")).folder
    site = make_site(HARK_WORKFLOWS=without_search(folder))
    page = visit(f"{site.url}/console#key={Client.in_new_workspace(site.instance).key}")
    go(page, "/console/investigate")
    page.get_by_label("What is wrong?").fill("Rotate the TLS certificate")
    press(page, "Choose and run")
    shows(page, "It is unclear which workflow")
    assert flaws(page) == []
    press(page, "trial")
    links = card(page, "Tree").get_by_role("link")
    expect(links).to_have_text(["trial", "trial"])
    shows(card(page, "Tree"), "<b>Look again</b>")
    links.first.click()
    expect(links).to_have_text(["Its parent run", "trial"])
    assert flaws(page) == []
