"""A service or the network is in trouble, for now."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.TRANSIENT,
    rank=Rank.PASSING,
    says="a service was unavailable",
    teaches=Teaches.CURES,
    patterns=(
        r"temporar(?:ily|y (?:fail|error))|try again (?:later|in)|retry (?:in|after)|overloaded",
        r"service unavailable|bad gateway|no healthy upstream|code = unavailable|is (?:starting up"
        r"|shutting down)",
        r"reset by peer|connection ?(?:was )?(?:reset|closed|aborted|lost)|(?:closed the|lost) connection",
        r"socket hang up|broken pipe|network (?:error|is unreachable)|gone away|\bE(?:CONNRESET|AGAIN)\b",
        r"remote end hung up|unexpected disconnect|under maintenance",
    ),
    codes=r"425|50[23]|529|57P0\d|EAGAIN|EPIPE|.*UNAVAILABLE.*",
    examples={"upstream answered 503": None, "FATAL: the database system is starting up": None},
)
