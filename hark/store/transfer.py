"""A workspace's rows as the export has them.

The columns are listed, not read from the schema: a migration must not change the format unnoticed.
Left out are keys, which are credentials, today's budgets, and the recall index, which is rebuilt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from psycopg import sql
from psycopg.types.json import Jsonb

from hark.store.session import Row, Session

_PAGE_ROWS = 500


@dataclass(frozen=True)
class Table:
    name: str
    # The primary key, after the workspace.
    key: str
    plain: str
    json: str = ""

    @property
    def columns(self) -> list[str]:
        return f"{self.key} {self.plain} {self.json}".split()


_INVALIDATION = "created_at invalidated_at invalidation_reason"

# In an order that satisfies the foreign keys.
TABLES = (
    Table(
        "scopes",
        "id",
        "skill workflow environment holdout rules_version relearning_version "
        "relearned_until relearned_run_id holdout_since",
    ),
    Table(
        "runs",
        "id",
        "scope_id kind status task revision skill_digest holdout held_out summary dollars start_digest "
        "finish_digest step_count failure_count repeat_count chain epoch started_at active_at finished_at "
        "erased_at recorded_at machine end_user parent_run_id conversation alias_ids alias_environments "
        "last_step_at effort searching_steps asked_at_step distilled_at grown_at",
        "opening findings job",
    ),
    Table("steps", "run_id number", "key tool ok duration_ms dollars at digest chain recorded_at"),
    Table("step_contents", "run_id number", "content", "recovery"),
    Table("step_readings", "run_id number", "success_keys", "failure"),
    Table("journal", "run_id key", "kind entry at"),
    Table(
        "experiences", "id", f"scope_id run_id outcome space embedding group_id {_INVALIDATION}", "content"
    ),
    Table(
        "lessons",
        "id",
        "scope_id key kind state source_run_id fingerprint_digest silenced_by supporting_runs calls_lost "
        "counts_after last_seen_at revisions skill_digests failed_probes next_probe_at probe_run_id "
        f"probe_until {_INVALIDATION} only_machines only_users private_to held_reason runs_to_probe "
        "successor_id mistake state_when_invalidated pinned wording promoted_from promoted_at",
        "claim",
    ),
    Table(
        "evidence",
        "run_id key",
        "scope_id step supports calls_lost at withdrawn machine end_user",
        "claim worked",
    ),
    Table("mistakes_made", "run_id mistake", "scope_id calls first_step last_step at withdrawn"),
    Table("invalidated_steps", "run_id step lesson_id", ""),
    Table("approvals", "scope_id advice_digest", "at"),
    Table(
        "know_how",
        "id",
        "scope_id kind end_user state text full_text source_run_id author place held_reason awaiting backed "
        "subjects relied_on cost supporting_runs last_seen_at heat inherited_heat successor_id "
        f"approved wording pinned reviewed_at promoted_from promoted_at {_INVALIDATION}",
    ),
    Table("know_how_subjects", "id subject", "scope_id"),
    Table("testimony", "run_id know_how_id", "stance step machine at withdrawn", "content"),
    Table("backlog", "run_id", "scope_id at", "changes"),
    Table("notes", "id", f"scope_id text author pinned promoted_from erased_at {_INVALIDATION}"),
    Table("uses", "run_id memory_id effect", "memory_kind source_run_id after_step at", "snapshot"),
    Table("audit", "id", "action subject_id key_id reason at"),
    Table("erasures_due", "id", "kind key_id reason"),
    Table("policies", "id", "action older_than_days environment skill_digest superseded_skill created_at"),
    Table("model_marks", "run_id turn model", "workflow kind good at"),
    Table("held_spans", "trace_id id", "span received_at"),
)


def read_rows(tx: Session, table: Table, workspace_id: UUID, after: Sequence[object] = ()) -> Iterator[Row]:
    """In key order, beyond the key `after`. A vector comes as its text."""
    key = table.key.split()
    select = sql.SQL("SELECT {} FROM {} WHERE workspace_id = %s {} ORDER BY {} LIMIT {}")
    while True:
        beyond = sql.SQL("AND ({}) > ({})").format(_names(key), _placeholders(key)) if after else sql.SQL("")
        statement = select.format(
            _names(table.columns), sql.Identifier("hark", table.name), beyond, _names(key), _PAGE_ROWS
        )
        page = tx.connection.execute(statement, [workspace_id, *after]).fetchall()
        yield from page
        if len(page) < _PAGE_ROWS:
            return
        after = [page[-1][name] for name in key]


def write_rows(tx: Session, table: Table, workspace_id: UUID, rows: Sequence[Row]) -> None:
    """Columns that an older format lacks take their defaults, and those since removed are left out."""
    columns, as_json = [name for name in table.columns if name in rows[0]], table.json.split()
    statement = sql.SQL("INSERT INTO {} (workspace_id, {}) VALUES (%s, {}) ON CONFLICT DO NOTHING").format(
        sql.Identifier("hark", table.name), _names(columns), _placeholders(columns)
    )
    values = [
        [
            workspace_id,
            *(Jsonb(row[c]) if c in as_json and row.get(c) is not None else row.get(c) for c in columns),
        ]
        for row in rows
    ]
    tx.connection.cursor().executemany(statement, values)


def _names(columns: Sequence[str]) -> sql.Composable:
    return sql.SQL(", ").join(map(sql.Identifier, columns))


def _placeholders(columns: Sequence[str]) -> sql.Composable:
    return sql.SQL(", ").join(sql.Placeholder() for _ in columns)
