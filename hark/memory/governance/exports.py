"""Moves a workspace whole, as JSON lines: a header, one line for each row, and a checksum."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any, TextIO
from uuid import UUID

from hark import __version__
from hark.domain.errors import BadInput, Conflict
from hark.domain.values import JsonObject, canonical
from hark.memory.recall.index import partition_id
from hark.redaction import clean
from hark.store.database import Database
from hark.store.session import Row, Session
from hark.store.transfer import TABLES, Table, read_rows, write_rows

FORMAT = 2
_TABLES = {table.name: table for table in TABLES}
_BATCH_ROWS = 200
_PAGE_BYTES = 4_000_000
_OF_A_FINISH = ("experiences", "evidence", "mistakes_made", "backlog")

# Gives an export's lines from the first, each time that it is called: a transaction may be run again.
Lines = Callable[[], Iterable[str]]


def export(database: Database, workspace_id: UUID, file: TextIO) -> dict[str, int]:
    """Write the workspace as of one moment to a file that can be rewound, and count what it holds."""

    def write(tx: Session) -> dict[str, int]:
        file.seek(0)
        file.truncate()
        rows = (
            (table.name, _plain_row(row)) for table in TABLES for row in read_rows(tx, table, workspace_id)
        )
        _write(file, _header(tx, workspace_id), rows)
        return tx.only("count_runs", workspace_id=workspace_id)

    return database.transaction(write, snapshot=True)


def export_page(database: Database, workspace_id: UUID, cursor: str | None) -> dict[str, Any]:
    """As many rows as one answer holds, from where the page before ended."""

    def read(tx: Session) -> dict[str, Any]:
        first, after = _place(cursor) if cursor else (TABLES[0], [])
        rows: list[tuple[str, Row]] = []
        page, size = {"header": _header(tx, workspace_id), "rows": rows, "next_cursor": None}, 0
        for table in TABLES[TABLES.index(first) :]:
            for row in map(_plain_row, read_rows(tx, table, workspace_id, after if table is first else ())):
                # A Function URL encodes the answer once more.
                size += len(json.dumps(json.dumps(row)))
                if rows and size > _PAGE_BYTES:
                    name, last = rows[-1]
                    return page | {
                        "next_cursor": json.dumps([name, *(last[each] for each in _TABLES[name].key.split())])
                    }
                rows.append((table.name, row))
        return page

    return database.transaction(read, snapshot=True)


def export_from_pages(page_at: Callable[[str | None], JsonObject], file: TextIO) -> dict[str, int]:
    """Pages are of different moments. What runs added meanwhile is left out, so that every chain verifies."""
    first = page_at(None)
    step_counts: dict[str, int] = {}

    def every_row() -> Iterator[tuple[str, Row]]:
        page = first
        yield from page["rows"]
        while page["next_cursor"]:
            page = page_at(page["next_cursor"])
            yield from page["rows"]

    def consistent() -> Iterator[tuple[str, Row]]:
        scope_ids, know_how_ids, running = set[str](), set[str](), set[str]()
        for name, row in every_row():
            run_id = row.get("run_id")
            if name == "scopes":
                scope_ids.add(row["id"])
                # Memory may have moved on between pages, so an import derives it again.
                row.update(
                    dict.fromkeys(("rules_version", "relearning_version") if first["next_cursor"] else ())
                )
            elif "scope_id" in row and row["scope_id"] not in scope_ids:
                continue
            elif name == "runs":
                step_counts[row["id"]] = row["step_count"]
                running.update([row["id"]] * (row["status"] == "running"))
            elif name == "know_how":
                know_how_ids.add(row["id"])
            is_later = run_id and (
                row.get("number", 0) > step_counts.get(run_id, -1)
                or (run_id in running and name in _OF_A_FINISH)
            )
            if not is_later and (name != "know_how_subjects" or row["id"] in know_how_ids):
                yield name, row

    _write(file, first["header"], consistent())
    return {"runs": len(step_counts), "steps": sum(step_counts.values())}


def _header(tx: Session, workspace_id: UUID) -> dict[str, Any]:
    workspace = tx.only("get_workspace", workspace_id=workspace_id)
    header = {"hark_export": FORMAT, "workspace": workspace["name"], "hark_version": __version__}
    return header | ({"facts_need_approval": True} if workspace["facts_need_approval"] else {})


def _write(file: TextIO, header: JsonObject, rows: Iterable[tuple[str, Row]]) -> None:
    file.write(json.dumps(header) + "\n")
    checksum = hashlib.sha256()
    for name, row in rows:
        line = canonical({"table": name, "row": row})
        checksum.update(line.encode())
        file.write(line + "\n")
    file.write(json.dumps({"sha256": checksum.hexdigest()}) + "\n")


def _place(cursor: str) -> tuple[Table, list[object]]:
    with suppress(ValueError, TypeError, KeyError):
        name, *after = json.loads(cursor)
        columns = _TABLES[name].key.split()
        return _TABLES[name], [
            _key_value(name, column, value) for column, value in zip(columns, after, strict=True)
        ]
    raise BadInput("cursor is not one that this route gave. Send its next_cursor as it is.")


def _key_value(table: str, column: str, value: object) -> object:
    if column.endswith("id") and table != "held_spans":
        return UUID(str(value))
    return int(str(value)) if column in ("number", "step", "turn") else clean(str(value))


def exported_workspace(lines: Lines) -> str:
    """The name in the header, once the whole file has been found sound."""
    for _ in _rows(lines()):
        pass
    return str(next(_records(lines()))[1]["workspace"])


def restore(database: Database, workspace_id: UUID, lines: Lines) -> dict[str, int]:
    """Load an export into a workspace without runs, wholly or not at all, and count what was new."""

    def load(tx: Session) -> dict[str, int]:
        if tx.only("count_runs", workspace_id=workspace_id)["runs"]:
            return {"runs": 0, "steps": 0, "failures": 0, "known_runs": _known_runs(tx, workspace_id, lines)}
        for name, group in groupby(_rows(lines()), key=lambda pair: pair[0]):
            while batch := [row for _, row in islice(group, _BATCH_ROWS)]:
                write_rows(tx, _TABLES[name], workspace_id, batch)
        if next(_records(lines()))[1].get("facts_need_approval"):
            tx.execute("require_fact_approval", workspace_id=workspace_id, required=True)
        for partition in tx.all("partitions_to_refill", workspace_id=workspace_id):
            where = {
                "workspace_id": workspace_id,
                "partition_id": partition_id(workspace_id, **partition),
                **partition,
            }
            tx.execute("ensure_partition", **where)
            tx.execute("refill_partition", **where)
        tx.execute("drop_groups_from_backlog", workspace_id=workspace_id)
        return tx.only("count_runs", workspace_id=workspace_id) | {"known_runs": 0}

    return database.transaction(load)


def _known_runs(tx: Session, workspace_id: UUID, lines: Lines) -> int:
    """How many runs the export has. The workspace must hold them all."""
    known = 0
    for row in (row for name, row in _rows(lines()) if name == "runs"):
        known += 1
        if not tx.one("run_has_link", workspace_id=workspace_id, run_id=row["id"], chain=row["chain"]):
            raise Conflict(
                "The workspace already has runs, and an export is not merged into them. "
                "Name a new workspace with --workspace."
            )
    return known


def _plain_row(row: Row) -> Row:
    return {name: _plain(value) for name, value in row.items()}


def _plain(value: object) -> object:
    if isinstance(value, list) and value and isinstance(value[0], UUID):
        return list(map(str, value))
    if isinstance(value, UUID):
        return str(value)
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value


def _records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise _damaged(f"line {number} is not a JSON object")
        yield number, record


def _rows(lines: Iterable[str]) -> Iterator[tuple[str, Row]]:
    records = _records(lines)
    header = next(records, (0, {}))[1]
    if not isinstance(header.get("hark_export"), int) or not isinstance(header.get("workspace"), str):
        raise _damaged("its first line is not an export's header")
    if header["hark_export"] > FORMAT:
        raise BadInput(
            f"The export has format {header['hark_export']}; this Hark reads up to {FORMAT}. Upgrade Hark."
        )
    checksum = hashlib.sha256()
    for number, record in records:
        if "sha256" in record:
            if record["sha256"] != checksum.hexdigest() or next(records, None):
                raise _damaged("its checksum does not match")
            return
        table, row = _TABLES.get(str(record.get("table"))), record.get("row")
        if table is None or not isinstance(row, dict) or not row.keys() >= set(table.key.split()):
            raise _damaged(f"line {number} is not a row of format {header['hark_export']}")
        checksum.update(canonical(record).encode())
        yield table.name, row
    raise _damaged("it is cut off before its checksum")


def _damaged(how: str) -> BadInput:
    return BadInput(f"The export is damaged: {how}. Nothing was imported. Export the workspace again.")
