"""Staged incidents and their healthy look-alikes. Advice is applied, and the pages read are measured."""

import re
from contextlib import suppress

import psycopg
import pytest

slow = pytest.mark.slow
SOUND, UNSURE = "nothing_wrong", "inconclusive"
CHANGES = re.compile(r"(?:CREATE INDEX|DROP INDEX|REINDEX|VACUUM|SET LOCAL) [^;]*;")


def table(name, columns, values, rows):
    return [
        f"CREATE TABLE {name} (id int PRIMARY KEY, {columns}) WITH (autovacuum_enabled = off)",
        f"INSERT INTO {name} SELECT n, {values} FROM generate_series(1, {rows}) n",
    ]


QUEUE = table(
    "{t}", "state text, body text", "CASE WHEN n > 29980 THEN 'new' ELSE 'done' END, repeat('x', 60)", 30_000
)
NEXT_JOB = "SELECT * FROM {t} WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED"
FEED = table("{t}", "owner int, at int, body text", "n % 10, n, repeat('x', 99)", 30_000)
QUIET_FEED = table("{t}", "owner int, at int, body text", "n / 300, n, repeat('x', 99)", 30_000)
LATEST = "SELECT * FROM {t} WHERE owner = 3 ORDER BY at DESC LIMIT 10"
PAGE = "SELECT * FROM {t} ORDER BY id LIMIT 10 OFFSET "
PARENTS = table("{t}", "name text", "'p'", 2_000)
CHILDREN = table("{child}", "parent int, body text", "1 + n % 1900, repeat('x', 60)", 30_000)
KEY = "ALTER TABLE {child} ADD FOREIGN KEY (parent) REFERENCES {t}"
DELETE = "DELETE FROM {t} WHERE id = (SELECT max(id) FROM {t})"
EMAILS = [
    *table("{t}", "email text", "'r' || n", 60),
    *table("{list}", "email text UNIQUE", "'r' || n + 9", 30_000),
]
LITTLE_MEMORY = ["SET work_mem = '64kB'", "ALTER ROLE {reader} SET work_mem = '64kB'"]
NOT_IN = "SELECT * FROM {t} WHERE email NOT IN (SELECT email FROM {list})"
SESSIONS = table("{t}", "owner int, body text", "n, repeat('x', 300)", 10_000)
COUNT = "SELECT count(*) FROM {t} WHERE owner > 0"
SORTED = "SELECT * FROM {t} ORDER BY md5(body || at)"


@pytest.fixture
def stage(target):
    def run(setup, *statements, analyze=True):
        target.sql("SET max_parallel_workers_per_gather = 0")
        for statement in setup:
            with suppress(psycopg.errors.UniqueViolation):
                target.sql(statement)
        target.sql("SELECT pg_stat_force_next_flush()")
        for (name,) in (
            target.admin.execute(target("SELECT tablename FROM pg_tables WHERE schemaname = '{s}'"))
            if analyze
            else ()
        ):
            target.sql(f"ANALYZE {name}")
        target.workload(*statements)
        return target.investigate()

    return run


def pages(target, statement, *settings):
    """All that one call reads and spills, its triggers included."""
    with target.admin.transaction(force_rollback=True):
        target.sql(*settings, "SELECT public.pg_stat_statements_reset()", statement)
        total = "SELECT max(shared_blks_hit + shared_blks_read + temp_blks_read + temp_blks_written)"
        return target.admin.execute(f"{total} FROM public.pg_stat_statements").fetchone()[0]


def case(name, *values, always=False):
    return pytest.param(*values, id=name, marks=() if always else slow)


