"""What every format's reader has in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from hark.domain import limits
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Origin, Outcome, Scope
from hark.domain.values import JsonObject, digest
from hark.formats.importers.times import time_in
from hark.formats.importers.values import BadRecord, name_in, object_in, text_of
from hark.formats.terms import terms_seen

DEFAULT_SCOPE = Scope(skill="agent", workflow="imported", environment="default")


class Reader:
    """Turns one file's records of one format into runs."""

    def __init__(self, source: str, on_problem: Callable[[str], None]) -> None:
        self.source = source
        # For a fault that costs only a part of the record.
        self.on_problem = on_problem

    def recognises(self, record: JsonObject) -> bool:
        raise NotImplementedError

    def read(self, record: JsonObject) -> Iterable[RecordedRun]:
        """The runs that this record completes."""
        raise NotImplementedError

    def end_of_array(self) -> Iterable[RecordedRun]:
        return ()

    def end_of_file(self) -> Iterable[RecordedRun]:
        return ()

    def time_in(self, record: JsonObject, *fields: str) -> datetime | None:
        """A time that cannot be read is reported, and costs the record nothing else."""
        try:
            return time_in(record, *fields)
        except BadRecord as error:
            self.on_problem(str(error))
            return None


def in_sequence(steps: Iterable[RecordedStep]) -> Sequence[RecordedStep]:
    """Name each step by all that led up to it, for sources whose own ids are absent or repeat."""
    named = []
    name = ""
    for step in steps:
        # Without its folder, so that a file keeps the ids under which its steps were stored.
        call = replace(step.call, cwd=None).to_json()
        name = digest(name, step.id, call, step.result.ok, step.result.output)[:20]
        named.append(replace(step, id=name))
    return named


def scope_in(record: JsonObject, default: Scope = DEFAULT_SCOPE) -> Scope:
    names = {**record, **object_in(record.get("scope"))}
    return Scope(
        name_in(names, "skill") or default.skill,
        name_in(names, "workflow") or default.workflow,
        name_in(names, "environment") or default.environment,
    )


def outcome_in(record: JsonObject) -> Outcome:
    stated = str(record.get("outcome")).strip().lower()
    return Outcome(stated) if stated in set(Outcome) else Outcome.UNKNOWN


def with_context(run: RecordedRun, record: JsonObject) -> RecordedRun:
    """Adds what a record says of where the run worked, for whom, and what its agent learned."""
    stated = record.get("learned")
    texts = (text_of(text).strip() for text in (stated if isinstance(stated, list) else [stated]))
    learned = tuple(filter(None, texts))
    if len(learned) > limits.FACTS_PER_RUN:
        raise BadRecord(f'"learned" has {len(learned)} texts, and a run may have {limits.FACTS_PER_RUN}')
    outputs = [step.result.output for step in run.steps]
    return replace(
        run,
        origin=Origin(
            name_in(record, "machine"),
            name_in(record, "user"),
            conversation=name_in(record, "conversation", "session", "session_id"),
        ),
        learned=learned,
        seen=tuple(dict.fromkeys(term for text in learned for term in terms_seen(text, outputs))),
    )
