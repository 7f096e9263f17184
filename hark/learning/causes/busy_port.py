"""Another process is listening on the port."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="the port was in use",
    teaches=Teaches.CURES,
    local=True,
    patterns=(
        r"already (?:in use|allocated)|\bEADDRINUSE\b|\bport \S+ is in use|usage of each socket address",
    ),
    codes=r"EADDRINUSE",
    examples={"Error: listen EADDRINUSE: address already in use :::3000": None},
)
