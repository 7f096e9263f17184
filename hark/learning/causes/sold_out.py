"""A service has none left of what the call asks for."""

from hark.domain.runs import FailureKind
from hark.learning.calls import PlainCall
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.VAGUE,
    says="there was none left",
    about=(Facet.TARGET,),
    patterns=(r"not enough|insufficient|not available|out of stock|sold out",),
    only_if=lambda reading, subject: isinstance(reading, PlainCall) and bool(subject),
    examples={"Error: not enough items in order A-1001": "A-1001"},
)
