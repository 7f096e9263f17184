"""A host's name could not be looked up."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="a host's name could not be looked up",
    teaches=Teaches.CURES,
    local=True,
    patterns=(
        r"could not (?:resolve|translate) (?:host|proxy)|name resolution|getaddrinfo|no such host",
        r"name or service not known|nodename nor servname|unknown ?host|\bE(?:NOTFOUND|AI_AGAIN)\b",
    ),
    codes=r"ENOTFOUND|EAI_AGAIN",
    examples={
        "getaddrinfo ENOTFOUND packages.example": None,
        "dial tcp: lookup api.example: no such host": None,
    },
)
