"""Lessons, recipes, facts and notes as people see them: one memory for one thing known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from hark.domain.access import Access
from hark.domain.errors import NotFound
from hark.domain.lessons import Claim, LessonKind
from hark.domain.values import digest
from hark.learning import describe_call, describe_failure, trust
from hark.memory.analytics.impact import trial_of
from hark.memory.analytics.paging import Listing, count_key
from hark.memory.analytics.views import scope_of
from hark.memory.knowhow.standings import UNAPPROVED
from hark.memory.lessons.mistakes import mistake_of_claim
from hark.memory.lessons.rows import stored_lesson
from hark.memory.recall.choosing import notes_that_fit
from hark.memory.recall.wording import lesson_entry
from hark.store.database import Database
from hark.store.session import Row, Session

KINDS = ("lesson", "recipe", "fact", "note")
_BELIEVED = ("active", "held")
_MOST_PATTERNS = 3
_LISTING = Listing("list_memories", "rank", count_key, dict)
_NO_FILTER = dict.fromkeys(("skill", "workflow", "environment", "state", "search", "since", "ids"))


def page_of_memories(
    database: Database, access: Access, cursor: str | None, limit: int, kind: str | None, **filters: object
) -> dict[str, Any]:
    notes = _NotesThatFit(database, access)
    listing = replace(_LISTING, view=lambda row: _view(row, access, notes))
    return listing.page(database, cursor, limit, **_asked(access, [kind] if kind else KINDS, **filters))


def memory_rows(
    on: Database | Session, access: Access, ids: Sequence[UUID], kinds: Sequence[str] = KINDS, **scope: str
) -> list[Row]:
    """The memories that have these ids among their own. A row's `parts` are its rows in their own table."""
    asked = _asked(access, kinds, ids=list(ids), **scope)
    return on.all("list_memories", **asked, after=None, after_id=None, limit=len(ids)) if ids else []


def find_memory(on: Database | Session, access: Access, memory_id: UUID) -> Row:
    """By its id, by that of any lesson in it, or by one that the rules have since replaced."""
    found = on.one("find_subject", workspace_id=access.workspace_id, id=memory_id)
    if found and found["kind"] != "run":
        if found["id"] != memory_id:
            return find_memory(on, access, found["id"])
        for row in memory_rows(on, access, [memory_id], [found["kind"]], **scope_of(found)):
            return row
    raise NotFound(f"No lesson, recipe, fact, note or experience of this workspace has the id {memory_id}.")


def memory_views(on: Database | Session, access: Access, rows: Sequence[Row]) -> list[dict[str, Any]]:
    notes = _NotesThatFit(on, access)
    return [_view(row, access, notes) for row in rows]


def memory_detail(tx: Session, access: Access, memory_id: UUID) -> dict[str, Any]:
    row = find_memory(tx, access, memory_id)
    where = {"workspace_id": access.workspace_id}
    origins = [UUID(part["promoted_from"]) for part in row["parts"] if part.get("promoted_from")]
    copies = [each["id"] for each in tx.all("promoted_copies", **where, ids=row["ids"])]
    statement = "lesson_memory_evidence" if row["kind"] == "lesson" else "know_how_evidence"
    own, *others = memory_views(tx, access, [row, *memory_rows(tx, access, [*origins, *copies])])
    origin = next((each for each in others if set(each["ids"]) & set(origins)), None)
    return own | {
        "evidence": tx.all(statement, **where, ids=[*row["ids"], *(origins if origin else ())]),
        "uses": tx.all("uses_of_memory", **where, ids=row["ids"]),
        "trial": trial_of(tx, access.workspace_id, row["ids"]),
        "origin": origin,
        "copies": [each for each in others if each is not origin],
    }


def believed_parts(row: Row) -> list[Row]:
    """The lessons that speak for a memory. Its others never had the evidence to advise."""
    parts: list[Row] = row["parts"]
    return [part for part in parts if (part["state_when_invalidated"] or part["state"]) in _BELIEVED] or parts


def version_of(row: Row) -> str:
    """Changes with what an approval would let through."""
    if row["kind"] == "lesson":
        return digest([part["claim"]["calls"] for part in row["parts"] if part["state"] == "held"])[:16]
    return digest(row["parts"][0].get("awaiting"))[:16]


def _asked(access: Access, kinds: Sequence[str], **filters: object) -> dict[str, Any]:
    return {**_NO_FILTER, **filters, **access.bounds, "kinds": list(kinds), "reviewer": access.may_review}


