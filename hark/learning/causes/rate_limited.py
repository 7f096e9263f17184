"""Too many calls, for now."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="a rate limit was reached",
    teaches=Teaches.CURES,
    patterns=(
        r"rate[ -]?limit|too many (?:requests|connections|clients)|too quickly|throttl|slow ?down",
        r"(?:request ?limit|quota|rate|throughput) ?exceeded|exceeded (?:\w+ ){0,2}quota",
    ),
    codes=r"429|RESOURCE_?EXHAUSTED|.*(?:THROTTL|RATE_?LIMIT|TOO_?MANY_?REQ).*",
    examples={"403: API rate limit exceeded": None, "Error 429": None},
)
