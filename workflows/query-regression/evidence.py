"""What the tools return, on either engine. No field holds a literal or a sampled value."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

# Under workflow.toml's output_characters, with room for redaction to lengthen the text.
_ROOM = 44_000


class Statement(TypedDict):
    # 64 bits, which a JSON number cannot hold.
    statement_id: str
    kind: str
    # Both are lists of names as SQL writes them. Tables include those behind a view.
    tables: str
    filter_columns: str
    calls: int
    mean_ms: float
    total_ms: float
    rows_per_call: float
    fastest_ms: NotRequired[float]
    pages_per_call: NotRequired[float]
    # Written to temporary files.
    temp_pages_per_call: NotRequired[float]
    rows_read_per_call: NotRequired[float]
    text: str


class OtherTables(TypedDict):
    """Many names to a row, so that a database of a few thousand tables still fits."""

    schema: str
    have_statements_not_shown: bool
    tables: str


class Listing(TypedDict):
    statements: list[Statement]
    # Run by other roles, and so hidden from this one.
    hidden_statements: int
    other_tables: list[OtherTables]
    truncated: NotRequired[bool]


class Scan(TypedDict):
    """One table's part in a plan. Partitions that are read alike count as one scan."""

    scan: int
    table: str
    # The table itself, or the largest of its partitions.
    relation: str
    partitions: int
    index: str | None
    # Reads the whole table, or far more of it than it keeps.
    wasteful: bool
    filtered: bool
    estimated_rows: int
    table_rows: int
    table_pages: int | None
    # The keys of an ORDER BY with a LIMIT.
    order: NotRequired[list[str]]
    has_or: NotRequired[bool]


Test = Literal["equality", "range", "pattern", "containment", "join", "order"]


class Condition(TypedDict):
    """Something asked of a column that an index could answer."""

    scan: int
    column: str
    test: Test
    # What is tested, when that is not the bare column.
    expression: str | None
    # The share of the table that the planner expects to need.
    estimated_share: float


class Plan(TypedDict):
    statement_id: str
    notes: list[str]
    # The statement returns just the rows that its one scan keeps.
    returns_scanned_rows: bool
    has_offset: NotRequired[bool]
    # The table in which it deletes or updates.
    written_table: NotRequired[str | None]
    # Its NOT IN condition as NOT EXISTS, and whether the plan goes through that subquery for each row.
    not_in_rewritten: NotRequired[str | None]
    repeats_subquery: NotRequired[bool]
    # The kinds of work that spill to disk past work_mem.
    memory_users: NotRequired[list[str]]
    work_mem_kb: NotRequired[int]
    scans: list[Scan]
    conditions: list[Condition]
    plan: dict[str, Any]
    truncated: NotRequired[bool]


class Index(TypedDict):
    index: str
    method: str
    keys: str
    predicate: str | None
    unique: bool
    valid: bool


class Column(TypedDict, total=False):
    column: str
    type: str
    distinct_values: int | None
    # Skew, as shares of the rows and without the values.
    null_share: float | None
    commonest_share: float | None
    rarest_share: float | None


class ForeignKey(TypedDict):
    columns: str
    references: str


class ReferringKey(ForeignKey):
    """Another table's key, which a delete here must check."""

    table: str
    on_delete: str
    indexed: bool
    partitioned: bool
    pages: int


class Table(TypedDict):
    table: str
    rows: int
    last_analyzed: str | None
    has_statistics: bool
    # As the last ANALYZE, VACUUM or CREATE INDEX counted them.
    counted_rows: int
    counted_pages: NotRequired[int]
    pages: NotRequired[int]
    live_rows: NotRequired[int]
    dead_rows: NotRequired[int]
    row_bytes: NotRequired[int | None]
    fillfactor: NotRequired[int]
    triggers: NotRequired[str | None]
    foreign_keys: NotRequired[list[ForeignKey]]
    referenced_by: NotRequired[list[ReferringKey]]
    changes_since_analyze: NotRequired[int]
    changes_ever: NotRequired[int]
    indexes: list[Index]
    columns: list[Column]
    truncated: NotRequired[bool]


def fit(evidence: Mapping[str, Any], *expendable: str) -> dict[str, Any]:
    """Shorten these fields, in this order, until the evidence can be stored whole and so stay JSON."""
    fitted = dict(evidence)
    for name in expendable:
        while len(json.dumps(fitted, ensure_ascii=False)) > _ROOM:
            value = fitted[name]
            shorter = value[: len(value) * 3 // 4] if isinstance(value, list) else _pruned(value)
            if shorter == value:
                break
            fitted |= {name: shorter, "truncated": True}
    return fitted


def _pruned(node: dict[str, Any]) -> dict[str, Any]:
    """The tree without its leaves."""
    return {**node, "children": [_pruned(child) for child in node["children"] if child["children"]]}
