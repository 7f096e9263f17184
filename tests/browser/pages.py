"""What the journeys share: finding things as a person would, and a small history to look at."""

from dataclasses import dataclass

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

WRONG = {"query": "SELECT count(*) FROM invoices"}
RIGHT = {"query": "SELECT count(*) FROM billing_invoices"}
ERROR = 'relation "invoices" does not exist'


def settled(page):
    page.wait_for_selector("#app:not([aria-busy])")
    return page


def go(page, path):
    page.goto("/".join(page.url.split("/")[:3]) + path)
    return settled(page)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    settled(page)


def copy(page):
    """What the last Copy button puts on the clipboard, which the browser writes in its own time."""
    page.evaluate("navigator.clipboard.writeText('')")
    page.get_by_role("button", name="Copy").last.click()
    while not (text := page.evaluate("navigator.clipboard.readText()")):
        page.wait_for_timeout(20)
    return text


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def figure(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator(".figure")


def shows(within, *texts):
    for text in texts:
        expect(within.get_by_text(text).filter(visible=True).first).to_be_visible()


def flaws(page):
    """What axe finds, of any weight, and whether the page is wider than its window."""
    found = [
        f"{violation['impact']} {violation['id']}: {violation['nodes'][0]['html'][:200]}"
        for violation in Axe().run(page).response["violations"]
    ]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("wider than its window")
    return found


@dataclass
class History:
    cold: str
    warm: str
    lesson: str
    experience: str


def learn(agent):
    """One run meets a missing table and gets past it. The next is warned, and heeds the warning."""
    cold = agent.start("Count last month's invoices")
    cold.step("sql", WRONG, ok=False, output=ERROR, error_code="42P01", duration_ms=12)
    cold.step("sql", RIGHT, ok=True, output=[{"count": 41}], duration_ms=30, dollars=0.002)
    experience = cold.finish(summary="There were 41.", dollars=0.02)
    warm = agent.start("How many invoices were there last month?")
    lesson = warm.check("sql", **WRONG)["lesson"]["id"]
    warm.works("sql", **RIGHT)
    warm.finish(dollars=0.01)
    return History(cold.id, warm.id, lesson, experience)
