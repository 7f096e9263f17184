"""Choosing a workflow in the console, and the tree of the run that it starts."""

import threading

from playwright.sync_api import expect

from hark.local.server import LocalServer
from tests.browser.pages import card, flaws, go, press, shows
from tests.support.clients import Client
from tests.workflows.authoring import Author
from tests.workflows.test_child_runs import handing_on


def test_an_unclear_task_is_asked_about_and_its_run_draws_a_tree(visit, make_instance, tmp_path):
    folder = Author(tmp_path / "trial").write(handing_on("trial", "<b>Look again</b>")).folder
    instance = make_instance(HARK_WORKFLOWS=str(folder))
    with LocalServer(instance.api, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = visit(f"{server.url}/console#key={Client.in_new_workspace(instance).key}")
        go(page, "/console/investigate")
        page.get_by_label("What is wrong?").fill("Order pizza")
        press(page, "Choose and run")
        shows(page, "It is unclear which workflow")
        assert flaws(page) == []
        page.screenshot(path="/tmp/handoff-a.png", full_page=True)
        press(page, "trial")
        links = card(page, "Tree").get_by_role("link")
        expect(links).to_have_text(["trial", "trial"])
        shows(card(page, "Tree"), "<b>Look again</b>")
        page.screenshot(path="/tmp/handoff-b.png", full_page=True)
        links.first.click()
        expect(links).to_have_text(["Its parent run", "trial"])
        assert flaws(page) == []
        page.close()
        server.shutdown()