class _NotesThatFit:
    """The notes that a scope's briefs have room for, read once for each scope."""

    def __init__(self, on: Database | Session, access: Access) -> None:
        self._on, self._workspace_id = on, access.workspace_id
        self._ids: dict[UUID, set[str]] = {}

    def has(self, row: Row) -> bool:
        if (scope_id := row["scope_id"]) not in self._ids:
            notes = self._on.all("notes_of_scope", workspace_id=self._workspace_id, scope_id=scope_id)
            self._ids[scope_id] = {entry.id for entry in notes_that_fit(notes)}
        return str(row["id"]) in self._ids[scope_id]


def _view(row: Row, access: Access, notes: _NotesThatFit) -> dict[str, Any]:
    kind, parts = row["kind"], row["parts"]
    first = parts[0]
    held = next((part["held_reason"] for part in parts if part.get("held_reason")), None)
    view = {name: value for name, value in row.items() if name != "parts"} | {
        "scope": scope_of(row),
        "version": version_of(row),
        "held_reason": held,
        "held_because": held and _why_held(held),
        "pinned": any(part.get("pinned") for part in parts),
        "reworded": any(part.get("wording") for part in parts),
        "promoted_from": next((part["promoted_from"] for part in parts if part.get("promoted_from")), None),
        **{
            name: first.get(name)
            for name in ("source_run_id", "author", "invalidated_at", "invalidation_reason")
        },
    }
    if kind == "lesson":
        return view | _lesson(believed_parts(row), access)
    if kind in ("note", "experience"):
        fits = notes.has(row) if kind == "note" and row["in_use"] else None
        return view | {"text": first["text"], "fits": fits, "followed": None, "succeeded": None}
    return view | {
        "text": first["text"],
        "held_text": first["full_text"] if held and access.may_review else None,
        "backed": first["backed"],
        "approved": bool(first["wording"] or (first["approved"] and not first["awaiting"])),
        "user": first["end_user"],
    }


def _lesson(parts: Sequence[Row], access: Access) -> dict[str, Any]:
    claims = [(part, Claim.from_json(part["claim"])) for part in parts]
    # A lesson's latest example may be of another mistake than most of its runs made.
    claims.sort(key=lambda pair: (mistake_of_claim(pair[1]) != pair[0]["mistake"], bool(pair[1].about)))
    dead_ends = [claim for _, claim in claims if claim.kind is LessonKind.DEAD_END]
    cures = [(part, claim) for part, claim in claims if claim.calls]
    free = [(part, claim) for part, claim in cures if not part["held_reason"]]
    speaker, cure = min(free, key=lambda pair: pair[1].kind is LessonKind.DEAD_END, default=(None, None))
    speaker = (
        speaker if cure and cure.advice else next((p for p, _ in claims if p["kind"] == "dead_end"), None)
    )
    held = (
        ", then ".join(describe_call(call, 100_000) for call in c.calls) for p, c in cures if p["held_reason"]
    )
    shown = claims[0][1]
    avoid = list(dict.fromkeys(claim.pattern for claim in dead_ends))[:_MOST_PATTERNS]
    problem = _problem(shown, parts[0]["mistake"])
    advice = (cure and cure.advice) or (avoid and f"work without {avoid[0]}") or ""
    wording = next((part["wording"] for part in parts if part["wording"]), None)

    def audience(column: str) -> list[str] | None:
        lists = [part[column] for part in parts]
        return None if None in lists else sorted({name for names in lists for name in names})

    users = {part["private_to"] or next(iter(part["only_users"] or ()), None) or None for part in parts}
    return {
        "text": wording or (lesson_entry(stored_lesson(speaker).lesson) if speaker else ""),
        "held_text": "\n".join(dict.fromkeys(held)) or None if access.may_review else None,
        "machines": audience("only_machines"),
        "user": next(filter(None, users), None),
        "lesson": {
            "problem": problem,
            "advice": advice,
            "failure": shown.failure.to_json(),
            "avoid": avoid,
            "example": (cure or shown).call.to_json(),
            "instead": [call.to_json() for call in cure.calls] if cure else [],
            "lesson_ids": [part["id"] for part in parts],
            "next_probe_at": min(filter(None, (part["next_probe_at"] for part in parts)), default=None),
        },
    }


def _problem(claim: Claim, mistake: str | None) -> str:
    """The error's line, unless the memory is about another name in that call, or is wider than one error."""
    if mistake not in (None, mistake_of_claim(claim)) and claim.failure.fingerprint != claim.pattern:
        return f"Several failures of one kind: {describe_failure(replace(claim.failure, subject=None))}"
    if claim.about:
        return f"There is no {claim.about[0].removeprefix('missing_')} {claim.about[1]}"
    return claim.failure.fingerprint


def _why_held(reason: str) -> str:
    return (
        "is a fact, and this workspace approves every fact"
        if reason == UNAPPROVED
        else trust.Hold(reason).words
    )
