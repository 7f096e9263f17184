"""The interpreter or the toolchain is not the one that the project needs."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="the toolchain has the wrong version",
    local=True,
    general=True,
    patterns=(
        r"unsupported (?:engine|environment|class file)|UnsupportedClassVersion|invalid (?:source"
        r"|target) release",
        r"engine \S+ is incompatible|requires (?:a different )?(?:python|node|go|ruby|rustc|java)\b"
        r"|your ruby version",
    ),
    examples={"ERR_PNPM_UNSUPPORTED_ENGINE Unsupported environment (bad pnpm and/or Node.js version)": None},
)