@pytest.mark.parametrize(
    ("setup", "statement", "kind"),
    [
        case("queue", QUEUE, NEXT_JOB, "missing_index", always=True),
        case(
            "queue in an update",
            QUEUE,
            f"UPDATE {{t}} SET body = '' WHERE id = ({NEXT_JOB.replace('*', 'id')})",
            "missing_index",
        ),
        case(
            "index on the filter",
            [*FEED, "CREATE INDEX ON {t} (owner)"],
            LATEST.replace("at DESC", "body, at"),
            "missing_index",
        ),
        case("index on the order", [*QUIET_FEED, "CREATE INDEX ON {t} (at)"], LATEST, "missing_index"),
        case(
            "keys in the wrong order",
            [*QUIET_FEED, "CREATE INDEX ON {t} (at, owner, id)"],
            LATEST.replace("*", "body").replace("at DESC", "id DESC"),
            "missing_index",
        ),
        case(
            "max with a filter",
            [*QUIET_FEED, "CREATE INDEX ON {t} (at)"],
            "SELECT max(at) FROM {t} WHERE owner = 3",
            "missing_index",
        ),
        case(
            "filter and range",
            [*FEED, "CREATE INDEX ON {t} (owner)"],
            "SELECT * FROM {t} WHERE owner = 3 AND at > 29900",
            "missing_index",
        ),
        case(
            "cascade",
            [*PARENTS, *CHILDREN, f"{KEY} ON DELETE CASCADE"],
            DELETE,
            "unindexed_foreign_key",
            always=True,
        ),
        case("no action", [*PARENTS, *CHILDREN, KEY], DELETE, "unindexed_foreign_key"),
        case(
            "set null",
            [
                *PARENTS,
                *CHILDREN,
                f"{KEY} ON DELETE SET NULL",
                "CREATE INDEX ON {child} (body, parent) WHERE id < 5",
            ],
            DELETE,
            "unindexed_foreign_key",
        ),
        case(
            "second cascade",
            [
                *PARENTS,
                *table("{middle}", "up int UNIQUE REFERENCES {t} ON DELETE CASCADE", "n", 2_000),
                *CHILDREN,
                KEY.replace("{t}", "{middle} ON DELETE CASCADE"),
            ],
            DELETE,
            "unindexed_foreign_key",
        ),
        case(
            "bloat",
            [*SESSIONS, "DELETE FROM {t} WHERE id % 100 <> 0", "VACUUM {t}"],
            COUNT,
            "bloat",
            always=True,
        ),
        case(
            "dead rows",
            [*SESSIONS, "DELETE FROM {t} WHERE id % 100 <> 0"],
            "SELECT * FROM {t} WHERE owner = 100",
            "bloat",
        ),
        case(
            "rewritten often",
            [*SESSIONS, *["UPDATE {t} SET owner = owner + 1"] * 7],
            "SELECT sum(owner) FROM {t}",
            "bloat",
        ),
        case(
            "duplicates",
            [
                *QUIET_FEED,
                "UPDATE {t} SET at = 1 WHERE id = 2",
                "CREATE UNIQUE INDEX CONCURRENTLY {i} ON {t} (at)",
            ],
            "SELECT * FROM {t} WHERE at = 7",
            "missing_index",
            always=True,
        ),
        case(
            "duplicates and a failed rebuild",
            [
                *QUIET_FEED,
                "UPDATE {t} SET at = 1 WHERE id = 2",
                "CREATE UNIQUE INDEX CONCURRENTLY {i} ON {t} (at)",
                "REINDEX INDEX CONCURRENTLY {i}",
            ],
            "SELECT * FROM {t} WHERE at = 7",
            "missing_index",
        ),
    ],
)
def test_advice_cuts_the_pages_read_to_a_fifth(target, stage, setup, statement, kind):
    run = stage(setup, statement)
    assert [found[0] for found in run.found] == [kind], run.summary
    before = pages(target, statement)

    target.sql(*CHANGES.findall(run.summary))

    # The first call after a change also reads the catalogue.
    assert min(pages(target, statement) for _ in range(2)) * 5 < before, run.summary
    assert not target.admin.execute("SELECT FROM pg_index WHERE NOT indisvalid").rowcount


