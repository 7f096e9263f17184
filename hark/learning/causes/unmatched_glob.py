"""zsh takes brackets and stars for a pattern, and stops when no file matches it."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.SPECIFIC,
    says="the shell took a word for a pattern",
    patterns=(r"no matches found: NAME",),
    local=True,
    examples={"zsh: no matches found: celery[all]": "celery[all]"},
)
