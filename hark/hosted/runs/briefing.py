"""What a hosted run was told at its start, less whatever has been invalidated since."""

from hark.domain.investigations import Finding, Lead
from hark.domain.runs import Call, Lease
from hark.hosted.runs import journal
from hark.memory.recall.briefs import SECTIONS, without
from hark.store.database import Database
from hark.store.session import Session


def standing_brief(database: Database, lease: Lease) -> tuple[str, list[Lead]]:
    return database.transaction(lambda tx: _standing(tx, lease), snapshot=True)


def _standing(tx: Session, lease: Lease) -> tuple[str, list[Lead]]:
    where = {"workspace_id": lease.workspace_id, "run_id": lease.run_id}
    opening = tx.only("get_run", **where)["opening"]
    ids = [entry["id"] for section in SECTIONS for entry in opening.get(section, ())]
    if not ids:
        return "", []
    live = {str(row["id"]) for row in tx.all("live_memories", **where, ids=ids)}
    standing = without(opening, lambda entry: entry["id"] not in live)
    snapshots = {str(use["memory_id"]): use["snapshot"] for use in tx.all("run_uses", **where)}
    leads = [
        Lead(
            id=entry["id"],
            similarity=entry["similarity"],
            outcome=entry["outcome"],
            summary=entry["summary"] or "",
            findings=[Finding.from_json(finding) for finding in snapshots[entry["id"]]["findings"]],
            path=[Call.from_json(call) for call in snapshots[entry["id"]]["path"]],
            observations=journal.steps_made(tx, lease.workspace_id, entry["source_run_id"]),
        )
        for entry in standing["experiences"]
    ]
    return standing["brief"], leads
