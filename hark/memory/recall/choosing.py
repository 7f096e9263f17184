"""Chooses what earns its room in a brief: first what is likely to save the most calls."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from hark.domain.lessons import Lesson, LessonKind
from hark.domain.limits import NOTES_CHARACTERS
from hark.domain.runs import FailureKind
from hark.learning.calls import ShellCall, read_call
from hark.learning.knowhow.effort import is_about_files
from hark.memory.lessons.rows import as_time
from hark.memory.recall import wording
from hark.memory.recall.briefs import ROOM, Briefing, Entry, compose, room_for
from hark.memory.recall.ranking import Experience
from hark.memory.runs.uses import lesson_details
from hark.store.session import Row

# What runs have needed less often than this, against what they need most, must bear on the task.
_LEAST_NEED = 0.08
_LEAST_NEED_OF_ONE_RUN = 0.2
_NEED_IF_RELATED = 0.6
_MOST = {"fact": 24, "recipe": 10, "lesson": 5}
# Queries and requests differ with every task, so a few show the way as well as many.
_MOST_OF_ONE_RUN_EACH = 6
_HALF_LIFE_DAYS = 14
_PINNED = 1_000
_OF_ONE_TASK = ("missing_path", "missing_thing", "unmatched_glob", "malformed", "crash", "unknown")


class Known(NamedTuple):
    """What a scope holds for a run."""

    know_how: Sequence[Row]
    lessons: Sequence[Lesson]
    notes: Sequence[Row]
    # Best first.
    experiences: Sequence[Experience]


class _Offer(NamedTuple):
    # The calls that it is expected to save.
    worth: float
    entry: Entry
    subjects: frozenset[str] = frozenset()
    runs: int = 0
    place: int = 0


def choose(known: Known, task: str, now: datetime, told: Collection[str] | None = None) -> Briefing:
    """`told` is None outside a conversation. In one, it has the ids of its runs and of what they heard."""
    notes = list(notes_that_fit(known.notes))
    room = ROOM - sum(room_for(entry.text) for entry in notes)
    leads: list[Experience] = []
    for experience in known.experiences:
        if not _is_lead(experience, task, known, told):
            continue
        cost = room_for(wording.experience_text(experience))
        if cost <= (room // 2 if leads else room):
            leads.append(experience)
            room -= cost
    offers = [*_know_how_offers(known, task), *_lesson_offers(known, task, now)]
    entries = [*_in_reading_order(list(_best(offers, room))), *notes]
    if told is None:
        return compose(entries, known.experiences, leads)
    # Chosen as for a first prompt, so that a later one is not filled with the next best.
    leads = [each for each in leads if each.id not in told and each.run_id not in told]
    return compose(
        [each for each in entries if each.id not in told and each.source_run_id not in told], leads, leads
    )


def notes_that_fit(notes: Sequence[Row]) -> Iterator[Entry]:
    """Pinned, then newest first, each whole. One too long for what is left gives way to shorter ones."""
    room = NOTES_CHARACTERS
    for note in notes:
        text = wording.note_text(note["author"], note["text"], as_time(note["created_at"]))
        if room_for(text) <= room:
            room -= room_for(text)
            yield Entry("note", str(note["id"]), None, text)


def know_how_entry(row: Row) -> Entry:
    """The mark makes an agent look again, so a fact that names nothing to look for goes without it."""
    is_doubtful = not row["backed"] and (row["subjects"] or any(map(str.isdigit, row["text"])))
    text = f"{row['text']} (unchecked)" if is_doubtful else row["text"]
    return Entry(row["kind"], row["id"], row["source_run_id"], text)


def _is_lead(experience: Experience, task: str, known: Known, told: Collection[str] | None) -> bool:
    """Findings are. A summary is mostly an old answer, so it serves only while nothing else is known."""
    if experience.content["findings"]:
        return True
    summary = experience.content["summary"]
    if not summary or known.know_how or told is not None:
        return False
    return all(figure in task for figure in re.findall(r"(?<![\w.])\d+", summary))


def _know_how_offers(known: Known, task: str) -> Iterator[_Offer]:
    hottest: dict[str, float] = {}
    for row in known.know_how:
        hottest[row["kind"]] = max(row["heat"], hottest.get(row["kind"], 0))
    similar_runs, asked = {each.run_id for each in known.experiences}, _words(task)
    for row in {row["id"]: row for row in known.know_how}.values():
        need = 2 ** (row["heat"] - hottest[row["kind"]])
        named = asked.intersection(row["subjects"])
        if row["source_run_id"] in similar_runs or len(named) > 1 or not all(map(str.isalpha, named)):
            need = max(need, _NEED_IF_RELATED) * 1.5
        # Nothing tells when a fact in plain words is used, so a fact does not fade for want of use.
        least = _LEAST_NEED if row["supporting_runs"] > 1 else _LEAST_NEED_OF_ONE_RUN
        if need >= least or row["kind"] == "fact" or row["pinned"]:
            worth = (
                _PINNED
                if row["pinned"]
                else need * (1 + min(row["cost"], 8) / 2) * (1 if row["backed"] else 0.7)
            )
            yield _Offer(
                worth, know_how_entry(row), frozenset(row["subjects"]), row["supporting_runs"], row["place"]
            )


def _lesson_offers(known: Known, task: str, now: datetime) -> Iterator[_Offer]:
    """One for each mistake: the lesson that most runs bear out, and of those one that says what to do."""
    dead_ends = {lesson.key for lesson in known.lessons if lesson.claim.kind is LessonKind.DEAD_END}
    said: set[str] = set()
    for lesson in sorted(
        known.lessons,
        key=lambda each: (
            not each.pinned,
            not each.wording,
            not each.claim.advice,
            each.claim.kind,
            -each.supporting_runs,
        ),
    ):
        claim = lesson.claim
        is_recovery = claim.kind is LessonKind.RECOVERY
        is_chosen = lesson.pinned or lesson.wording
        if is_recovery and not ((claim.advice or is_chosen) and dead_ends.isdisjoint(claim.silenced_by)):
            continue
        sames = {lesson.mistake, claim.way, claim.advice, claim.failure.fingerprint} - {""}
        if said.isdisjoint(sames) and (is_chosen or _bears_on_any_task(lesson, task)):
            said |= sames
            age = (now - lesson.last_seen_at).days / _HALF_LIFE_DAYS
            text, details = lesson.wording or wording.lesson_entry(lesson), lesson_details(lesson)
            entry = Entry("lesson", str(lesson.id), str(lesson.source_run_id), text, details)
            yield _Offer(_PINNED if lesson.pinned else min(lesson.supporting_runs, 4) / 2 * 0.5**age, entry)


def _bears_on_any_task(lesson: Lesson, task: str) -> bool:
    """One task's path and an editor's mechanics do not. The call that meets them is still warned."""
    claim = lesson.claim
    if claim.failure.kind is FailureKind.DENIED or (claim.failure.subject or "\0") in task:
        return True
    # Of several changes that one run made at once, some will have been its task's.
    is_one_off = lesson.supporting_runs < 2 and (
        claim.failure.cause in _OF_ONE_TASK or "` and " in claim.advice
    )
    is_editors = not isinstance(reading := read_call(claim.call), ShellCall) and is_about_files(reading)
    return not (is_one_off or is_editors)


def _best(offers: Sequence[_Offer], room: int) -> Iterator[_Offer]:
    counts, shown, of_one_run = dict.fromkeys(_MOST, 0), list[frozenset[str]](), 0
    for offer in sorted(offers, key=lambda offer: (-offer.worth, offer.place, offer.entry.id)):
        kind, cost = offer.entry.kind, room_for(offer.entry.text)
        is_example = kind == "recipe" and offer.runs < 2
        is_covered = is_example and len(offer.subjects) > 2 and any(offer.subjects <= each for each in shown)
        if (
            cost > room
            or counts[kind] == _MOST[kind]
            or is_covered
            or of_one_run + is_example > _MOST_OF_ONE_RUN_EACH
        ):
            continue
        room, of_one_run = room - cost, of_one_run + is_example
        counts[kind] += 1
        shown += [offer.subjects] * (kind == "recipe")
        yield offer


def _in_reading_order(offers: Sequence[_Offer]) -> list[Entry]:
    """The facts of one run stay together and in their order, since one may build on another."""
    first: dict[tuple[str, str | None], int] = {}

    def position(rank: int, offer: _Offer) -> tuple[int, int]:
        group = offer.entry.source_run_id if offer.entry.kind == "fact" else offer.entry.id
        return first.setdefault((offer.entry.kind, group), rank), offer.place

    ordered = sorted(((position(rank, offer), rank) for rank, offer in enumerate(offers)))
    return [offers[rank].entry for _, rank in ordered]


def _words(task: str) -> set[str]:
    return set(re.findall(r"[\w./-]*\w", task[:2_000].lower()))
