"""For a workflow whose procedure always decides: the model only adds an explanation."""

from collections.abc import Callable
from dataclasses import replace

from hark.domain.planning import Decision, Situation


def explained(decided: Decision, situation: Situation, ask: Callable[[Situation], Decision]) -> Decision:
    """The procedure's findings and words stand, whatever the model says or fails to say."""
    diagnosis = decided.diagnosis
    if diagnosis is None or diagnosis.failed or not diagnosis.findings:
        return decided
    answer = ask(replace(situation, calls_left=0))
    if answer.diagnosis is None:
        return answer
    if answer.diagnosis.failed:
        return replace(answer, diagnosis=diagnosis, confidence=None, notice="No model could explain this.")
    summary = f"{diagnosis.summary}\n\n{answer.diagnosis.summary}"
    return replace(answer, diagnosis=replace(diagnosis, summary=summary))
