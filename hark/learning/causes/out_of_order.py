"""Another call has to come first."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="another call had to come first",
    patterns=(
        r"has not been \w+ yet|(?:modified since|unexpectedly modified)|\bnot (?:yet |been )?initiali[sz]ed",
        r"\b(?:must|need to|have to) (?:\w+ ){1,5}(?:first|before)\b|\bno \w+ (?:is )?(?:selected|open"
        r"|loaded)\b",
        r"migrations? (?:are|is) pending|unapplied migration|initiali[sz]ation required",
    ),
    examples={"File has not been read yet": None, "No database selected": None},
)
