"""Checks a stated fact against its run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hark.domain.knowhow import Fact
from hark.formats.terms import terms_of, terms_seen
from hark.learning import trust
from hark.learning.calls import read_call
from hark.learning.calls.arguments import short_hash
from hark.learning.knowhow.record import Record, names_in, text_of, things_in
from hark.learning.knowhow.sentences import gist


def fact_key(text: str, user: str | None) -> str:
    return "s" + short_hash(user or "", *sorted(gist(text)) or [text])


def checked(fact: Fact, record: Record) -> Fact:
    terms = terms_of(fact.text)
    found = {*fact.seen, *terms_seen(fact.text, _all_that_was_said(record))}
    things = {name for step in record.readings.values() for name in things_in(step.reading)}
    named = sorted(things.intersection(re.findall(r"[\w-]+", fact.text.lower())))
    subjects = tuple(dict.fromkeys((*named, *names_in(fact.text))))
    held = trust.why_sentence_held(fact.text, record.trust)
    return replace(
        fact,
        seen=tuple(term for term in terms if term in fact.seen),
        backed=bool(terms or named) and found.issuperset(terms),
        held=held.value if held else "",
        relied_on=among(subjects, list(record.passing_texts.values())),
        subjects=subjects,
        cost=len(record.efforts),
    )


def takes_the_place_of(newer: Sequence[Fact], text: str) -> bool:
    """Whether a run that failed on a fact has said most of it anew."""
    said = {word for fact in newer if not fact.held for word in gist(fact.text)}
    return 2 * len(said & gist(text)) >= max(1, len(gist(text)))


def among(names: Sequence[str], texts: Sequence[str]) -> tuple[str, ...]:
    found = terms_seen(" ".join(f"`{name}`" for name in names), texts)
    return tuple(name for name in names if name in found)


def _all_that_was_said(record: Record) -> Iterator[str]:
    for step in record.steps:
        yield f"{text_of(read_call(step.call))}\n{step.result.output}\n{step.result.error_code or ''}"
