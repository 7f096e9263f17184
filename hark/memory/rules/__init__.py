"""The rules that turn steps into lessons: plain functions, with no database and no language model."""

import re
from collections.abc import Sequence

from hark.domain.lessons import Claim, Evidence, Judgement, Lesson, LessonKind, LessonState, Vote
from hark.domain.runs import Call, Failure, FailureKind, Result, Step
from hark.domain.values import canonical, digest

_KINDS = {
    FailureKind.TRANSIENT: r"timed? ?out|\b429\b|\b503\b|\block\b|reset",
    FailureKind.DENIED: r"denied|forbidden|\b42501\b|\b403\b",
    FailureKind.MISSING: r"not found|not exist|n't exist|no such|\b42P01\b|\b404\b|ENOENT",
    FailureKind.INVALID: r"invalid|syntax",
}


def read_failure(call: Call, result: Result) -> Failure:
    line = result.output.strip().rpartition("\n")[2][:200]
    text = f"{result.error_code or ''} {line}".strip()
    read = (kind for kind, pattern in _KINDS.items() if re.search(pattern, text, re.IGNORECASE))
    return Failure(result.kind or next(read, FailureKind.UNKNOWN), re.sub(r"\b\d+\b", "<n>", line) or text)


def call_keys(call: Call) -> tuple[str, ...]:
    return ("d" + digest(call.to_json())[:16],)


def success_keys(call: Call) -> tuple[str, ...]:
    return call_keys(call)


def recovery_keys(call: Call, failure: Failure) -> tuple[str, ...]:
    return ("r" + digest(call.tool, failure.fingerprint)[:16],)


def derive(steps: Sequence[Step]) -> list[Vote]:
    votes: dict[str, Vote] = {}
    worked = None
    for step in reversed(steps):
        call, failure, (key,) = step.call, step.failure, call_keys(step.call)
        if failure is None:
            votes[key], worked = Vote(key, step.number), call
        elif failure.kind is not FailureKind.TRANSIENT:
            sure = failure.kind in (FailureKind.DENIED, FailureKind.MISSING)
            keys, pattern = recovery_keys(call, failure), describe_call(call)
            claim = Claim(LessonKind.DEAD_END, call, failure, pattern, sure, recovery_keys=keys)
            votes.setdefault(key, Vote(key, step.number, claim))
            if worked and worked != call and is_safe(worked):
                claim = Claim(LessonKind.RECOVERY, call, failure, pattern, sure=True, calls=(worked,))
                votes[keys[0]] = Vote(keys[0], step.number, claim)
    return list(votes.values())


def judge(evidence: Sequence[Evidence]) -> Judgement:
    source = next((vote for vote in evidence if vote.claim), None)
    if source is None or source.claim is None:
        return Judgement(LessonState.CANDIDATE, None)
    if source is not evidence[0]:
        return Judgement(LessonState.REFUTED, source)
    believed = source.claim.sure or (len(evidence) > 1 and evidence[1].claim is not None)
    return Judgement(LessonState.ACTIVE if believed else LessonState.CANDIDATE, source)


def choose_warning(call: Call, lessons: Sequence[Lesson]) -> Lesson | None:
    return lessons[0] if lessons else None


def choose_recovery(
    call: Call, failure: Failure, lessons: Sequence[Lesson]
) -> tuple[Lesson, tuple[Call, ...]] | None:
    return (lessons[0], lessons[0].claim.calls) if lessons else None


def is_safe(call: Call) -> bool:
    return not re.search(r"(?i)\b(?:sudo|rm|grant|drop)\b|--force|--no-verify", canonical(call.to_json()))


def describe_call(call: Call, limit: int = 160) -> str:
    line = f"{call.tool} {canonical(call.arguments)}" if call.arguments else call.tool
    return line if len(line) <= limit else line[: limit - 1] + "…"
