"""The call was stopped before it could fail."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.NOT_RUN,
    says="it was cancelled",
    teaches=Teaches.NOTHING,
    patterns=(
        r"^sibling tool call|^cancell?ed\b|\b(?:tool call|command|operation) (?:was )?(?:cancell?ed"
        r"|interrupted)$",
        r"^KeyboardInterrupt",
    ),
    codes=r"exit 130|CANCELL?ED",
    examples={"Sibling tool call errored": None, "Cancelled: parallel tool call Bash(ls) errored": None},
)
