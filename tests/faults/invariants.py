"""What must hold of a workspace, whatever has happened to it."""

from hark.memory.governance.verification import verify
from hark.store.database import Database

_LIVE_SUPPORT = """
    FROM evidence e WHERE (e.workspace_id, e.scope_id, e.key) = (l.workspace_id, l.scope_id, l.key)
    AND e.supports AND NOT e.withdrawn AND e.at > l.counts_after"""
_TABLES = ("runs", "steps", "step_readings", "experiences", "lessons", "evidence", "uses", "shelves", "notes")
_OF_WORKSPACE = ", ".join(
    f"{name} AS (SELECT * FROM hark.{name} WHERE workspace_id = %s)" for name in _TABLES
)

# Each statement finds the rows that break its rule.
RULES = {
    "a finished run has its experience, and no other run has one": """
        SELECT r.id FROM runs r LEFT JOIN experiences x ON x.run_id = r.id
        WHERE r.erased_at IS NULL AND (r.status = 'running') <> (x.id IS NULL)""",
    "a run's counts are those of its steps": """
        SELECT r.id FROM runs r
        WHERE r.step_count <> (SELECT count(*) FROM steps s WHERE s.run_id = r.id)
           OR (r.erased_at IS NULL
               AND r.failure_count <> (SELECT count(failure) FROM step_readings s WHERE s.run_id = r.id))""",
    "an active lesson quotes live evidence": f"""
        SELECT l.id FROM lessons l
        WHERE l.state = 'active' AND NOT EXISTS (SELECT 1 {_LIVE_SUPPORT} AND e.run_id = l.source_run_id)""",
    "a lesson counts each supporting run once": f"""
        SELECT l.id FROM lessons l
        WHERE l.state <> 'invalidated' AND l.supporting_runs <> (SELECT count(*) {_LIVE_SUPPORT})""",
    "evidence is an executed step of a finished run in its scope": """
        SELECT e.key FROM evidence e WHERE NOT EXISTS (
            SELECT 1 FROM steps s JOIN runs r ON r.id = s.run_id
            WHERE s.run_id = e.run_id AND s.number = e.step AND r.scope_id = e.scope_id
              AND r.status <> 'running' AND r.erased_at IS NULL)""",
    "evidence is withdrawn with its experience": """
        SELECT e.key FROM evidence e JOIN experiences x ON x.run_id = e.run_id
        WHERE e.withdrawn <> (x.invalidated_at IS NOT NULL)""",
    "the recall index counts each live experience once": """
        SELECT 1 FROM (
            SELECT group_id, count(*) AS copies FROM experiences
            WHERE invalidated_at IS NULL AND space IS NOT NULL GROUP BY group_id
        ) AS live FULL JOIN (
            SELECT i.group_id, i.copies FROM hark.recall_index i JOIN shelves s ON s.id = i.shelf_id
        ) AS indexed ON indexed.group_id = live.group_id
        WHERE live.copies IS DISTINCT FROM indexed.copies""",
    "the recall index shows a live experience of its own scope": """
        SELECT i.group_id FROM hark.recall_index i JOIN shelves s ON s.id = i.shelf_id WHERE NOT EXISTS (
            SELECT 1 FROM experiences x
            WHERE x.id = i.experience_id AND x.scope_id = s.scope_id AND x.invalidated_at IS NULL)""",
    "a memory reaches only runs of its own scope": """
        SELECT u.memory_id FROM uses u JOIN runs r ON r.id = u.run_id WHERE (u.memory_id, r.scope_id) NOT IN (
            SELECT id, scope_id FROM lessons UNION ALL SELECT id, scope_id FROM experiences
            UNION ALL SELECT id, scope_id FROM notes UNION ALL SELECT id, scope_id FROM hark.know_how)""",
}


def broken_rules(store, workspace_id):
    broken = [
        rule
        for rule, statement in RULES.items()
        if store.sql(f"WITH {_OF_WORKSPACE} {statement}", *[workspace_id] * len(_TABLES))
    ]
    with Database(store.runtime_url, timeout=None) as database:
        return broken + verify(database, workspace_id).problems


def text_of(store, workspace_id):
    """Every row of a workspace, to look for what must not be there."""
    tables = store.sql(
        "SELECT table_name FROM information_schema.columns "
        "WHERE table_schema = 'hark' AND column_name = 'workspace_id'"
    )
    rows = " UNION ALL ".join(
        f"SELECT t::text FROM hark.{name} t WHERE workspace_id = %s" for (name,) in tables
    )
    return "\n".join(row for (row,) in store.sql(rows, *[workspace_id] * len(tables)))
