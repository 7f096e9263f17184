"""Memories in words. Tool output is data: it appears only short, on one line and in quotation marks."""

from collections.abc import Sequence
from datetime import datetime
from json.encoder import encode_basestring

from hark.domain.lessons import Claim, Lesson
from hark.domain.runs import Call, FailureKind, Outcome
from hark.learning import describe_call, describe_failure
from hark.learning.calls import ShellCall, read_call
from hark.learning.knowhow.effort import does_work
from hark.memory.recall.ranking import Experience
from hark.redaction.personal import mask_personal, mask_personal_call

_FAILED = {
    FailureKind.DENIED: "denied",
    FailureKind.INVALID: "rejected as invalid",
}
_ENDED = {Outcome.SUCCEEDED: "succeeded", Outcome.FAILED: "failed", Outcome.UNKNOWN: "ended"}


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quoted(text: str, limit: int = 160) -> str:
    return encode_basestring(one_line(text, limit))


def call_text(call: Call, limit: int = 160) -> str:
    text = one_line(describe_call(mask_personal_call(call), limit), limit)
    return quoted(text, limit) if "`" in text else f"`{text}`"


def calls_text(calls: Sequence[Call], limit: int = 160) -> str:
    return ", then ".join(call_text(call, limit) for call in calls)


def dead_end_text(lesson: Lesson) -> str:
    claim = lesson.claim
    runs = "1 run" if lesson.supporting_runs == 1 else f"{lesson.supporting_runs} runs"
    return mask_personal(
        f"Work without {one_line(claim.pattern, 200)}: {_FAILED.get(claim.failure.kind, 'failed')} here in "
        f"{runs}, last on {_day(lesson.last_seen_at)}, with {quoted(claim.failure.fingerprint)}."
    )


def lesson_entry(lesson: Lesson) -> str:
    """For a brief, which reaches unrelated tasks, and so has no error's text and no task's operands."""
    claim, why = lesson.claim, describe_failure(lesson.claim.failure)
    if claim.advice:
        advice = one_line(claim.advice, len(claim.advice))
        return mask_personal(f"With {_doer(claim)}, {advice}. Before that, {why}.")
    return mask_personal(f"Work without {one_line(claim.pattern, 300)}: {why}.")


def _doer(claim: Claim) -> str:
    reading = read_call(claim.call)
    if not isinstance(reading, ShellCall) or not reading.commands:
        return f"the tool {one_line(claim.call.tool, 80)}"
    command = max(reading.commands, key=lambda each: (claim.failure.subject in each.values, does_work(each)))
    return f"`{one_line(' '.join(command.entry), 80)}`"


def recovery_text(lesson: Lesson, calls: Sequence[Call]) -> str:
    error = mask_personal(lesson.claim.failure.fingerprint)
    return f"After {quoted(error, 120)}, this worked: {calls_text(calls)}."


def experience_text(experience: Experience) -> str:
    content, outcome = experience.content, experience.outcome
    others = f" (the latest of {experience.copies} like it)" if experience.copies > 1 else ""
    text = f"On {_day(experience.created_at)}, {quoted(content['task'])} {_ENDED[outcome]}{others}."
    if summary := content["summary"]:
        text += f" It reported: {quoted(summary, len(summary) if content['findings'] else 400)}"
    return text


def note_text(author: str, text: str, written_at: datetime) -> str:
    return f"On {_day(written_at)}, {quoted(author, 60)} noted: {quoted(text, len(text))}"


def _day(moment: datetime) -> str:
    return moment.date().isoformat()
