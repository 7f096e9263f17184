"""No answer came in time."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="it timed out",
    teaches=Teaches.CURES,
    patterns=(
        r"timed.?out|timeout(?:error|exception|expired)?\b|deadline exceeded|still (?:running|in progress)",
    ),
    codes=r"408|504|57014|exit 124|.*(?:TIME_?D?_?OUT|DEADLINE).*",
    examples={"canceling statement due to statement timeout": None},
)
