"""A recorded run as `POST /v1/imports` takes it: redacted, and within every limit of the interface."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from hark.domain import limits
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Scope
from hark.domain.values import derived_id
from hark.formats.printed_errors import line_to_send
from hark.formats.privacy import without_file_contents, without_quoted_contents
from hark.formats.repositories import SHARED_SKILL
from hark.formats.sanitize import (
    present,
    sanitized_label,
    sanitized_name,
    sanitized_task,
    sanitized_text,
    step_body,
)
from hark.redaction import redact

_MOST_SEEN = 4_000
# Such as toolu_01A09q90qw90lq917835lq9. Some gateways number a conversation's calls instead.
_RANDOM_ID = re.compile(r"[a-z_-]*[A-Za-z0-9]{20,}")
# What these tools give is a file's, a page's or another agent's text, so an error in it is not theirs.
_ONLY_QUOTES = re.compile(
    r"(?i)(?:.*__)?(?:(?:notebook)?read|view|grep|search_file|web_?fetch|web_?search|task|agent|edit)(?:_\w+)?"
)


def within_step_limit(run: RecordedRun) -> Iterator[RecordedRun]:
    """The run; or, when it has more steps than a run may hold, the run and its sequels."""
    yield replace(run, steps=run.steps[: limits.STEPS_PER_RUN])
    for start in range(limits.STEPS_PER_RUN, len(run.steps), limits.STEPS_PER_RUN):
        steps = run.steps[start : start + limits.STEPS_PER_RUN]
        yield replace(run, id=derived_id(run.id, "from step", start), steps=steps, learned=())


def without_contents(run: RecordedRun) -> RecordedRun:
    """Of a call that worked, only the error line that it printed is kept."""
    steps = []
    for step in run.steps:
        tool, arguments, output = step.call.tool, step.call.arguments, step.result.output
        if step.result.ok or step.result.unknown:
            output = "" if _ONLY_QUOTES.fullmatch(tool) else line_to_send(arguments, output)
        call = replace(step.call, arguments=without_file_contents(tool, arguments))
        result = replace(step.result, output=output and without_quoted_contents(tool, arguments, output))
        steps.append(replace(step, call=call, result=result))
    # An agent's closing words often quote what it read.
    return replace(run, steps=steps, summary=None)


def run_fields(run: RecordedRun) -> dict[str, Any]:
    """All but the steps."""
    return present(
        id=str(run.id),
        scope=_names(run.scope),
        aliases=list(map(_names, run.aliases)) or None,
        task=sanitized_task(run.task),
        outcome=run.outcome.value,
        summary=run.summary and sanitized_text(run.summary, limits.SUMMARY_CHARACTERS),
        revision=run.revision and sanitized_name(run.revision),
        machine=_label(run.origin.machine),
        user=_label(run.origin.user),
        conversation=_label(run.origin.conversation),
        learned=[sanitized_text(text, limits.SUMMARY_CHARACTERS) for text in run.learned] or None,
        seen=[term for term in run.seen if redact(term) == term][:_MOST_SEEN] or None,
        started_at=_spelled(run.started_at),
        ended_at=_spelled(run.ended_at),
        partial=run.partial,
        unique_step_ids=is_known_by_its_calls(run),
    )


def is_known_by_its_calls(run: RecordedRun) -> bool:
    """Hooks and transcripts do not always agree on a prompt's id, but they do on each call's."""
    is_prompt = run.partial and run.scope.skill == SHARED_SKILL
    return is_prompt and all(_RANDOM_ID.fullmatch(step.id or "") for step in run.steps)


def step_fields(step: RecordedStep) -> dict[str, Any]:
    call, result = step.call, step.result
    # What is not to be sent was left out when the step was read.
    body = step_body(
        step.id or "",
        call.tool,
        dict(call.arguments),
        result.ok,
        result.output,
        contents=True,
        cwd=call.cwd,
        unknown=result.unknown,
        error_code=result.error_code,
        exit_code=result.exit_code,
        duration_ms=result.duration_ms,
        dollars=step.dollars,
    )
    return body | present(
        kind=result.kind and result.kind.value,
        inferred=result.inferred or None,
        at=_spelled(step.at),
    )


def _names(scope: Scope) -> dict[str, str]:
    return {field: sanitized_name(name) for field, name in asdict(scope).items()}


def _label(text: str | None) -> str | None:
    return text and sanitized_label(text)


def _spelled(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
