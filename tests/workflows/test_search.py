"""upstream-search against stand-ins for GitHub and Brave."""

import pytest

from hark.hosted.search.queries import error_query, library_query
from hark.settings import bundled
from tests.workflows.search_services import KEY, TOKEN, Services, issue, page, repository, workflow_for

ERROR = "PoolTimeout: connection pool exhausted"
TASK = f"""Is this known upstream?
Traceback (most recent call last):
  File "/home/ada/acme/billing.py", line 12, in charge
    raise PoolError(host)
PoolError: {ERROR} for db7.acme.internal:5432 request 3f2a9c1e-77aa-4b1c-9d3e-0123456789ab {KEY}"""
TITLE = f"PoolError {ERROR} on request"


@pytest.fixture
def upstream(author, web):
    workflow_for(web, bundled("workflows") / "upstream-search", author.folder)
    author.secrets |= {"GITHUB_TOKEN": TOKEN, "BRAVE_API_KEY": KEY}
    services = Services(web)
    yield services
    assert services.violations == []


def urls(report):
    return [each["subject"]["url"].removeprefix("https://") for each in report.findings]


@pytest.mark.parametrize(
    ("task", "words", "language"),
    [
        (
            "Error: Cannot find module '@babel/core'\n    at load (/srv/a/b.js:1:2)",
            "Error Cannot find module @babel/core",
            "JavaScript",
        ),
        (
            "error[E0382]: borrow of moved value\n --> src/acme.rs:4:5",
            "error E0382 borrow moved value",
            "Rust",
        ),
        ("OSError: denied: 'C:\\Users\\Ada King\\Q3 plan.xlsx'", "OSError denied", None),
        ("OSError: denied C:\\Users\\Ada King\\plan.docx twice", "OSError denied twice", None),
        ('OSError: no file "/home/ada/My Plans/q3"', "OSError no file", None),
        ("ValueError: bad row in ~/acme/q3 of payroll.csv", "ValueError bad row", None),
        ("AuthError: ada@acme.com at https://acme.io/x?y 10.1.2.3 got 403", "AuthError got 403", None),
        ("KeyError: order cus_9s6XKzkNRiz8i3 tenant=acme 88213411 deadbeef01", "KeyError order tenant", None),
        ("HttpError: bad token ghp_" + "a1B2" * 9, "HttpError bad token", None),
        (
            'fatal: password authentication failed for user "ada"',
            "fatal password authentication failed",
            None,
        ),
        (
            "psycopg2.errors.UniqueViolation: Key (name)=(Ada King) exists",
            "psycopg2.errors.UniqueViolation Key name exists",
            None,
        ),
        ('repo:acme OR -hangs NOT "quits"', "repo acme hangs quits", None),
        ("Größe überschritten in Python", "Größe überschritten Python", "Python"),
    ],
)
def test_an_error_is_cleaned_of_paths_ids_secrets_and_operators(task, words, language):
    query = error_query(task)
    assert (query.text, query.language) == (words, language)


def test_a_need_loses_its_asking_and_keeps_its_language():
    query = library_query("Which Go library can I use to parse cron expressions?")
    assert (query.text, query.language) == ("parse cron expressions", "Go")


def test_reports_are_ranked_without_lists_private_issues_or_one_owner_s_flood(investigate, upstream, web):
    upstream.issues += [
        issue("slow/app", 1, "It broke", TITLE),
        *(issue("pools/pool", n, TITLE, comments=n) for n in (1, 2)),
        issue("pools/other", 3, TITLE, state="closed", reason="completed", comments=40),
        issue("someone/awesome-pools", 4, TITLE),
        issue("acme/secret", 5, TITLE, private=True),
    ]
    upstream.pages += [
        page("https://github.com/pools/pool/issues/2/", TITLE),
        page("https://blog.example.com/tutorial/pools", TITLE),
        page("https://swim.example.com", "Pool cleaning"),
    ]
    report = investigate(TASK)
    assert set(urls(report)[:2]) == {"github.com/pools/other/issues/3", "github.com/pools/pool/issues/2"}
    assert urls(report)[2:] == ["github.com/slow/app/issues/1"]
    assert "closed as completed" in report.diagnosis
    sent = " ".join(request.path for request in web.requests)
    assert "language%3APython" in sent
    assert not any(private in sent for private in ("ada", "acme", "billing", "5432", "3f2a", KEY))


