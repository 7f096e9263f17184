"""Asks both workflows, and ranks their answers."""

from typing import Any

from hark import Diagnosis, Finding, Investigation

# Sessions that wait for a lock are stopped now, while a costly statement is only slow.
_MOST_URGENT_FIRST = {"locks": "lock-contention", "queries": "query-regression"}
_NO_CAUSE = {"nothing_wrong", "inconclusive"}
_SUMMARY_CHARACTERS = 3_500


def investigate(run: Investigation) -> Diagnosis:
    for tool in _MOST_URGENT_FIRST:
        run.prefetch(tool, task=run.task)
    seen = {workflow: run.call(tool, task=run.task) for tool, workflow in _MOST_URGENT_FIRST.items()}
    causes: list[str] = []
    others: list[str] = []
    findings: list[Finding] = []
    for workflow, observation in seen.items():
        steps = [observation.step] if observation.step else []
        if not observation.ok:
            others.append(f"Not looked at: {observation.output}")
            findings.append(Finding("inconclusive", {"workflow": workflow}, steps))
            continue
        answer = observation.data
        text = f"{workflow} (step {observation.step}, run {answer['run_id']}): {_summary(answer)}"
        if any(found["kind"] not in _NO_CAUSE for found in answer["findings"]):
            causes.append(f"{len(causes) + 1}. From {text}")
        else:
            others.append(f"No cause from {text}")
        findings += [
            Finding(found["kind"], {**found["subject"], "workflow": workflow}, steps)
            for found in answer["findings"]
        ]
    return Diagnosis(
        "\n\n".join([*causes, *others]),
        sorted(findings, key=lambda finding: finding.kind in _NO_CAUSE),
        failed=not any(observation.ok for observation in seen.values()),
    )


def _summary(answer: dict[str, Any]) -> str:
    """Whole lines only, since half of a statement must not be run."""
    summary: str = answer["summary"]
    if len(summary) <= _SUMMARY_CHARACTERS:
        return summary
    return summary[:_SUMMARY_CHARACTERS].rpartition("\n")[0] + "\nThat run has the rest."
