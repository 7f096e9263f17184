"""Recipes and facts for every scope of a corpus: learned from reported runs in one, and copied."""

import psycopg

from hark.domain.access import Access
from hark.domain.knowhow import Statement
from hark.domain.runs import Call, Result, Scope
from hark.memory.service import Memory

ROUTINES = ("make lint", "pytest tests/reports -q", "npm run build", "ruff check reports", "cargo test")
FACTS = (
    "In `orders`, status 30 means refunded.",
    "Amounts in `payments` are in cents.",
    "The `region` column is empty for web orders.",
    "Rows of `invoices` with `deleted_at` set are test data.",
    "The times in `shipments` are in UTC.",
)
_TAUGHT = Scope("reporting", "benchmark", "taught")
_COPY = """
INSERT INTO hark.{table}
SELECT (jsonb_populate_record(
    k, jsonb_build_object('scope_id', s.id, 'id', md5(s.id::text || k.id::text)::uuid)
)).*
FROM hark.{table} k JOIN hark.scopes s USING (workspace_id)
WHERE k.scope_id = %(taught)s AND s.id <> k.scope_id AND s.environment LIKE 'shop-%%'
"""


def teach_know_how(memory: Memory, access: Access, url: str) -> None:
    for learned in (FACTS, ()):
        run_id = memory.start(access, _TAUGHT, "Check the monthly report")["id"]
        for command in ROUTINES:
            memory.step(access, run_id, Call("bash", {"command": command}), Result(True, "done"))
        memory.step(access, run_id, Call("read", {"path": "README.md"}), Result(True, "\n".join(FACTS)))
        memory.finish(access, run_id, "succeeded", learned=[Statement(text) for text in learned])
    with psycopg.connect(url) as connection:
        for table in ("know_how", "know_how_subjects"):
            connection.execute(_COPY.format(table=table), {"taught": _TAUGHT.id})
