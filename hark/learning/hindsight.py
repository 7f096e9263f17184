"""Reads a run's steps together, since what a run did next can settle how a step ended."""

from collections.abc import Sequence

from hark.domain.runs import Step
from hark.learning.failures import is_refusal
from hark.learning.fixes import follow
from hark.learning.outcomes import StepReading, read_step

# How far after a failure its fix is looked for.
WINDOW = 10


def read_run(steps: Sequence[Step]) -> list[StepReading]:
    """A step that only seemed to complain has failed if the run went on to cure it."""
    run = [read_step(step.call, step.result) for step in steps]
    # From the end, so that each attempt is seen as what it turned out to be.
    for place in reversed(range(len(run))):
        if (failed := run[place].if_failed) and failed.failure and not is_refusal(failed.failure):
            sequel = follow(failed.reading, failed.failure, run[place + 1 : place + 1 + WINDOW])
            run[place] = failed if sequel.fix else run[place]
    return run
