"""No other cause fits. Evidence can still show which calls fail so, and what cures them."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.UNKNOWN,
    rank=Rank.LAST,
    says="it failed",
    examples={"the widget exploded": None},
)
