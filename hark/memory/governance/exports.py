"""Moves a workspace whole, as JSON lines: a header, one line for each row, and a checksum."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any, TextIO
from uuid import UUID

from hark import __version__
from hark.domain.errors import BadInput, Conflict
from hark.domain.values import canonical
from hark.memory.recall.index import partition_id
from hark.store.database import Database
from hark.store.session import Row, Session
from hark.store.transfer import TABLES, read_rows, write_rows

FORMAT = 2
_TABLES = {table.name: table for table in TABLES}
_BATCH_ROWS = 200

# Gives an export's lines from the first, each time that it is called: a transaction may be run again.
Lines = Callable[[], Iterable[str]]


def export(database: Database, workspace_id: UUID, file: TextIO) -> dict[str, int]:
    """Write the workspace as of one moment to a file that can be rewound, and count what it holds."""

    def write(tx: Session) -> dict[str, int]:
        file.seek(0)
        file.truncate()
        name = tx.only("get_workspace", workspace_id=workspace_id)["name"]
        header = {"hark_export": FORMAT, "workspace": name, "hark_version": __version__}
        file.write(json.dumps(header) + "\n")
        checksum = hashlib.sha256()
        for table in TABLES:
            for row in read_rows(tx, table, workspace_id):
                line = canonical({"table": table.name, "row": {k: _plain(v) for k, v in row.items()}})
                checksum.update(line.encode())
                file.write(line + "\n")
        file.write(json.dumps({"sha256": checksum.hexdigest()}) + "\n")
        return tx.only("count_runs", workspace_id=workspace_id)

    return database.transaction(write, snapshot=True)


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


def _plain(value: object) -> object:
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
