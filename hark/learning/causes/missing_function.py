"""A statement calls a function that this database lacks, at least for these types."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="the function does not exist",
    about=(Facet.FUNCTION,),
    patterns=(
        r"\bfunction(?: with name)? NAME(?:\([^)]{0,100}\))? ABSENT",
        r"(?:no such|unknown|undefined) function:? NAME",
        r"NAME is not a recognized built-in function",
    ),
    codes=r"42883|1305",
    examples={"function ifnull(numeric, integer) does not exist": "ifnull"},
)
