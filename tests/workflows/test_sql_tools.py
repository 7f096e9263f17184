import secrets

import psycopg
import pytest

from hark.hosted.tools.templates import count_statements, numbered
from tests.workflows.authoring import data


@pytest.fixture
def notes(target_url):
    name = f"notes_{secrets.token_hex(4)}"
    with psycopg.connect(target_url, autocommit=True) as admin:
        admin.execute(f"CREATE TABLE {name} AS SELECT 1 AS id, 'first' AS body")
        yield name, admin


def test_an_argument_is_bound_and_never_becomes_sql(author, target_url, notes):
    table, _ = notes
    find = author.tool(
        f"""sql = "SELECT id, :body::text AS asked, '100%' AS share FROM {table} WHERE body = :body OR :any"
        parameters.body = "A body"
        parameters.any = {{ type = "boolean", default = false }}""",
        target_url,
    )
    assert data(find(body="first")) == {"rows": [{"id": 1, "asked": "first", "share": "100%"}]}
    assert data(find(body=f"' OR true; DROP TABLE {table}; --")) == {"rows": []}
    assert data(find(body="x", any=True))["rows"][0]["id"] == 1
    assert find(body="a\0b").ok is False


def test_only_a_tool_that_declares_it_can_write(author, target_url, notes):
    table, admin = notes
    statement = f'sql = "DELETE FROM {table}"'

    refused = author.tool(statement, target_url)()
    assert (refused.kind, refused.error_code) == ("denied", "25006")
    assert admin.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)

    assert data(author.tool(f"{statement}\nwrites = true", target_url)()) == {"rows": [], "affected": 1}
    assert admin.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_a_huge_result_is_cut_to_whole_rows(author, target_url):
    few = author.tool('sql = "SELECT generate_series(1, 1e12::bigint) AS n"\nrows = 2', target_url)
    wide = author.tool(
        """sql = "SELECT repeat('x ', 2500) AS t FROM generate_series(1, 99)" """, target_url
    )()

    assert data(few()) == {"rows": [{"n": 1}, {"n": 2}], "truncated": True}
    assert len(wide.output) < 16_000 and data(wide)["truncated"]


def test_the_server_holds_a_statement_to_the_time_limit(author, target_url, notes):
    table, admin = notes
    limits = "SELECT current_setting('statement_timeout') AS s, current_setting('lock_timeout') AS l"
    assert data(author.tool(f'sql = "{limits}"\nseconds = 10', target_url)())["rows"] == [
        {"s": "9s", "l": "2s"}
    ]
    assert author.tool('sql = "SELECT pg_sleep(60)"\nseconds = 0.2', target_url)().kind == "transient"
    with admin.transaction():
        admin.execute(f"LOCK {table}")
        assert author.tool(f'sql = "TABLE {table}"\nseconds = 0.2', target_url)().kind == "transient"


@pytest.mark.parametrize(
    ("statement", "kind", "code"),
    [
        ("TABLE nowhere", "missing", "42P01"),
        ("SELEC 1", "invalid", "42601"),
        ("SELECT 1/0", "invalid", "22012"),
    ],
)
def test_errors_have_kinds(author, target_url, statement, kind, code):
    result = author.tool(f'sql = "{statement}"', target_url)()
    assert (result.kind, result.error_code) == (kind, code)


def test_numerics_and_intervals_are_numbers(author, target_url):
    result = author.tool("""sql = "SELECT 1.5 AS a, 2::numeric AS b, interval '1 min' AS c" """, target_url)()
    assert data(result)["rows"] == [{"a": 1.5, "b": 2, "c": 60}]


def test_a_failed_connection_teaches_nothing_and_shows_no_password(author, target_url):
    wrong = psycopg.conninfo.make_conninfo(target_url, password="marmalade")
    result = author.tool('sql = "SELECT 1"', wrong)()
    assert (result.kind, "marmalade" in result.output) == ("transient", False)


def test_colons_and_semicolons_in_text_comments_and_casts_are_not_syntax():
    sql = """SELECT ':a;', E'\\':b', ":c", $x$ :d; $x$, x::int, a[1:n], :e::int, :f, :e -- :g;\n/* :h */;"""
    assert numbered(sql) == (sql.replace(":e", "$1").replace(":f", "$2"), ["e", "f"])
    assert (count_statements(sql), count_statements("SELECT 1; COMMIT"), count_statements("-- no")) == (
        1,
        2,
        0,
    )


def test_an_optional_filter_needs_no_cast(author, target_url):
    find = author.tool(
        """sql = '''SELECT n FROM (VALUES (1, date '2024-01-01'), (2, date '2024-01-02')) AS t (n, day)
          WHERE (:day IS NULL OR day = :day) AND (n = :n or :n is null)'''
        parameters.day = { required = false }
        parameters.n = { type = "integer", required = false }""",
        target_url,
    )
    found = [data(find(**arguments))["rows"] for arguments in ({}, {"day": "2024-01-02"}, {"n": 1})]
    assert found == [[{"n": 1}, {"n": 2}], [{"n": 2}], [{"n": 1}]]


def test_dates_are_text_even_when_infinite(author, target_url):
    columns = "date '2024-01-02' AS a, 'infinity'::timestamptz AS b, ARRAY['-infinity'::date] AS c"
    result = author.tool(f'sql = "SELECT {columns}"', target_url)()
    assert data(result)["rows"] == [{"a": "2024-01-02", "b": "infinity", "c": ["-infinity"]}]