def test_libraries_are_ranked_by_fit_use_and_language(investigate, upstream):
    upstream.repositories += [
        repository("old/cron", "Parse cron expressions", 900, archived=True),
        repository("lists/awesome-cron", "Parse cron expressions, and more", 90_000),
        repository("js/cron", "Parse cron expressions", 5_000, "JavaScript"),
        repository("small/cron", "Parse cron expressions", 3),
        repository("kept/cron", "Parse cron expressions", 2_000),
    ]
    report = investigate("Which Python library can parse cron expressions?")
    assert [url.split("/")[1] for url in urls(report)] == ["kept", "small", "old", "js"]
    assert {each["kind"] for each in report.findings} == {"library"}


def test_it_turns_the_page_only_when_it_must_and_waits_out_a_second_s_limit(investigate, upstream):
    upstream.issues += [issue(f"owner{n}/app", n, TITLE) for n in range(50)]
    upstream.pages += [page(f"https://one.example.com/{n}", TITLE) for n in range(60)]
    report = investigate(TASK)
    assert [(name, place) for name, _, place in upstream.asked] == [("github", 1), ("brave", 0), ("brave", 1)]
    assert len(report.findings) == 5 and "not searched" not in report.diagnosis


def test_a_flood_on_github_s_first_page_leads_to_its_second(investigate, upstream):
    upstream.issues += [*(issue("one/app", n, TITLE) for n in range(20)), issue("two/app", 1, TITLE)]
    assert urls(investigate(TASK))[-1] == "github.com/two/app/issues/1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("secrets", "state", "said"),
    [
        ({"GITHUB_TOKEN": None}, {"github_used": 10}, "Set GITHUB_TOKEN for a higher one"),
        (
            {"GITHUB_TOKEN": "dummy-expired"},
            {},
            "GitHub was not searched: it refused the key in GITHUB_TOKEN",
        ),
        ({}, {"incomplete": True}, "GitHub was not searched to the end: its search timed out"),
        ({"BRAVE_API_KEY": None}, {}, "BRAVE_API_KEY is not set"),
        ({"BRAVE_API_KEY": "dummy-expired"}, {}, "it refused the key in BRAVE_API_KEY"),
        ({}, {"brave_month_left": 0}, "rate limit is reached, for another 1419704 s"),
    ],
)
def test_one_service_s_trouble_is_named_and_the_other_answers(
    investigate, upstream, author, secrets, state, said
):
    upstream.issues.append(issue("pools/pool", 1, TITLE))
    upstream.pages.append(page("https://answers.example.com/1", TITLE))
    author.secrets |= secrets
    vars(upstream).update(state)
    report = investigate(f"PoolError: {ERROR}")
    assert report.findings and said in report.diagnosis


@pytest.mark.parametrize(
    "reply", [(503, {}, b"down"), (200, {}, b"<html>"), (200, {}, b"[]"), (403, {"Retry-After": 90}, b"{}")]
)
def test_with_no_service_the_run_fails_and_never_says_that_nothing_is_known(
    investigate, upstream, web, reply
):
    web.routes, web.otherwise = {}, reply
    report = investigate(TASK)
    assert (report.status, report.error_codes, len(web.requests)) == ("failed", ["search_failed"], 2)


def test_no_result_is_an_answer_and_no_words_send_nothing(investigate, upstream, web):
    assert investigate("/srv/acme/a.log 1234567").error_codes == ["empty_query"] and web.requests == []
    assert investigate(f"{'lengthy' * 5} " * 500).diagnosis.startswith("Nothing that fits was found")
