"""A statement names a table or a view that is not there."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="the table does not exist",
    about=(Facet.TABLE, Facet.TARGET),
    missing="table",
    patterns=(
        r"not found: table NAME",
        r"(?<!of )\b(?:table|relation|view)(?: with name)? NAME ABSENT",
        r"(?:no such table|unknown table|invalid object name):? NAME",
        r"table or view does not exist",
    ),
    codes=r"42P01|42S02|1146",
    examples={
        'ERROR: relation "timeouts" does not exist': "timeouts",
        "Table 'shop.orders' doesn't exist": "shop.orders",
    },
)
