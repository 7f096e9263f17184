"""The disk or the memory is full."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="the disk or the memory was full",
    teaches=Teaches.CURES,
    local=True,
    patterns=(
        r"no space left|not enough (?:disk )?space|disk (?:is )?full|disk quota|\bE(?:NOSPC|NOMEM|MFILE)\b",
        r"out of memory|cannot allocate memory|too many open files",
    ),
    codes=r"507|53\d00|ENOSPC|ENOMEM|exit 137",
    examples={"Error: ENOSPC: no space left on device, write": None},
)
