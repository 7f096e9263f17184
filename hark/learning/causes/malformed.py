"""The call is not of a form that the tool accepts."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank

CAUSE = Cause(
    kind=FailureKind.INVALID,
    rank=Rank.VAGUE,
    says="the call was malformed",
    patterns=(
        r"column(?: reference)? NAME (?:in [a-z ]{1,20} )?is ambiguous",
        r"invalid|validation|syntax|ambiguous|malformed|unsupported|bad request|method \S* ?not allowed"
        r"|^usage:",
        r"\b(?:must|should) be (?:an?|one of|between|less|at|in|of|valid|\d+)\b|\bexpect(?:ed|s|ing)\b"
        r"|\bexceeds\b",
        r"not (?:an? )?(?:valid|supported)|too (?:long|large|big|few)|(?:not|to) parse|parse error"
        r"|^missing\b",
        r"\bdeprecated|no longer (?:supported|available)|(?:must|please) (?:specify|provide)",
    ),
    codes=r"40[05]|41[35]|422|42\w{3}|22\w{3}|1064|EINVAL|EISDIR|-3260[02]|.*(?:INVALID|VALIDATION|SYNTAX|BAD_?REQUEST).*",
    examples={'syntax error at or near "FORM"': None, 'column reference "id" is ambiguous': "id"},
)
