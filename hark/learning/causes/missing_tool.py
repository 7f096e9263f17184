"""The agent called a tool that it does not have."""

from hark.domain.runs import FailureKind
from hark.learning.causes._cause import Cause, Rank
from hark.learning.parts import Facet

CAUSE = Cause(
    kind=FailureKind.MISSING,
    rank=Rank.SPECIFIC,
    says="there is no such tool",
    about=(Facet.TOOL, Facet.TARGET),
    patterns=(r"\btool NAME ABSENT", r"(?:unknown|no such) (?:tool|skill)(?: available)?:? NAME"),
    codes=r"-32601",
    examples={"MCP error -32602: Tool zq not found": "zq", "Unknown skill: commit": "commit"},
)
