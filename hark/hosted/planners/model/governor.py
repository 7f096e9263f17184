"""Checks a model's answer against the steps of its own run."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hark.domain.investigations import Diagnosis, Finding
from hark.domain.limits import SUMMARY_CHARACTERS
from hark.domain.planning import Check, Situation
from hark.domain.values import JsonObject
from hark.hosted.models.records import Record
from hark.hosted.planners.model.advice import Reading, is_catalogue, read_answer
from hark.hosted.planners.model.grounding import Sources, cited_steps, leaves
from hark.redaction import redact, redact_value

CORRECTIONS = 2
_MOST_LISTED = 8
_FENCED = re.compile(r"(```|~~~).*?\1", re.DOTALL)


def answer_schema(last_step: int | None = None) -> dict[str, Any]:
    """With `last_step`, a model that is held to the schema cannot cite a step that does not exist."""
    steps: dict[str, Any] = {"type": "array", "items": {"type": "integer"}, "minItems": 1}
    if last_step:
        steps |= {"items": {"type": "integer", "minimum": 1, "maximum": last_step}, "maxItems": last_step}
    kind = "A snake_case label. Use the Skill's own, where it lists them."
    subject = "What the finding is about. Copy each value from a tool's output."
    summary = "What the steps show, in a few sentences."
    recommendation = "What to do, exactly: the statement, setting or command. It may name what no step shows."
    findings = 'Empty if there is nothing to report. Then cite the steps in the summary, as in "(step 1)".'
    finding = {
        "type": "object",
        "properties": {
            "kind": {"type": "string", "minLength": 1, "maxLength": 60, "description": kind},
            "subject": {"type": "object", "additionalProperties": True, "description": subject},
            "steps": steps,
        },
        "required": ["kind", "steps"],
    }
    return {
        "type": "object",
        "properties": {
            "summary": {"type": "string", "maxLength": 1500, "description": summary},
            "findings": {"type": "array", "items": finding, "maxItems": 10, "description": findings},
            "recommendation": {"type": "string", "maxLength": 1000, "description": recommendation},
            "learned": {
                "type": "array",
                "items": {"type": "string", "maxLength": 400},
                "maxItems": 5,
                "description": "Only if a call failed or you had to search: what the next run here should "
                "know to be spared that, in short sentences. Not this task's answer.",
            },
        },
        "required": ["summary", "findings"],
    }


@dataclass(frozen=True)
class Review:
    checks: Sequence[Check]
    # None unless every check passed.
    diagnosis: Diagnosis | None = None

    @property
    def faults(self) -> str:
        return " ".join(check.detail for check in self.checks if not check.passed)


def judge(answer: JsonObject | str | None, situation: Situation) -> Review:
    """`answer` is the arguments of the answer tool, or the text of a reply that called no tool."""
    answer = redact(answer) if isinstance(answer, str) else redact_value(answer)
    if fault := _fault_of_form(answer):
        return Review([Check("well_formed", False, fault)])
    diagnosis = Diagnosis(answer) if isinstance(answer, str) else _diagnosis(answer)
    steps = _steps(situation)
    cited = sorted({*cited_steps(diagnosis.summary), *(n for f in diagnosis.findings for n in f.steps)})
    checks = [Check("well_formed", True), _check_citations(cited, steps)]
    if checks[-1].passed:
        # An all-clear may have no figure or name to give.
        if isinstance(answer, str) or diagnosis.findings:
            checks.append(_check_substance(diagnosis))
        texts = [answer] if isinstance(answer, str) else [answer["summary"], answer.get("recommendation", "")]
        checks += _check_grounding(read_answer(*texts), diagnosis, cited, steps, situation)
    return Review(checks, diagnosis if all(check.passed for check in checks) else None)


def confidence(refusals: int, record: Record) -> float:
    """The model's record places a clean answer between a half and one, and each refusal halves that."""
    return round((1 + record.reliability) / 2 * 0.5**refusals, 2)


