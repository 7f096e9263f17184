"""An earlier call's failure made this one fail."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.OWN_WORK,
    says="an earlier error had aborted the transaction",
    teaches=Teaches.NOTHING,
    patterns=(r"current transaction is aborted|transaction has been rolled back|PendingRollbackError",),
    codes=r"25P02",
    examples={"current transaction is aborted, commands ignored until end of transaction block": None},
)
