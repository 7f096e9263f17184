"""What the rules find in one run. It takes no database, so another process can work it out ahead of time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hark import learning
from hark.domain.lessons import Vote
from hark.domain.runs import Call, Step
from hark.domain.values import JsonObject, canonical
from hark.learning import knowhow, trust
from hark.learning.hindsight import read_run
from hark.memory.lessons.mistakes import mistakes_in
from hark.memory.recall.wording import one_line
from hark.redaction.personal import mask_personal, mask_personal_call, mask_personal_value

_SUMMARY_CHARACTERS = 1_800
_PROPOSALS = (trust.Hold.CHANGES, trust.Hold.UNKNOWN_EFFECT, trust.Hold.NOT_DONE)
_PATH_CALLS = 8
_PATH_CALL_CHARACTERS = 600


@dataclass(frozen=True)
class Study:
    # What a later run may be told of this one.
    experience: JsonObject
    votes: Sequence[Vote]
    mistakes: Mapping[str, Sequence[int]]
    work: knowhow.Work


def study_run(
    task: str, steps: Sequence[Step], summary: str | None, findings: Sequence[JsonObject], user: str | None
) -> Study:
    context = trust.Context.of(task, steps)
    experience = {
        "task": one_line(mask_personal(task), 300),
        "summary": summary and _summary_to_tell(summary, context, has_findings=bool(findings)),
        "findings": mask_personal_value(findings[:8]),
        "path": [call.to_json() for call in _path_that_worked(steps, context)],
    }
    work = knowhow.Work.of(knowhow.Record(task, steps), user)
    readings = read_run(steps)
    return Study(experience, learning.derive(steps, task, readings), mistakes_in(steps, readings), work)


def _path_that_worked(steps: Sequence[Step], context: trust.Context) -> list[Call]:
    """The last few distinct calls that succeeded and may be shown to another run."""
    path: dict[str, Call] = {}
    for step in reversed(list(trust.before_any_way_round(steps))):
        text = canonical(step.call.to_json())
        if step.worked and len(text) <= _PATH_CALL_CHARACTERS and not trust.why_call_held(step.call, context):
            path.setdefault(text, mask_personal_call(step.call))
            if len(path) == _PATH_CALLS:
                break
    return list(reversed(path.values()))


def _summary_to_tell(summary: str, context: trust.Context, *, has_findings: bool) -> str | None:
    """A summary is what an agent states, so it loses the sentences that would be held as facts.

    A finding keeps its fix, which is a change that nobody has made yet, and may replace an index.
    """

    def may_tell(sentence: str) -> bool:
        judged = sentence.replace("DROP INDEX", "REINDEX INDEX") if has_findings else sentence
        hold = trust.why_sentence_held(judged, context)
        return hold is None or (has_findings and hold in _PROPOSALS)

    sentences = re.split(r"(?<=\w[.!?])\s+(?=[A-Z])|\n+", mask_personal(summary)[: 2 * _SUMMARY_CHARACTERS])
    told: list[str] = []
    for sentence in filter(may_tell, sentences):
        told += sentence.split()
        if len(" ".join(told)) > _SUMMARY_CHARACTERS:
            break
    return one_line(" ".join(told), _SUMMARY_CHARACTERS) or None
