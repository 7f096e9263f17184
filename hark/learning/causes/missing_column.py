"""A statement names a column that its table lacks."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="the column does not exist",
    about=(Facet.COLUMN, Facet.TARGET),
    patterns=(
        r"\bcolumn NAME(?: of relation \S+)? ABSENT",
        r"(?:(?:unknown|no such) column|invalid (?:column name|identifier)|unrecognized name):? NAME",
        r"(?:has no column named|cannot query field) NAME",
    ),
    codes=r"42703|42S22|1054",
    examples={
        "Unknown column 'o.total' in 'field list'": "o.total",
        "Unrecognized name: nme at [1:8]": "nme",
    },
)