@pytest.mark.parametrize(
    ("setup", "statement", "kind"),
    [
        case(
            "queue with a partial index",
            [*QUEUE, "CREATE INDEX ON {t} (id) WHERE state = 'new'"],
            NEXT_JOB,
            SOUND,
            always=True,
        ),
        case("queue with an index on its state", [*QUEUE, "CREATE INDEX ON {t} (state)"], NEXT_JOB, SOUND),
        case("both keys", [*FEED, "CREATE INDEX ON {t} (owner, at)"], LATEST, SOUND),
        case("a common value", [*FEED, "CREATE INDEX ON {t} (at)"], LATEST, SOUND),
        case("indexed key", [*PARENTS, *CHILDREN, KEY, "CREATE INDEX ON {child} (parent)"], DELETE, SOUND),
        case(
            "an update that leaves the key",
            [*PARENTS, *CHILDREN, KEY],
            "UPDATE {t} SET name = 'q' WHERE id = 7",
            SOUND,
        ),
        case(
            "a lookup in a bloated table",
            [*SESSIONS, "DELETE FROM {t} WHERE id % 100 <> 0"],
            "SELECT * FROM {t} WHERE id = 100",
            SOUND,
        ),
        case(
            "a short NOT IN",
            EMAILS,
            "SELECT * FROM {t} WHERE email NOT IN (SELECT email FROM {t} WHERE id < 9)",
            SOUND,
        ),
        case("an early page", FEED, PAGE + "30", SOUND),
        case("a sort in memory", [*FEED, "SET work_mem = '64MB'"], SORTED + " LIMIT 900", SOUND),
        case("wide rows", SESSIONS, "SELECT sum(owner) FROM {t}", UNSURE),
        case(
            "a low fillfactor",
            [SESSIONS[0], "ALTER TABLE {t} SET (fillfactor = 20)", SESSIONS[1]],
            "SELECT sum(owner) FROM {t}",
            UNSURE,
        ),
        case("a constant of another type", FEED, "SELECT * FROM {t} WHERE id = 5.0", UNSURE, always=True),
        case("a hashed NOT IN", EMAILS, NOT_IN, SOUND),
        case(
            "a slow trigger",
            [
                *PARENTS,
                *CHILDREN,
                "CREATE FUNCTION {f}() RETURNS trigger LANGUAGE plpgsql AS "
                "'BEGIN PERFORM count(body) FROM {child}; RETURN NEW; END'",
                "CREATE TRIGGER recount AFTER UPDATE ON {t} FOR EACH ROW EXECUTE FUNCTION {f}()",
            ],
            "UPDATE {t} SET name = 'q' WHERE id = 7",
            UNSURE,
        ),
    ],
)
def test_a_look_alike_gets_no_advice_and_only_a_cheap_one_an_all_clear(stage, setup, statement, kind):
    run = stage(setup, statement)
    # On a busy machine, even a cheap statement can take long.
    assert run.found[0][0] == kind or "that is long" in run.summary.lower(), run.summary
    assert not CHANGES.search(run.summary)
    assert kind == SOUND or "EXPLAIN (ANALYZE, BUFFERS)" in run.summary


@pytest.mark.parametrize("condition", ["NOT IN", pytest.param("<> ALL", marks=slow)])
def test_not_in_is_rewritten_to_the_same_rows(target, stage, condition):
    statement = NOT_IN.replace("NOT IN", condition)
    run = stage([*EMAILS, *LITTLE_MEMORY, "UPDATE {t} SET email = 'x' || id WHERE id > 20"], statement)
    assert run.found == [target.finding("not_in_subquery")], run.summary
    rewritten = "SELECT * FROM {t} WHERE " + re.search(r"NOT EXISTS \([^;]*", run.summary)[0]
    assert pages(target, rewritten) * 5 < pages(target, statement)
    before, after = (sorted(target.admin.execute(target(each))) for each in (statement, rewritten))
    assert before == after != []


@pytest.mark.parametrize(
    "statement",
    [SORTED, pytest.param("SELECT body || at, count(*) FROM {t} GROUP BY 1", marks=slow)],
)
def test_the_advised_memory_ends_a_spill(target, stage, statement):
    run = stage([*FEED, *LITTLE_MEMORY], statement)
    assert run.found == [target.finding("spills_to_disk")], run.summary
    assert pages(target, statement, *CHANGES.findall(run.summary)) == pages(
        target, statement, "SET LOCAL work_mem = '1GB'"
    )


@pytest.mark.parametrize(
    ("statement", "by_key"),
    [
        (PAGE + "25000", "SELECT * FROM {t} WHERE (id) > (25000) ORDER BY id LIMIT 10"),
        pytest.param(
            "SELECT * FROM {t} WHERE owner = 3 ORDER BY id DESC LIMIT 10 OFFSET 2500",
            "SELECT * FROM {t} WHERE owner = 3 AND (id) < (5003) ORDER BY id DESC LIMIT 10",
            marks=slow,
        ),
    ],
)
def test_a_deep_offset(target, stage, statement, by_key):
    run = stage(FEED, statement)
    assert run.found == [target.finding("deep_offset")], run.summary
    assert re.search(r"\(id\) [<>]", by_key)[0] in run.summary
    assert pages(target, by_key) * 5 < pages(target, statement)


