"""Databases, clusters and clouds that an agent reaches through a command-line client."""

import pytest

from tests.learning.telling import fails, prints, sh

NO_COUNTRIES = 'ERROR:  relation "countries" does not exist\nLINE 1: SELECT name FROM countries'
FORBIDDEN = 'Error from server (Forbidden): secrets is forbidden: User "ci" cannot list resource "secrets"'


def psql(query, options="-d shop"):
    return sh(f'psql {options} -c "{query}"')


def no_countries(query):
    return fails(psql(query), NO_COUNTRIES, exit_code=1)


@pytest.mark.parametrize(
    ("event", "covered", "spared"),
    [
        (
            no_countries("SELECT name FROM countries"),
            [
                psql("select count(*) from countries", "-At -d shop"),
                sh("psql -d shop <<E\nSELECT 1 FROM city;\nE\npsql -d shop -c 'SELECT 1 FROM countries'"),
            ],
            [
                psql("SELECT name FROM city"),
                psql("SELECT name FROM countries", "-d archive"),
                psql("SELECT name FROM countries", "-d shop -Uowner"),
                sh('PGHOST=replica psql -d shop -c "SELECT name FROM countries"'),
                sh("grep -r psql 'SELECT name FROM countries'"),
            ],
        ),
        (
            fails(sh("sqlite3 app.db 'SELECT full_name FROM users'"), "Error: no such column: full_name"),
            [sh("sqlite3 -json app.db <<E\nSELECT id, full_name FROM users;\nE")],
            [sh("sqlite3 app.db 'SELECT id FROM users'"), sh("sqlite3 old.db 'SELECT full_name FROM users'")],
        ),
        (
            fails(
                sh("docker exec db mysql hr -e 'SELECT * FROM wages'"),
                "ERROR 1142 (42000) at line 1: SELECT command denied to user 'bot'@'%' for table 'wages'",
            ),
            [sh("docker exec db mysql hr -e 'SELECT max(pay) FROM wages'")],
            [sh("docker exec db mysql hr -e 'SELECT * FROM staff'")],
        ),
        (
            fails(sh("kubectl get secrets -n prod"), FORBIDDEN, exit_code=1),
            [
                sh("kubectl get secrets -n prod -o yaml"),
                sh("kubectl get secrets -n prod && kubectl get pods"),
            ],
            [
                sh("kubectl get secrets -n dev"),
                sh("kubectl get pods -n prod"),
                sh("KUBECONFIG=dev.yaml kubectl get secrets -n prod"),
                sh("./login && kubectl get secrets -n prod"),
            ],
        ),
        (
            fails(
                sh("aws s3api list-objects --bucket logs --output=json"), "An error occurred: Access Denied"
            ),
            [sh("aws s3api list-objects --bucket logs --no-cli-pager")],
            [sh("aws s3api list-objects --bucket web")],
        ),
        (
            fails(sh("curl -o /srv/a.json https://example.com"), "curl: Permission denied"),
            [],
            [sh("curl -o a.json https://example.com")],
        ),
        (
            fails(sh("kubectl get pods && kubectl get secrets"), FORBIDDEN, exit_code=1),
            [sh("kubectl get pods && kubectl get secrets")],
            [sh("kubectl get pods")],
        ),
    ],
    ids=["table", "column", "denied table", "cluster", "cloud", "output file", "one of two"],
)
def test_a_dead_end_covers_what_asks_the_same_of_the_same_place(story, event, covered, spared):
    story.run(event, times=2)
    assert [made for made in (*covered, *spared) if story.warning(made)] == covered


def test_the_recovery_is_this_statement_corrected_and_not_the_look_at_the_schema(story):
    story.run(no_countries("SELECT name FROM countries"), psql(r"\dt"), psql("SELECT name FROM country"))
    found = story.recovery(no_countries("SELECT count(*) FROM countries"))
    assert found == [psql("SELECT count(*) FROM country")]


def test_a_correction_that_would_break_the_shells_quotes_is_not_offered(story):
    worked = sh("""psql -d shop -c 'SELECT name FROM "Country"'""")
    story.run(no_countries("SELECT name FROM countries"), worked)
    assert story.recovery(no_countries("SELECT count(*) FROM countries")) is None


def test_an_error_that_psql_passes_over_is_still_read(story):
    story.run(prints(sh("psql -d shop <<E\nSELECT name FROM countries;\nE"), NO_COUNTRIES))
    assert story.warning(psql("SELECT 1 FROM countries"))


def test_a_table_that_the_client_created_is_no_longer_missing(story):
    failed, create = no_countries("SELECT name FROM countries"), psql("CREATE TABLE countries (name text)")
    story.run(failed)
    assert not story.warning(failed[0], after=[create])
    story.run(create, failed[0])
    assert not story.warning(failed[0])


def test_a_missing_client_is_still_a_missing_program(story):
    story.run(fails(psql("SELECT 1 FROM city"), "bash: psql: command not found", exit_code=127))
    assert story.warning(psql("SELECT 2 FROM town", "-d other"))
