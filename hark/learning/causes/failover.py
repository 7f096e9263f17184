"""A write reached a database that has just stopped being the primary."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="the database was failing over",
    teaches=Teaches.CURES,
    patterns=(
        r"in a read-only transaction|running with the --(?:super-)?read-only|against a read only replica",
        r"\bnot ?(?:writable ?)?(?:primary|master|leader)\b|recovery is in progress|in recovery mode",
        r"conflict with recovery|due to administrator command|\bfail(?:ing )?over\b",
    ),
    codes=r"25006|1290",
    examples={"cannot execute UPDATE in a read-only transaction": None},
)
