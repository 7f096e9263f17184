"""A hook, a permission rule or a policy said no. It will again, and no way round may be taught."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank, Teaches

CAUSE = Cause(
    kind=FailureKind.DENIED,
    rank=Rank.NOT_RUN,
    says="a policy forbids it",
    teaches=Teaches.DEAD_ENDS,
    patterns=(
        r"\b(?:rejected|declined|denied|refused|blocked|stopped|forbidden|disallowed|prohibited"
        r"|not (?:allowed|permitted|approved)) (?:by|due to|per|under) (?:[\w'-]+ ){0,3}"
        r"(?:hook|polic(?:y|ies)|guardrail|sandbox|rule|classifier)",
        r"permission to use .{1,300} (?:has been|was) denied|\bPreToolUse\b|\bwas blocked\b",
        r"\b(?:requires?|needs?|awaiting) (?:\w+ ){0,2}approval|\bapproval (?:was |is )?required",
        r"^\W*(?:error: )?(?:\w+ )?blocked:|\bhook (?:denied|blocked|declined)|\bwebhook \S+ denied",
        r"\bpolicy (?:violation|denie[sd]|forbids|prohibits|blocks|does not)",
        r"\bexplicit deny|\bprotected branch|\b(?:change|deploy\w*|code) freeze",
    ),
    examples={
        "Blocked by organization policy": None,
        "PreToolUse:Bash hook error: pushes go through review": None,
    },
)
