import json

import pytest

from hark.hosted.planners.model.advice import read_answer
from hark.hosted.planners.model.grounding import Sources, cited_steps

SOURCES = Sources(
    [
        json.dumps(
            {
                "statement_id": -8123456789012345678,
                "mean_ms": 412.37,
                "rows": 1234567,
                "hit_ratio": 0.984,
                "plan": "Gather\norders: Seq Scan (cost=0.00..35.50)",
                "columns": ["customer_email", "status", "größe"],
                "schema": "public",
                "last_analyzed": "2026-11-30T09:15:42Z",
            }
        ),
        "FAILED tests/unit/test_cart.py::test_total - 3 failed in 2.5s "
        "on 10.0.0.7 at 2026-12-01, v1.4.2, 20,480 kB",
    ]
)


def lacking(text):
    read = read_answer(text)
    objects = [name for name in read.objects if not SOURCES.has_name(name)]
    return SOURCES.lacks_figures(read.claims) + SOURCES.lacks_names(read.claims) + objects


@pytest.mark.parametrize(
    "text",
    [
        "It takes 412.37 ms, or about 412ms (412.4).",
        "It reads 1,234,567 rows: 1.2 million, or 1235k, with 98% found in cache.",
        "Statement -8123456789012345678 costs 35.5.",
        "The `orders` table has no index on `public.orders.customer_email` (step 7).",
        "Run `CREATE INDEX ON orders (customer_email)`, i.e. index orders(status) and/or `größe`.",
        "Run `ANALYZE`, or `SELECT status FROM orders o`.",
        "`orders`SQL is not what stands between two names, like `status`.",
        "Steps 8, 9 and 11 show it, as do steps 14-16.",
        "1. The orders table is read whole.\n7. The table is large, and the filtered column has no index.",
        "PostgreSQL doesn't use the planner's best choice; it's I/O-bound and used 20480 kB.",
        "tests/unit/test_cart.py fails in `test_total` on 10.0.0.7 since 2026-12-01 (v1.4.2) after 2.5s.",
        "It was last analysed on 2026-11-30, at 09:15 (2026-11-30 09:15:42).",
        "Run `CREATE INDEX CONCURRENTLY idx_new ON orders (status) WHERE status = 'pending'`.",
        "It takes 412 ms; raise `work_mem` to 64MB, e.g. with `SET LOCAL work_mem = '64MB'`.",
        "Check `pg_constraint`: `SELECT conname FROM pg_constraint WHERE contype = 'f'`.",
        "I recommend a larger `work_mem`. Raising `maintenance_work_mem` would speed the build.",
        "Rewrite it:\n```sql\nWITH recent AS (SELECT status AS st FROM orders LIMIT 50)\n"
        "SELECT ord.* FROM orders ord WHERE EXISTS (SELECT 1 FROM recent r2 WHERE r2.st = ord.status)\n```",
    ],
)
def test_an_answer_may_restate_its_evidence(text):
    assert lacking(text) == []


@pytest.mark.parametrize(
    ("text", "invented"),
    [
        ("It takes 950 ms.", "950"),
        ("It takes 950ms.", "950"),
        ("It takes 412.9 ms.", "412.9"),
        ("It is 40x slower.", "40"),
        ("It reads 412 million rows.", "412 million"),
        ("It reads 4567 rows.", "4567"),
        ("In step 2, 777 rows were read.", "777"),
        ("Only 77% were cached.", "77%"),
        ("Statement -8123456789012345679 is slow.", "8123456789012345679"),
        ("`invoices` has no index.", "invoices"),
        ('"order" has no index.', "order"),
        ("The invoices table has no index.", "invoices"),
        ("Add an index to column email.", "email"),
        ("Index customer_id.", "customer_id"),
        ("Index orders.total.", "orders.total"),
        ("It was last analysed on 2026-11-29.", "2026-11-29"),
        ("`work_mem` is too low.", "work_mem"),
        ("Raise `work_mem`, because the sort takes 950 ms.", "950"),
        ("It takes 950 ms, so raise `work_mem` to 64MB.", "950"),
        ("Query `status` takes 950 ms.", "950"),
        ("Batch job averages 950 ms.", "950"),
        ("Use of `idx_new` has stopped.", "idx_new"),
        ("Vacuum `billing_events`.", "billing_events"),
        ("Run `VACUUM (FULL) billing_events`.", "billing_events"),
        ("Use `SELECT o.total FROM orders o`.", "total"),
        ("Run `CREATE INDEX ON invoices (status)`.", "invoices"),
        ("Run:\n```sql\nCREATE INDEX ON orders (total);\n```", "total"),
        ("It fails in tests/unit/test_shop.py.", "tests/unit/test_shop.py"),
        ("It fails on 10.0.0.3.", "10.0.0.3"),
        ("It raises KeyError.", "KeyError"),
    ],
)
def test_what_the_evidence_lacks_is_named(text, invented):
    assert lacking(text) == [invented]


def test_citations_are_read_from_prose():
    assert cited_steps("See step 2, 300 rows; Steps 4, 5 and 7; [steps 9-11].") == [2, 4, 5, 7, 9, 10, 11]