POSTS = [
    *table("{person}", "name text", "'n'", 3_000),
    *table("{t}", "thread int, author int REFERENCES {person}", "n / 30, n", 3_000),
    "CREATE INDEX ON {t} (thread)",
]
THREAD, AUTHOR = "SELECT * FROM {t} WHERE thread = 3", "SELECT * FROM {person} WHERE id = 7"


@pytest.mark.parametrize(
    ("lookups", "kind"),
    [
        (30, "n_plus_one"),
        pytest.param(22, "n_plus_one", marks=slow),
        (1, SOUND),
        pytest.param(400, SOUND, marks=slow),
    ],
)
def test_lookups_are_n_plus_one_only_when_they_match_the_rows(target, stage, lookups, kind):
    for run in (
        stage(POSTS, THREAD, *[AUTHOR] * lookups, THREAD, *[AUTHOR] * lookups),
        target.investigate("{person} is slow"),
    ):
        assert run.found[0][0] == kind, run.summary
        assert kind == SOUND or target("SELECT * FROM {person} WHERE id = $1") in run.summary


@slow
def test_a_clean_up_is_neither_the_suspect_nor_counted_twice(target):
    target.sql(*SESSIONS)
    target.workload("DELETE FROM {t} WHERE id % 100 <> 0", "VACUUM ANALYZE {t}", COUNT, COUNT, times=1)
    run = target.investigate()
    assert run.found == [target.finding("bloat")] and "its 100 live rows" in run.summary, run.summary


@slow
def test_a_loop_that_was_removed_is_not_found_again(target, stage):
    lead = stage(POSTS, THREAD, *[AUTHOR] * 30).as_lead()
    target.sql(THREAD, "SELECT * FROM {person} WHERE id = ANY ('{{1,2}}')")
    assert target.investigate(leads=[lead]).summary.startswith("Fixed")


def test_an_earlier_run_is_the_baseline(target, stage):
    lookup = "SELECT * FROM {t} WHERE at = 7"
    healthy = stage([*FEED, "CREATE INDEX {i} ON {t} (at)"], *[lookup] * 20)
    assert target(lookup.replace("7", "$1")) in healthy.summary
    target.sql("DROP INDEX {i}", lookup, lookup)

    regressed = target.investigate(leads=[healthy.as_lead()])

    since, before = re.search(
        r"saw it, 2 calls .* (\d+) pages .* against .* (\d+) pages", regressed.summary
    ).groups()
    assert int(since) == pytest.approx(pages(target, lookup), abs=5) and int(before) < 10
    assert (
        target("through the index {i}, and now reads it whole. The index {i} is gone.") in regressed.summary
    )


@slow
def test_a_fix_that_no_plan_shows_is_seen_in_the_calls_since(target, stage):
    first = stage([*PARENTS, *CHILDREN, KEY], DELETE)
    target.sql(*CHANGES.findall(first.summary))
    assert target.investigate(leads=[first.as_lead()]).found[0][0] == UNSURE
    target.sql(*[DELETE] * 3)
    assert target.investigate(leads=[first.as_lead()]).summary.startswith("Fixed")


@slow
@pytest.mark.parametrize(
    "task", ["Rotate the certificate", "{t} by body is slow", "Deleting from {t} is slow"]
)
def test_it_says_first_when_nothing_recorded_matches(target, stage, task):
    stage(SESSIONS, "SELECT * FROM {t} WHERE id = 7")
    assert target.investigate(task).summary.startswith("Nothing recorded matches the question")


@slow
def test_a_model_is_given_foreign_keys_and_skew_without_values(target, stage):
    run = stage([*QUEUE, *CHILDREN, KEY], NEXT_JOB)
    parent, child = (run.call("describe_table", table=target(name)).data for name in ("{t}", "{child}"))
    assert child["foreign_keys"] == [{"columns": "parent", "references": target("{s}.{t}")}]
    assert [(key["table"], key["indexed"]) for key in parent["referenced_by"]] == [(child["table"], False)]
    assert parent["columns"][1]["rarest_share"] == pytest.approx(20 / 30_000, rel=0.01)
    assert "done" not in run.evidence
