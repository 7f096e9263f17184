"""A service's own rule forbids it for this record."""

from hark.domain.runs import FailureKind
from hark.learning.calls import PlainCall
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.DENIED,
    rank=Rank.VAGUE,
    says="the service's rules do not allow it",
    about=(Facet.TARGET,),
    patterns=(r"\b(?:cannot|can't|may not) be (?!processed|completed|parsed)\w+ed\b|not eligible",),
    only_if=lambda reading, subject: isinstance(reading, PlainCall) and bool(subject),
    examples={"Error: shipped order cannot be refunded": "A-1001"},
)