def _fault_of_form(answer: Any) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if answer is None:
        return "The answer's arguments were not a JSON object."
    if not isinstance(answer, str):
        if error := best_match(Draft202012Validator(answer_schema()).iter_errors(answer)):
            return f"The answer does not fit its schema at {error.json_path}: {error.message[-200:]}."
        if len(json.dumps(answer["findings"])) > SUMMARY_CHARACTERS:
            return "The findings are too long."
        answer = answer["summary"]
    if not 0 < len(answer.strip()) <= SUMMARY_CHARACTERS:
        return f"The summary must have between 1 and {SUMMARY_CHARACTERS} characters."
    return None


def _diagnosis(answer: JsonObject) -> Diagnosis:
    findings = [
        Finding(found["kind"], found.get("subject", {}), tuple(sorted({int(n) for n in found["steps"]})))
        for found in answer["findings"]
    ]
    text = f"{answer['summary'].strip()}\n\n{answer.get('recommendation', '').strip()}"
    return Diagnosis(text.strip(), tuple(findings), learned=tuple(answer.get("learned", ())))


def _steps(situation: Situation) -> dict[int, list[str]]:
    """The text of each executed step. Memory, the task and refused calls are not evidence."""
    return {
        seen.step: [
            seen.output,
            json.dumps(call.arguments, default=str),
            *(str(code) for code in (seen.error_code, seen.exit_code) if code is not None),
        ]
        for turn in situation.turns
        for call, seen in zip(turn.decision.calls, turn.observations, strict=False)
        if seen.step is not None
    }


def _check_citations(cited: Sequence[int], steps: Mapping[int, object]) -> Check:
    choices = f"This run's steps are: {_listed(list(steps))}." if steps else "No tool has been called yet."
    if not cited:
        return Check("cites_steps", False, f'The answer cites no step, as "(step 1)" would. {choices}')
    if absent := [number for number in cited if number not in steps]:
        return Check("cites_steps", False, f"There is no step {_listed(absent)}. {choices}")
    return Check("cites_steps", True, f"Cites steps of this run: {_listed(cited)}.")


def _check_substance(diagnosis: Diagnosis) -> Check:
    """An answer with no figure and no name would pass the other checks by saying nothing."""
    nothing, summary = Sources([]), diagnosis.summary
    subjects = leaves([dict(finding.subject) for finding in diagnosis.findings])
    if (
        any(str(value).strip() for value in subjects)
        or nothing.lacks_figures(summary)
        or nothing.lacks_names(summary)
    ):
        return Check("is_specific", True, "It states something that can be checked.")
    return Check("is_specific", False, "The answer gives no figure and no name from its steps.")


def _check_grounding(
    reading: Reading,
    diagnosis: Diagnosis,
    cited: Sequence[int],
    steps: Mapping[int, list[str]],
    situation: Situation,
) -> list[Check]:
    def sources_of(numbers: Sequence[int]) -> Sources:
        return Sources(text for number in numbers for text in steps[number])

    everything = sources_of(cited)
    figures = everything.lacks_figures(reading.claims)
    # Tools and the Skill's kinds of finding are labels, not claims. Any other name in a Skill may be an
    # example, so it needs evidence like the rest.
    prose = Sources([_FENCED.sub("", situation.workbench.skill.instructions)])
    labels = {spec.name for spec in situation.workbench.tools.specs}
    labels |= {finding.kind for finding in diagnosis.findings if prose.has_name(finding.kind)}
    names = [
        name for name in everything.lacks_names(reading.claims) if not (name in labels or is_catalogue(name))
    ]
    names += [name for name in reading.objects if not everything.has_name(name)]
    for finding in diagnosis.findings:
        own = sources_of(finding.steps)
        for value in leaves(dict(finding.subject)):
            if not isinstance(value, str):
                figures += own.lacks_figures(str(value))
            elif not own.has_name(value):
                names.append(value)
    return [_check_absence("figures", figures), _check_absence("names", names)]


def _check_absence(what: str, lacking: Sequence[str]) -> Check:
    if lacking:
        listed = _listed([json.dumps(item[:80], ensure_ascii=False) for item in dict.fromkeys(lacking)])
        return Check(f"{what}_in_evidence", False, f"These {what} are not in the cited steps: {listed}.")
    return Check(f"{what}_in_evidence", True, f"Its {what} occur in the cited steps.")


def _listed(items: Sequence[object]) -> str:
    more = f" ... {items[-1]}" if len(items) > _MOST_LISTED else ""
    return ", ".join(map(str, items[:_MOST_LISTED])) + more
