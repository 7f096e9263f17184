"""What a finished run's calls say of recipes and facts, its own and those of earlier runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from hark.domain.knowhow import Stance, Testimony, Usage
from hark.domain.runs import Failure
from hark.learning.causes import cause_of
from hark.learning.knowhow.facts import among
from hark.learning.knowhow.recipes import recipe_testimony
from hark.learning.knowhow.record import Record, subjects_of

_MOST_SUBJECTS = 400


@dataclass(frozen=True)
class Work:
    recipes: Sequence[Testimony]
    # Of the calls that did more than look around.
    subjects: list[str]
    # As in `Record`.
    condemned: Sequence[tuple[int, Failure, str]]
    passing_texts: Mapping[int, str]

    @classmethod
    def of(cls, record: Record, user: str | None) -> Self:
        steps = dict.fromkeys(attempt.step for attempt in reversed(record.attempts))
        names = (name for number in steps for name in subjects_of(record.readings[number].reading))
        subjects = list(dict.fromkeys(names))[:_MOST_SUBJECTS]
        return cls(recipe_testimony(record, user), subjects, record.condemned, record.passing_texts)

    def reaction(self, relied_on: Sequence[str]) -> Testimony | None:
        """A run disputes know-how by failing on a name that it relies on, and then doing without it."""
        used = among(relied_on, list(self.passing_texts.values()))
        for number, failure, text in reversed(self.condemned):
            tried = among(relied_on, [text])
            dropped = [name for name in tried if name not in used]
            blamed = among(dropped, [failure.fingerprint, failure.subject or ""])
            went_on = any(later > number for later in self.passing_texts)
            if blamed or (dropped and went_on and 2 * len(tried) >= len(relied_on)):
                usage = Usage(blamed or tuple(dropped), blamed=bool(blamed), local=cause_of(failure).local)
                return Testimony(Stance.FAILED, number, usage)
        if used and 2 * len(used) >= len(relied_on):
            step = next(number for number, text in self.passing_texts.items() if among(used, [text]))
            return Testimony(Stance.CONFIRMED, step, Usage(used))
        return None
