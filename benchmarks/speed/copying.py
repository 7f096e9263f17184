"""Grows a store quickly, by copying a finished run and what it taught."""

from uuid import UUID

import psycopg

_OF_A_RUN = ("steps", "step_contents", "step_readings", "evidence", "mistakes_made", "testimony", "uses")
_COPY = """
INSERT INTO hark.{table}
SELECT copy.* FROM hark.{table} t, generate_series(1, %(count)s) AS n,
    jsonb_populate_record(t, jsonb_build_object({changed})) AS copy
WHERE {where}
"""
_RUN_ID = "md5(%(run_id)s::text || n)::uuid"
_OWN_ID = "'id', md5(t.id::text || n || '/' || %(count)s)::uuid"
_TALLIES = (
    """UPDATE hark.lessons l SET supporting_runs = supporting_runs + %(count)s,
           calls_lost = l.calls_lost + %(count)s * e.calls_lost
       FROM hark.evidence e
       WHERE e.run_id = %(run_id)s AND e.supports AND (e.key, e.scope_id) = (l.key, l.scope_id)""",
    """UPDATE hark.know_how SET supporting_runs = supporting_runs + %(count)s
       WHERE id IN (SELECT know_how_id FROM hark.testimony WHERE run_id = %(run_id)s)""",
    """UPDATE hark.recall_index SET copies = copies + %(count)s
       WHERE group_id = (SELECT group_id FROM hark.experiences WHERE run_id = %(run_id)s)""",
)


def copy_run(url: str, run_id: UUID, count: int) -> None:
    """As if that many more runs had done the same."""
    copies = [
        ("runs", f"'id', {_RUN_ID}, 'conversation', t.conversation || n", "t.id = %(run_id)s"),
        ("experiences", f"{_OWN_ID}, 'run_id', {_RUN_ID}", "t.run_id = %(run_id)s"),
        *((table, f"'run_id', {_RUN_ID}", "t.run_id = %(run_id)s") for table in _OF_A_RUN),
    ]
    _execute(url, copies, _TALLIES, run_id=run_id, count=count)


def copy_memories(url: str, workspace_id: UUID, count: int) -> None:
    """That many others like a lesson and a recipe, under keys that no call has."""
    other = f"{_OWN_ID}, 'source_run_id', gen_random_uuid()"
    own = "workspace_id = %(workspace_id)s"
    first = f"FROM hark.know_how_subjects WHERE {own} ORDER BY id, subject LIMIT 1"
    keys = (
        "'key', md5(n || '/' || %(count)s), 'fingerprint_digest', md5(n || '/' || %(count)s), 'calls_lost', 0"
    )
    copies = [
        (
            "lessons",
            f"{other}, {keys}",
            f"t.{own} AND t.id = (SELECT id FROM hark.lessons WHERE {own} LIMIT 1)",
        ),
        ("know_how", f"{other}, 'heat', n / 1000.0", f"t.{own} AND t.id = (SELECT id {first})"),
        (
            "know_how_subjects",
            f"{_OWN_ID}, 'subject', md5(n || '/' || %(count)s)",
            f"t.{own} AND (t.id, t.subject) = (SELECT id, subject {first})",
        ),
    ]
    _execute(url, copies, (), workspace_id=workspace_id, count=count)


def _execute(url: str, copies: list[tuple[str, str, str]], after: tuple[str, ...], **values: object) -> None:
    with psycopg.connect(url) as connection:
        for table, changed, where in copies:
            connection.execute(_COPY.format(table=table, changed=changed, where=where), values)
        for statement in after:
            connection.execute(statement, values)
