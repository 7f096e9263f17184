"""A task runner says only that its task failed, which is mostly a test's or a linter's doing."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.LAST,
    says="a task failed",
    teaches=Teaches.CURES,
    patterns=(
        r"\b(?:task|run) failed|\bscript \S+ exited with code|\*\*\* \[.{1,200}\] Error \d|ELIFECYCLE",
    ),
    examples={'error: script "lint" exited with code 1': None, "make: *** [Makefile:4: test] Error 1": None},
)
