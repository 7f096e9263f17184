"""This shell does not have an operator that another has."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="this shell does not have the operator",
    about=(Facet.OPERATOR,),
    local=True,
    patterns=(r"the token NAME is not a valid statement separator",),
    examples={"The token '&&' is not a valid statement separator in this version": "&&"},
)
