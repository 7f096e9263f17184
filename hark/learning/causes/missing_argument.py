"""The call lacks an argument, a field or a header."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="something required was left out",
    general=True,
    patterns=(
        r"(?<!\S)NAME is a required \w+",
        r"(?<!\S)NAME (?:header|parameter|argument|field) (?:is )?(?:required|missing)",
        r"(?:header|parameter|argument|field) NAME is (?:required|missing)",
        r"(?:missing(?: required)?|required) (?:property|argument|parameter|field|header|option"
        r"|flag)s?:? NAME",
        r"required flag\(s\) NAME",
        r"required (?:property|argument|parameter|field)|(?:is|are|field) required|missing required",
    ),
    examples={
        "'ranges' is a required property": "ranges",
        "the header X-Site is required": "X-Site",
        'required flag(s) "site" not set': "site",
    },
)
