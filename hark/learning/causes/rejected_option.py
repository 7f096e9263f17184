"""A program does not take one of the options that it was given."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="the option is not accepted",
    about=(Facet.OPTION,),
    local=True,
    patterns=(
        r"(?:unrecognized|unknown|unexpected|no such|illegal|invalid|bad) (?:keyword |shorthand )?"
        r"(?:arguments?|options?|flag|switch|predicate)(?: --(?= ))?:? (?=\W?-|\W?\w\W?(?:$| )|['\"`])NAME",
        r"(?:flag provided but not defined:|matches parameter name) NAME",
        r"(?<!\S)(?=-)NAME: (?:unknown|invalid) (?:primary|option)",
        r"(?:unrecognized|unknown|unexpected|no such|illegal) (?:keyword )?(?:argument|option|flag|switch)",
    ),
    examples={"error: unknown option '--timeout'": "--timeout", "grep: invalid option -- P": "P"},
)
