"""An answer that brings a patch. Trying it is a step, and only a patch that passed is reported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hark.domain.investigations import Diagnosis, Finding
from hark.domain.planning import PROPOSAL, VERIFIED_PATCH, Check, Decision, Situation, Turn
from hark.domain.runs import Call
from hark.domain.values import JsonObject
from hark.domain.workflows import PATCH_REJECTED, VERIFY_TOOL
from hark.hosted.runs.journal import calls_made
from hark.redaction import redact, redact_value

_RETRIES = 2
_EDIT = {
    "path": {"type": "string", "description": "From the top of the repository."},
    "old": {
        "type": "string",
        "description": "Text that occurs exactly once in the file. Empty for a new file.",
    },
    "new": {"type": "string", "description": "What takes its place."},
}
PATCH_SCHEMA: dict[str, Any] = {
    "type": "array",
    "items": {"type": "object", "properties": _EDIT, "required": list(_EDIT)},
    "description": "Edits that fix the cause, if you have read the code. They are tried on a scratch copy, "
    "and may not change the tests. If they fail, you are shown why: answer again with the whole patch "
    "corrected, against the original files, or with none. Keep the fix out of `summary`.",
}


def proposals(situation: Situation) -> list[Turn]:
    return [turn for turn in situation.turns if PROPOSAL in turn.decision.memo]


def proposing(accepted: Decision, answer: JsonObject, situation: Situation, memo: JsonObject) -> Decision:
    """Puts off an answer that passed its checks, to try its patch first."""
    assert accepted.diagnosis is not None
    proposal = {
        "advised": redact(accepted.diagnosis.summary),
        "summary": redact(answer["summary"]),
        "findings": redact_value([finding.to_json() for finding in accepted.diagnosis.findings]),
    }
    call = Call(VERIFY_TOOL, {"patch": answer["patch"], "runners": _runners(situation)})
    return replace(accepted, diagnosis=None, calls=[call], memo={**memo, PROPOSAL: proposal})


def concluded(situation: Situation) -> Decision | None:
    """The answer, when the patch that was just tried ends the run. None gives the model its turn."""
    tried = proposals(situation)
    if not tried or tried[-1] is not situation.turns[-1]:
        return None
    decision, (seen,) = tried[-1].decision, tried[-1].observations
    if not seen.ok:
        return None if seen.error_code == PATCH_REJECTED and len(tried) <= _RETRIES else withheld(tried)
    said = f"The patch passed on a scratch copy (step {seen.step}): {'; '.join(seen.data['checks'])}."
    return Decision(
        diagnosis=_diagnosis(
            decision, f"{decision.memo[PROPOSAL]['advised']}\n\n{said} No file was changed."
        ),
        checks=[*decision.checks, Check("patch_verified", True, said)],
        confidence=decision.confidence,
        memo={VERIFIED_PATCH: seen.data["diff"]},
    )


def withheld(tried: Sequence[Turn]) -> Decision:
    """What was found stands. The recommendation goes with the patch, since it describes the same fix."""
    decision, (seen,) = tried[-1].decision, tried[-1].observations
    what = "did not pass" if seen.error_code == PATCH_REJECTED else "could not be verified"
    why = seen.output.partition("\n")[0]
    said = f"There is no fix: the proposed patch {what} (step {seen.step}), so it is withheld. {why}"
    diagnosis = _diagnosis(decision, f"{said}\n\n{decision.memo[PROPOSAL]['summary']}")
    return Decision(diagnosis=diagnosis, checks=decision.checks, confidence=decision.confidence)


def _diagnosis(proposed: Decision, summary: str) -> Diagnosis:
    return Diagnosis(summary, [Finding.from_json(each) for each in proposed.memo[PROPOSAL]["findings"]])


def _runners(situation: Situation) -> list[str]:
    """Those that worked in this run, then in the recalled ones, then the rest but memory's dead ends."""
    assert situation.workbench.verifier is not None
    declared = situation.workbench.verifier.runners
    made = [*calls_made(situation.turns), *(pair for lead in situation.leads for pair in lead.observations)]
    worked = [call.tool for call, seen in made if seen.ok and call.tool in declared]
    return list(dict.fromkeys([*worked, *(name for name in declared if name not in situation.withheld)]))
